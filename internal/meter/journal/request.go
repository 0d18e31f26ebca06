package journal

import "time"

//go:generate go run ./generate

// Phase says why a request was sent. Only measured requests count.
type Phase string

// The phases.
const (
	Calibration Phase = "calibration"
	WarmUp      Phase = "warmup"
	Measured    Phase = "measured"
	Outside     Phase = "outside" // of the window, which was set by time
)

// Request is written twice: without End when it is sent, so that a killed run
// knows what was in flight, and whole when it is over. What was not observed is nil.
//
// To add a field, add its line with omitempty, and run go generate. Its place in a journal's
// line, in runlog.Requests and in the table of requests follows from that line, and its comment
// describes the column. The column has the JSON name, with _s for a duration. The tag "column"
// gives another name, and after a comma "clock" for a moment on the run's clock, or "varied"
// for text that seldom repeats.
type Request struct {
	Phase   Phase  `json:"phase"`             // Why it was sent: measured, warmup, calibration, or outside the window.
	ID      int    `json:"id"`                // Its number, from 0 in each phase.
	Model   string `json:"model,omitempty"`   // The model asked for, where a run has several or a trace names it.
	Replica string `json:"replica,omitempty"` // The server that it was sent to, where a run has several.
	Tenant  string `json:"tenant,omitempty"`  // Whose it was, by a proxy's header.
	Session int    `json:"session,omitempty"` // Its conversation, from 1.
	Turn    int    `json:"turn,omitempty"`    // Its place in that conversation, from 1.

	Start       time.Duration  `json:"start" column:",clock"`                  // When it was due.
	Lag         time.Duration  `json:"lag,omitempty" column:"send_lag_s"`      // How much later than that it was sent.
	FirstToken  *time.Duration `json:"first_token,omitempty" column:",clock"`  // When the first event with tokens came.
	SecondToken *time.Duration `json:"second_token,omitempty" column:",clock"` // When the second event with tokens came.
	LastToken   *time.Duration `json:"last_token,omitempty" column:",clock"`   // When the last event with tokens came.
	End         *time.Duration `json:"end,omitempty" column:",clock"`          // When it ended; null if it was in flight at a kill.

	AskedInput   *int `json:"asked_input,omitempty" column:"asked_input_tokens"`   // The length that its prompt was to have.
	AskedOutput  *int `json:"asked_output,omitempty" column:"asked_output_tokens"` // The length that its reply was to have.
	InputTokens  *int `json:"input,omitempty" column:"input_tokens"`               // The tokens of its prompt.
	OutputTokens *int `json:"output,omitempty" column:"output_tokens"`             // The tokens of its reply.
	CachedTokens *int `json:"cached,omitempty" column:"cached_tokens"`             // The input tokens that came from the server's cache.

	FirstTokens  int            `json:"first_tokens,omitempty"`  // How many tokens came in the first event, if more than one did.
	TokenSource  string         `json:"token_source,omitempty"`  // What counted the tokens: usage, log, tokenizer or chunks.
	FinishReason string         `json:"finish_reason,omitempty"` // Why the reply ended, as the server says.
	ModelLoad    *time.Duration `json:"model_load,omitempty"`    // The time that the server says it spent loading the model.

	Error  string `json:"error,omitempty" column:",varied"` // Why it failed.
	CutOff bool   `json:"cut_off,omitempty"`                // Whether the run ended under it, with no fault of the server's.
}

// OK reports whether the request ran to a good end.
func (r Request) OK() bool { return r.End != nil && r.Error == "" && !r.CutOff }
