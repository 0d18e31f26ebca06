// Package runsetting lists the settings of whole runs, which nothing in the library names. They are
// written as those of package setting are.
package runsetting

import "github.com/wattmark/wattmark/internal/notice"

// Where a run is stored, and what it may do to its cards.
const (
	Output     notice.Setting = "output"
	NoLock     notice.Setting = "no-lock"
	ChangeGPUs notice.Setting = "change-gpus"
)

// The server, and what it is sent.
const (
	URL           notice.Setting = "url"
	Model         notice.Setting = "model"
	EndpointType  notice.Setting = "endpoint-type"
	Route         notice.Setting = "endpoint"
	ExtraInputs   notice.Setting = "extra-inputs"
	Backend       notice.Setting = "backend"
	ImageHeight   notice.Setting = "image-height-mean"
	ImageWidth    notice.Setting = "image-width-mean"
	TextBatch     notice.Setting = "batch-size-text"
	Dataset       notice.Setting = "dataset"
	InputFile     notice.Setting = "input-file"
	RepeatPrompts notice.Setting = "repeat-prompts"
)

// What a file of prompts or a trace cannot say of itself.
const (
	DatasetFormat notice.Setting = "custom-dataset-type"
	BlockTokens   notice.Setting = "isl-block-size"
	TimeUnit      notice.Setting = "trace-time-unit"
)

// The load, and its time limits.
const (
	RequestRate    notice.Setting = "request-rate"
	RequestTimeout notice.Setting = "request-timeout"
	StallTimeout   notice.Setting = "stall-timeout"
	Timeout        notice.Setting = "timeout"
)

// What is read from results.
const (
	Format    notice.Setting = "format"
	FailAbove notice.Setting = "fail-above"
	FailBelow notice.Setting = "fail-below"
)
