// Package advice says how to change a setting, in the terms of the command in use. Code
// that several commands share takes its advice from here, as they do not share their flags.
package advice

// Command is the command that the user ran, as a result's setup names it. A study or a
// tuning is "run", and a sweep is "profile".
type Command string

// Topic is something to change.
type Topic int

// The topics.
const (
	Address Topic = iota
	EndpointType
	LowerLoad
	MoreInFlight
	RequestTimeout
	StallTimeout
	Streaming
	TokenTimes
	WarmUp
	Tokenizer
	ExactOutput
)

// Table has the advice of each command that can offer any, by topic.
func Table() map[Topic]map[Command]string {
	return map[Topic]map[Command]string{
		Address: {
			"profile": "give its address with --url",
			"record":  "give its address with --url",
			"run":     "give its address as endpoint.url",
		},
		EndpointType: {
			"profile": "change --endpoint-type or --endpoint",
			"record":  "change --endpoint-type",
			"run":     "change endpoint.type",
		},
		LowerLoad: {
			"profile": "lower --concurrency or --request-rate",
			"run":     "lower server.traffic.concurrency or server.traffic.rate",
		},
		MoreInFlight: {
			"profile": "raise --concurrency",
			"run":     "raise server.traffic.concurrency",
		},
		RequestTimeout: {"profile": "raise --request-timeout if the server needs longer"},
		StallTimeout:   {"profile": "raise --stall-timeout if the server pauses that long"},
		Streaming:      {"profile": "give --streaming"},
		TokenTimes: {
			"profile": "give --streaming",
			"run":     "turn on measurement.latency_profiling, or set measurement.measurement_methodology to total",
		},
		WarmUp: {
			"profile": "send --warmup-request-count requests first",
			"run":     "turn on the warm-up, or lengthen it",
		},
		Tokenizer: {"profile": "give --tokenizer"},
		ExactOutput: {
			"profile": "give --output-tokens-mean-deterministic",
			"run":     "set the sampling parameter ignore_eos",
		},
	}
}

// On is the command's advice on a topic, after lead and before tail, or "" if it has none.
func (c Command) On(lead string, topic Topic, tail string) string {
	text := Table()[topic][c]
	if text == "" {
		return ""
	}
	return lead + text + tail
}
