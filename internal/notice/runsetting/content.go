package runsetting

import "github.com/wattmark/wattmark/internal/notice"

// The lengths of what is sent, and how much of it there is.
const (
	InputTokens         notice.Setting = "synthetic-input-tokens-mean"
	OutputTokens        notice.Setting = "output-tokens-mean"
	MaxInputTokens      notice.Setting = "max-input-tokens"
	MaxOutputTokens     notice.Setting = "max-output-tokens"
	ImageBatch          notice.Setting = "batch-size-image"
	TokenizerRevision   notice.Setting = "tokenizer-revision"
	RequestCount        notice.Setting = "request-count"
	SessionConcurrency  notice.Setting = "session-concurrency"
	MeasurementInterval notice.Setting = "measurement-interval"
)
