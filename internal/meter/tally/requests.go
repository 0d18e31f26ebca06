package tally

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/notice/setting"
)

// maxErrors bounds the distinct messages in a summary; the table has them all.
const maxErrors = 10

// A total is a sum that is known only if every term is.
type total struct {
	sum     float64
	terms   int
	missing bool
}

func (t *total) add(n *int, p portion) {
	if n == nil {
		t.missing = true
		return
	}
	t.sum += p.of(*n)
	t.terms++
}

// counted is the sum, which is truly 0 over no terms.
func (t total) counted() *int {
	if t.missing {
		return nil
	}
	return new(int(math.Round(t.sum)))
}

// reported is the sum of something that need not apply at all.
func (t total) reported() *int {
	if t.terms == 0 {
		return nil
	}
	return t.counted()
}

// fromLogs reports whether another program timed the requests, as it did if it took the readings.
func (t *tally) fromLogs() bool {
	return t.log.Header.Facts.RequestLog != nil || len(t.log.Devices) > 0 && t.log.Devices[0].Traits.Recorded
}

// served reports whether a request succeeded, counting one that a proxy's next period has.
func (t *tally) served() bool { return t.res.Requests.OK > 0 || t.res.Requests.InWindow > 0 }

// counter names whoever counted the tokens.
func (t *tally) counter() string {
	if t.fromLogs() {
		return "the request log"
	}
	return "the server"
}

func (t *tally) countRequests() {
	counts := &t.res.Requests
	var input, output, cached, askedInput, askedOutput total
	failures := map[string]int{}
	sources := map[string]bool{}
	for _, r := range t.log.Requests.All() {
		if result.Cold(r) {
			counts.Cold++
		}
		if !result.Continues(t.log, r) { // or else the next period counts it
			countOutcome(counts, failures, r)
		}
		if !r.OK() {
			continue
		}
		counts.InWindow += t.share(r)
		share := t.portion(r)
		input.add(r.InputTokens, share)
		output.add(r.OutputTokens, share)
		if r.CachedTokens != nil || !t.zeroCachedIsLeftOut(r) {
			cached.add(r.CachedTokens, share)
		}
		askedInput.add(r.AskedInput, share)
		askedOutput.add(r.AskedOutput, share)
		sources[r.TokenSource] = true
	}

	counts.Errors = commonest(failures)
	if t.log.Requests.Len() == 0 {
		return // whatever ran, its tokens are not known to be 0
	}
	counts.InputTokens = input.counted()
	counts.OutputTokens = output.counted()
	counts.CachedTokens = cached.reported()
	counts.AskedInputTokens = askedInput.reported()
	counts.AskedOutputTokens = askedOutput.reported()
	for _, source := range []string{"usage", "log", "tokenizer", "chunks"} { // the weakest wins
		if sources[source] && counts.OutputTokens != nil {
			counts.TokenSource = &source
		}
	}
	w := t.window
	if w != nil {
		counts.PerSecond = new(counts.InWindow / w.Seconds())
		if counts.OutputTokens != nil {
			counts.OutputTokensPerSecond = new(float64(*counts.OutputTokens) / w.Seconds())
		}
	}
	t.res.LatencyMS = t.latencies(t.log.Requests.Len(), func(journal.Request) bool { return true })
}

// zeroCachedIsLeftOut reports whether a request that lacks a cached count had none cached, if others of the
// run have the count. vLLM, SGLang and Ollama leave it out when it is 0.
func (t *tally) zeroCachedIsLeftOut(r journal.Request) bool {
	return !t.fromLogs() && r.TokenSource == "usage" && r.InputTokens != nil
}

func countOutcome(counts *result.Requests, failures map[string]int, r journal.Request) {
	counts.Sent++
	switch {
	case r.OK():
		counts.OK++
	case r.CutOff:
		counts.Failed++
		counts.CutOff++
	default:
		counts.Failed++
		failures[r.Error]++
	}
}

func commonest(failures map[string]int) []result.ErrorCount {
	messages := slices.SortedFunc(maps.Keys(failures), func(a, b string) int {
		return cmp.Or(cmp.Compare(failures[b], failures[a]), cmp.Compare(a, b))
	})
	counts := []result.ErrorCount{}
	for _, m := range messages[:min(len(messages), maxErrors)] {
		counts = append(counts, result.ErrorCount{Message: m, Count: failures[m]})
	}
	return counts
}

const (
	// lengthTolerance is how far token counts may be from those asked for.
	lengthTolerance = 0.05
	// cacheTolerance is the cached share of input that a chat template explains.
	cacheTolerance = 0.25
)

func (t *tally) warnOfRequests() {
	c := t.res.Requests
	failed := c.Failed - c.CutOff
	if failed > 0 && c.OK > 0 {
		t.res.Warnings.Add(runcode.RequestsFailed, "%d of %d requests failed. Their energy stays in the total and their tokens do not. The commonest error: %s",
			failed, c.Sent, c.Errors[0].Message)
	}
	if c.CutOff > 0 && c.OK > 0 {
		t.res.Warnings.Add(runcode.RequestsCutOff, "The figures end with %d of %d requests still in flight. Their energy is in the total and their tokens are not, "+
			"so throughput reads low and energy per token high; its interval reaches down to the figure without them.", c.CutOff, c.Sent)
	}
	if c.Cold > 0 {
		t.res.Warnings.Add(runcode.ColdStart, "%d of %d requests waited for the model to load, which is in their latency and energy.%s", c.Cold, t.log.Requests.Len(),
			t.advise(" To leave that out, warm the server up with %s.", setting.WarmupRequests))
	}
	if !t.served() {
		return
	}
	t.warnOfTokens()
	l := t.res.LatencyMS
	if l.TTFT != nil && l.ITL == nil && !t.fromLogs() && c.OutputTokens != nil && *c.OutputTokens > c.OK {
		t.res.Warnings.Add(runcode.StreamBuffered, "Each streamed reply arrived all at once, so the time to the first token is that of the whole reply. A proxy may be buffering the stream.")
	}
}

func (t *tally) warnOfTokens() {
	c := t.res.Requests
	each := func(n *int) float64 { return float64(*n) / c.InWindow }
	differs := func(got, asked *int) bool {
		return got != nil && asked != nil && math.Abs(each(got)-each(asked)) > lengthTolerance*each(asked)
	}
	switch {
	case t.fromLogs() && (c.OutputTokens == nil || c.InputTokens == nil):
		t.res.Warnings.Add(runcode.TokensUnknown, "The request log does not give input_tokens and output_tokens for every request that succeeded, so their totals are not both known.")
	case t.fromLogs() && *c.TokenSource == "chunks":
		t.res.Warnings.Add(runcode.TokensFromChunks, "The request log counts each streamed event as one token. An event may hold several, which makes energy per token read high.")
	case t.fromLogs() && *c.TokenSource == "tokenizer":
		t.res.Warnings.Add(runcode.TokensFromTokenizer, "The request log's counts are a tokenizer's, and not the server's. That leaves out the chat template and any hidden reasoning.")
	case t.log.Header.Setup.NoOutput && c.InputTokens == nil: // images have none, and the figure per token says why it is null
	case t.passingTraffic() && c.TokenSource == nil:
		t.res.Warnings.Add(runcode.TokensUnknown, "Some replies had no token counts that could be read, so the totals are unknown. The request table has those of the others.")
	case t.passingTraffic() && *c.TokenSource == "chunks":
		t.res.Warnings.Add(runcode.TokensFromChunks, "Some streams had no token counts, so each of their events counts as one token. "+
			"An event may hold several, which makes energy per token read high. Their input tokens are unknown.")
	case c.TokenSource == nil:
		t.res.Warnings.Add(runcode.TokensUnknown, "The server reported no token counts and has no /tokenize route.%s%s",
			t.advise(" To count them, give %s.", setting.Tokenizer),
			t.advise(" To count its events at least, give %s.", setting.Streaming))
	case *c.TokenSource == "chunks":
		t.res.Warnings.Add(runcode.TokensFromChunks, "The server reported no token counts and has no /tokenize route, so each streamed event counts as one token. "+
			"An event may hold several, which makes energy per token read high. Input tokens are unknown.%s",
			t.advise(" To count both, give %s.", setting.Tokenizer))
	case *c.TokenSource == "tokenizer":
		t.res.Warnings.Add(runcode.TokensFromTokenizer, "The server reported no token counts, so prompts and replies were counted with the tokenizer given, or else its /tokenize route. "+
			"That leaves out the chat template, and can differ a little from what was generated.")
	case c.InputTokens == nil:
		t.res.Warnings.Add(runcode.TokensUnknown, "The server did not report the input tokens of every request, so their total is unknown.")
	}
	if differs(c.InputTokens, c.AskedInputTokens) {
		t.res.Warnings.Add(runcode.InputLength, "Prompts held %.1f tokens on average by the server's count, where %.1f were asked for.", each(c.InputTokens), each(c.AskedInputTokens))
	}
	if differs(c.OutputTokens, c.AskedOutputTokens) {
		t.res.Warnings.Add(runcode.OutputLength, "Replies held %.1f tokens on average, where %.1f were asked for.%s", each(c.OutputTokens), each(c.AskedOutputTokens), t.exactOutputAdvice())
	}
	if c.CachedTokens != nil && c.InputTokens != nil && each(c.CachedTokens) > cacheTolerance*each(c.InputTokens) {
		t.res.Warnings.Add(runcode.PromptCache, "%d of %d input tokens came from the server's cache, and cost less than new ones.", *c.CachedTokens, *c.InputTokens)
	}
}

func (t *tally) exactOutputAdvice() string {
	if slices.Contains([]string{"ollama", "huggingface_generate"}, t.log.Header.Setup.EndpointType) { // they have no such setting
		return ""
	}
	return t.advise(" If the model stops early, give %s, which keeps it going on llama.cpp and vLLM.", setting.ExactOutput)
}
