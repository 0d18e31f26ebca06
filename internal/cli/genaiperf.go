package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/compat/genaiperf"
	"github.com/wattmark/wattmark/internal/secret"
)

// This file lets GenAI-Perf's command lines be read as they are.

// flagAliases is GenAI-Perf's other spellings of a flag, each with the main one.
func flagAliases() map[string]string {
	return map[string]string{
		"isl": "synthetic-input-tokens-mean", "osl": "output-tokens-mean",
		"num-requests": "request-count", "num-warmup-requests": "warmup-request-count", "num-prompts": "num-dataset-entries",
		"server-metrics-url": "server-metrics-urls", "batch-size": "batch-size-text",
	}
}

func canonicalFlag(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	return pflag.NormalizedName(cmp.Or(flagAliases()[name], name))
}

// asOurArgs rewrites the forms of GenAI-Perf's command lines that pflag cannot read.
func asOurArgs(args []string) []string {
	if isGenAIPerfCommand(args) {
		args = liftPerfAnalyzerFlags(args)
	}
	return spreadLists(args)
}

func isGenAIPerfCommand(args []string) bool {
	return len(args) > 0 && slices.Contains([]string{"profile", "analyze", "config"}, args[0])
}

// liftPerfAnalyzerFlags moves before the -- those of perf_analyzer's flags that have the
// same name and meaning here.
func liftPerfAnalyzerFlags(args []string) []string {
	shared := []string{"-H", "-u", "-p", "-s", "--measurement-interval", "--stability-percentage", "--request-count", "--warmup-request-count"}
	dash := slices.Index(args, "--")
	if dash < 0 {
		return args
	}
	ours := slices.Clone(args[:dash])
	theirs := []string{"--"}
	for i := dash + 1; i < len(args); i++ {
		arg := args[i]
		name, _, _ := strings.Cut(arg, "=")
		if !strings.HasPrefix(arg, "--") {
			name = arg[:min(len(arg), len("-H"))] // its value may follow with no space
		}
		switch {
		case !slices.Contains(shared, name):
			theirs = append(theirs, arg)
		case name == arg && i+1 < len(args):
			ours = append(ours, arg, args[i+1])
			i++
		case name == arg: // it has no value, which pflag will say if it comes last
			return append(ours, arg)
		default:
			ours = append(ours, arg)
		}
	}
	return append(ours, theirs...)
}

// spreadLists repeats a list flag before each of its values: GenAI-Perf takes
// several after one flag, and pflag takes one.
func spreadLists(args []string) []string {
	lists := []string{"--server-metrics-urls", "--server-metrics-url"}
	if isGenAIPerfCommand(args) {
		lists = append(lists, "-m", "--model", "-g", "--goodput", "--audio-depths", "--audio-sample-rates")
	}
	// Without a --, nothing tells measure's own words from those of its command.
	if len(args) > 0 && args[0] == "measure" && !slices.Contains(args, "--") {
		return args
	}
	out := []string{}
	list := ""
	for i, arg := range args {
		switch {
		case arg == "--":
			return append(out, args[i:]...)
		case strings.HasPrefix(arg, "-"):
			list = ""
			if slices.Contains(lists, arg) {
				list = arg
			}
		case list != "" && args[i-1] != list:
			out = append(out, list)
		case i > 0 && args[i-1] == "--fixed-schedule": // the one switch of GenAI-Perf's that takes a value
			out[len(out)-1] += "=" + arg
			continue
		}
		out = append(out, arg)
	}
	return out
}

// refuseGenAIPerfFlag explains a flag of GenAI-Perf's that cannot be honoured, with
// the nearest thing that works. For any other name it returns nil.
func refuseGenAIPerfFlag(name string) error {
	switch name {
	case "grpc-method":
		return fmt.Errorf("GenAI-Perf's --%s is not supported; --endpoint-type kserve speaks Triton's gRPC API", name)
	case "sweep-type", "sweep-range", "sweep-list", "enable-checkpointing", "checkpoint-dir":
		return fmt.Errorf("--%s is for a sweep; use wattmark analyze in place of profile", name)
	case "override-config":
		return fmt.Errorf("--%s is for a file of settings; use wattmark config -f FILE", name)
	}
	return nil
}

// refusePerfAnalyzerArgs allows those that only tune perf_analyzer itself.
func refusePerfAnalyzerArgs(args []string) error {
	for i := 0; i < len(args); i++ {
		switch name, _, joined := strings.Cut(args[i], "="); name {
		case "-v", "--async", "-a":
		case "--max-threads":
			if !joined {
				i++
			}
		default:
			if !strings.HasPrefix(name, "-") { // not quoted: it may be a secret
				name = "argument"
			}
			return fmt.Errorf("perf_analyzer's %.40s, after --, is not supported; see wattmark profile --help for a flag that does the same", name)
		}
	}
	return nil
}

// invocation is the flags that were given, as GenAI-Perf's exports show them.
func (p *profile) invocation(cfg spec.Experiment) genaiperf.Invocation {
	values := map[string]any{}
	p.flags.Visit(func(f *pflag.Flag) {
		if !f.Changed {
			return
		}
		text := secret.Text(f.Value.String())
		if list, ok := f.Value.(pflag.SliceValue); ok {
			var items []string
			for _, item := range list.GetSlice() {
				items = append(items, secret.Text(item))
			}
			values[f.Name] = items
		} else if n, err := strconv.Atoi(text); err == nil && f.Value.Type() != "string" {
			values[f.Name] = n
		} else if n, err := strconv.ParseFloat(text, 64); err == nil && f.Value.Type() != "string" {
			values[f.Name] = n
		} else if values[f.Name] = text; f.Value.Type() == "bool" {
			values[f.Name] = text == "true"
		}
	})
	safe := cfg.Redacted()
	e, t := safe.Endpoint, safe.Traffic
	var headers []string
	for name := range e.Headers {
		headers = append(headers, name+":"+e.Headers.Get(name))
	}
	slices.Sort(headers)
	for name, v := range map[string]any{
		"header": headers, "endpoint": e.Path, "extra-inputs": e.ExtraInputs, "server-metrics-urls": safe.Measurement.MetricsURLs, "goodput": cfg.Goodput,
		"audio-depths": p.audio.Depths, "audio-sample-rates": p.audio.SampleRates,
	} {
		if p.flags.Changed(name) {
			values[name] = v
		}
	}
	values["url"], values["endpoint-type"], values["random-seed"] = e.URL, e.Type, cfg.Workload.Seed
	if t.IntervalSeconds > 0 {
		values["measurement-interval"] = 1000 * t.IntervalSeconds
	} else if t.Requests > 0 {
		values["request-count"] = t.Requests
	}
	if cfg.Workload.Sessions != nil {
		values["session-concurrency"] = t.Concurrency
	}
	return genaiperf.Invocation{Subcommand: p.subcommand, Flags: values}
}
