package runcode

import "github.com/wattmark/wattmark/internal/notice"

// Requests, their tokens and their latency.
const (
	// RequestsFailed: Some requests failed. In a result their energy stays in the total and their
	// tokens do not; a setting with over 1 % of them is ranked last.
	RequestsFailed notice.Code = "requests_failed"

	// RequestsCutOff: The figures end with requests still in flight. Their energy is in the total, and
	// their tokens are not.
	RequestsCutOff notice.Code = "requests_cut_off"

	// EnergyUntold: Several models or pods drew on the devices that are counted, and no sensor tells
	// whose energy is whose. Their requests have none, and what they drew is in the `shared` row of
	// `usage`. Name each server's cards with `--replica`.
	EnergyUntold notice.Code = "energy_untold"

	// WarmupFailed: Some requests of the warm-up failed, so the server may not be warm. The message
	// has the last error.
	WarmupFailed notice.Code = "warmup_failed"

	// TurnsDropped: Some turns were never sent, because an earlier one of their conversation failed.
	TurnsDropped notice.Code = "turns_dropped"

	// ModelVaried: The replies named more than one model, so the figures are of a mixture. Ask for one
	// of them by its own name.
	ModelVaried notice.Code = "model_varied"

	// ModelNotListed: The server does not list the model that was asked for, so another may have
	// answered. Check the name against those in the message.
	ModelNotListed notice.Code = "model_not_listed"

	// TokensFromTokenizer: The server reported no token counts, so prompts and replies were counted
	// with a tokenizer. The server's own counts may differ.
	TokensFromTokenizer notice.Code = "tokens_from_tokenizer"

	// TokensFromChunks: The server reported no token counts, so each streamed event counts as one
	// token, which may be too few. Give a tokenizer, or have the server report usage.
	TokensFromChunks notice.Code = "tokens_from_chunks"

	// TokensUnknown: Some token counts are missing, so the totals and the figures for a token are
	// null. Give a tokenizer, or have the server report usage.
	TokensUnknown notice.Code = "tokens_unknown"

	// SeveralReplies: Each request asks for several replies. Their tokens are summed, so the time
	// between tokens is that of all of them together.
	SeveralReplies notice.Code = "several_replies"

	// InputLength: The prompts' mean length is over 5 % from what was asked for, by the server's
	// count. Quote the length that was measured.
	InputLength notice.Code = "input_length"

	// OutputLength: The replies' mean length is over 5 % from what was asked for. Ask for exact
	// lengths, if the server can keep to them.
	OutputLength notice.Code = "output_length"

	// NotCalibrated: Synthetic prompts could not be fitted to the server's count of tokens, so their
	// lengths are rough. Give a tokenizer.
	NotCalibrated notice.Code = "not_calibrated"

	// CutByCharacters: The engine offers no tokenizer, so prompts were cut at four characters for each
	// token. The tokens reported are the engine's own count.
	CutByCharacters notice.Code = "cut_by_characters"

	// PromptCache: Over a quarter of the input tokens came from the server's cache, and cost less than
	// new ones. Send distinct prompts, unless the cache is what you measure.
	PromptCache notice.Code = "prompt_cache"

	// PromptsRepeated: There are fewer prompts than requests, so they repeat and the server may answer
	// from its cache. Give more prompts.
	PromptsRepeated notice.Code = "prompts_repeated"

	// PromptsFixed: Every run with these settings sends the same prompts, so the server may answer
	// from its cache of an earlier run.
	PromptsFixed notice.Code = "prompts_fixed"

	// ClientLag: wattmark sent one request in twenty over 10 ms late, and latency includes that. Lower
	// the rate, or give it more CPU.
	ClientLag notice.Code = "client_lag"

	// ClientBound: wattmark, and not only the server, set the pace, so throughput reads low, and
	// latency and energy per token high. Give it more cores, apart from the server's.
	ClientBound notice.Code = "client_bound"

	// StreamBuffered: Each streamed reply arrived all at once, so the time to the first token is that
	// of the whole reply. Look for a proxy that buffers streams.
	StreamBuffered notice.Code = "stream_buffered"

	// ConcurrencyUnreached: There were fewer requests or conversations than the concurrency, which was
	// therefore never reached. Send at least twice as many as the concurrency.
	ConcurrencyUnreached notice.Code = "concurrency_unreached"

	// RateUnreached: Conversations were sent below their rate, as all that may be open at once were
	// waiting for a reply or pausing. Raise the concurrency, or lower the rate.
	RateUnreached notice.Code = "rate_unreached"

	// SLOMissed: Too few requests kept to a limit of the SLO. Such a setting is ranked last, whatever
	// its energy.
	SLOMissed notice.Code = "slo_missed"

	// SLOUnknown: No request gave the latency that a limit of the SLO is about, so that limit is not
	// judged. Stream the replies.
	SLOUnknown notice.Code = "slo_unknown"

	// GoodputMissed: Under 90 % of the requests kept to the goodput limits, or those could not be
	// judged. Such a setting is ranked last, whatever its energy.
	GoodputMissed notice.Code = "goodput_missed"

	// Overloaded: The server fell behind the rate that it was offered, so latency grows for as long as
	// the run lasts. Lower the rate.
	Overloaded notice.Code = "overloaded"

	// ServerMetricsUnread: An address given for an engine's own metrics has none that wattmark knows, so
	// that engine's batch, queue and other clients go unseen. Check the address.
	ServerMetricsUnread notice.Code = "server_metrics_unread"

	// OtherClients: The server's own metrics show work that wattmark did not send, and its energy is in
	// the total. Up to 2 % more widens the figures for a token or a request, and beyond that they are
	// null. Measure a server that nobody else uses, or meter this one with `watch`.
	OtherClients notice.Code = "other_clients"
)
