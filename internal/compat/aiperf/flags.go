package aiperf

import (
	"strings"

	"github.com/wattmark/wattmark/internal/bench/spec"
)

// This file is the flags of AIPerf's that work and are no setting of their own.

// eachFlag is what RewriteArgs makes of a flag with several values: FLAG=VALUE,VALUE.
const eachFlag = "each"

// An Option is such a flag. One with no Help is accepted, and left out of the help.
type Option struct {
	spec.Flag
	// only, if set, is the one value that can be honoured, as wattmark always works so.
	only string
	// ofProfile says that analyze and config, which have their own repeats and exports, refuse it.
	ofProfile bool
}

func option(spellings string, kind spec.Kind, section, help string) Option {
	names := strings.Fields(spellings)
	return Option{Flag: spec.Flag{Name: names[0], Aliases: names[1:], Kind: kind, Section: section, Help: help}}
}

func hidden(spellings string, kind spec.Kind) Option { return option(spellings, kind, "", "") }

func fixed(spellings, only string) Option {
	o := hidden(spellings, spec.String)
	o.only = only
	return o
}

func (o Option) forProfile() Option {
	o.ofProfile = true
	return o
}

// Options lists them, in the order of the help.
func Options() []Option {
	const repeats = "Repeats"
	return []Option{
		option("api-key", spec.List, "Server", "the server's `key`; other users can see it here, and not in WATTMARK_API_KEY"),
		option("use-legacy-max-tokens", spec.Boolean, "Server", "always send max_tokens, and never max_completion_tokens"),
		option("gpu-telemetry", spec.List, "Sensors", "AIPerf's `sources`: exporters' URLs, pynvml or amdsmi; alone, it is as --verbose"),
		hidden("no-gpu-telemetry", spec.Boolean),
		hidden("no-fixed-schedule", spec.Boolean),
		hidden("auto-plot", spec.Boolean),
		hidden("ui-type ui", spec.String),
		option("export-level profile-export-level", spec.String, "Output",
			"the `level` of AIPerf's exports: summary, or records for a line for each request too (default: records, up to 100,000 requests)").forProfile(),

		hidden(eachFlag, spec.List).forProfile(),
		option("num-profile-runs", spec.Integer, repeats, "run `N` times, as a study, for intervals that cover the spread").forProfile(),
		option("profile-run-cooldown-seconds", spec.Real, repeats, "the least `seconds` of rest between repeats").forProfile(),
		option("parameter-sweep-cooldown-seconds", spec.Real, repeats, "the least `seconds` of rest between the values of a list, such as --concurrency 1,8,64").forProfile(),
		option("vary-seed-per-trial", spec.Boolean, repeats, "give each repeat its own lengths and arrivals; otherwise all have --random-seed, or 42").forProfile(),
		hidden("no-set-consistent-seed", spec.Boolean).forProfile(),
		hidden("parameter-sweep-same-seed", spec.Boolean).forProfile(),

		// These ask for what wattmark does anyway.
		fixed("url-strategy", "round_robin"),
		fixed("transport transport-type", "http"),
		fixed("connection-reuse-strategy", "pooled"),
		fixed("random-corpus-style", "vllm"),
		fixed("confidence-level", "0.95"),
		fixed("parameter-sweep-mode", "repeated"),
		hidden("use-server-token-count", spec.Boolean),
		hidden("fixed-schedule-auto-offset", spec.Boolean),
		hidden("no-profile-run-disable-warmup-after-first", spec.Boolean),
		hidden("set-consistent-seed", spec.Boolean),
		hidden("no-vary-seed-per-trial", spec.Boolean),
		hidden("no-auto-plot", spec.Boolean),

		// These tune AIPerf's own processes and its log, and change nothing that is sent or measured.
		hidden("workers-max max-workers", spec.Integer),
		hidden("record-processor-service-count record-processors", spec.Integer),
		hidden("log-level", spec.String),
		hidden("extra-verbose", spec.Boolean),
		hidden("stats-interval", spec.Real),
		hidden("no-sweep-table", spec.Boolean),
	}
}

// Aliases has AIPerf's other spellings of the flags that are no settings, each with the main one.
func Aliases() map[string]string {
	main := map[string]string{"output-artifact-dir": "artifact-dir", "profile-export-prefix": "profile-export-file"}
	for _, o := range Options() {
		for _, alias := range o.Aliases {
			main[alias] = o.Name
		}
	}
	return main
}
