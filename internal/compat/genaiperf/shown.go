package genaiperf

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/secret"
)

// This file turns a command into what its exports may show of it.

// Invocation is the command as the exports show it. cfg is its experiment.
func (c *Command) Invocation(cfg spec.Experiment) Invocation { return c.invocation(c.settings, cfg) }

func (c *Command) invocation(settings spec.Settings, cfg spec.Experiment) Invocation {
	values := c.flagValues(settings)
	safe := cfg.Redacted()
	var headers []string
	for name := range safe.Endpoint.Headers {
		headers = append(headers, name+":"+safe.Endpoint.Headers.Get(name))
	}
	slices.Sort(headers)
	for flag, masked := range map[string]any{
		"header":              headers,
		"endpoint":            safe.Endpoint.Path,
		"extra-inputs":        safe.Endpoint.ExtraInputs,
		"server-metrics-urls": safe.Measurement.MetricsURLs,
		"server-metrics":      safe.Endpoint.MetricsURLs,
		"goodput":             safe.Goodput,
	} {
		if _, given := values[flag]; given {
			values[flag] = masked
		}
	}
	values["url"] = strings.Join(safe.Endpoint.Addresses(), " ")
	values["endpoint-type"] = safe.Endpoint.Type
	values["random-seed"] = safe.Workload.Seed
	t := safe.Traffic
	if t.IntervalSeconds > 0 {
		values["measurement-interval"] = 1000 * t.IntervalSeconds
	} else if t.Requests > 0 {
		values["request-count"] = t.Requests
	}
	if safe.Workload.Sessions != nil {
		values["session-concurrency"] = t.Concurrency
	}
	return Invocation{Subcommand: c.Name, Flags: values}
}

// flagValues is all that was given, by flag.
func (c *Command) flagValues(settings spec.Settings) map[string]any {
	values := map[string]any{}
	for flag, s := range c.options {
		values[flag] = shown(spec.Flag{}, s.Value)
	}
	for _, f := range spec.Profile.Flags() {
		if s, given := settings[f.Key]; given {
			values[f.Name] = shown(f, s.Value)
		}
	}
	return values
}

// shown is a value without secrets. The ids of stored sweeps follow from these forms.
func shown(f spec.Flag, value any) any {
	switch v := value.(type) {
	case string:
		return secret.Text(v)
	case float64:
		switch {
		case f.Unit == time.Second && v != 0:
			return time.Duration(math.Round(v * float64(time.Second))).String()
		case v == float64(int(v)):
			return int(v)
		}
	case []string:
		return convert(v, secret.Text)
	case []any:
		return shownList(f.Item, v)
	}
	return value
}

func shownList(item spec.Kind, list []any) any {
	number := func(v any) float64 {
		n, _ := spec.Number(v)
		return n
	}
	switch item {
	case spec.Integer:
		return convert(list, func(v any) int { return int(number(v)) })
	case spec.Real:
		return convert(list, number)
	}
	return convert(list, func(v any) string { return secret.Text(spec.Text(v)) })
}

func convert[From, To any](list []From, each func(From) To) []To {
	var converted []To
	for _, item := range list {
		converted = append(converted, each(item))
	}
	return converted
}
