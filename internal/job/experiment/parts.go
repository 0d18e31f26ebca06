package experiment

import (
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/bench/load"
	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/bench/workload"
)

// This file turns settings into each part's own terms.

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

// pattern paces the traffic. Each use of it has arrivals of its own.
func pattern(t spec.Traffic, use uint64) load.Pattern {
	if t.Rate > 0 {
		return load.Arrivals{Rate: t.Rate, Burstiness: t.Burstiness, Seed: uint64(t.Seed) + use<<32, Cap: t.Cap}
	}
	return load.Concurrency(max(t.Concurrency, 1))
}

func (r *run) target(model string) protocol.Target {
	e := r.cfg.Endpoint
	return protocol.Target{
		URL: e.URL, Type: e.Type, Path: e.Path, Model: model, Streaming: e.Streaming, Backend: e.Backend,
		Header: e.Headers, Extra: e.ExtraInputs, ExactOutput: r.cfg.Workload.ExactOutput, CountTokens: r.countTokens,
		Timeout: duration(e.RequestTimeoutSeconds), Stall: duration(e.StallTimeoutSeconds), Names: r.cfg.Names(),
		Transport: r.host.Transport,
	}
}

func promptOf(item workload.Item) protocol.Prompt {
	p := protocol.Prompt{Texts: append([]string{item.Prompt}, item.Batch...), Images: item.Images, Model: item.Model, Extra: item.Extra, MaxTokens: item.ReplyTokens()}
	p.Texts = slices.DeleteFunc(p.Texts, func(text string) bool { return text == "" })
	for _, clip := range item.Audio {
		p.Audio = append(p.Audio, protocol.Audio(clip))
	}
	return p
}
