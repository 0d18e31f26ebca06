package genaiperf

import (
	"fmt"
	"slices"
	"strings"
)

// This file lets GenAI-Perf's command lines be read as they are.

// RewriteArgs rewrites the forms of GenAI-Perf's command lines that pflag cannot read.
func RewriteArgs(args []string) []string {
	if IsOwnCommand(args) {
		args = liftPerfAnalyzerFlags(args)
	}
	return spreadLists(args)
}

// IsOwnCommand reports whether the arguments are those of a command that has GenAI-Perf's flags.
func IsOwnCommand(args []string) bool {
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
	if IsOwnCommand(args) {
		lists = append(lists, "-m", "--model", "-g", "--goodput", "--audio-depths", "--audio-sample-rates")
	}
	// Without a --, nothing tells measure's own words from those of its command.
	if len(args) > 0 && args[0] == "measure" && !slices.Contains(args, "--") {
		return args
	}
	return Spread(args, func(flag, _, _ string) bool { return slices.Contains(lists, flag) })
}

// Spread repeats a flag before each further value of it. continues says whether next is one, after last.
func Spread(args []string, continues func(flag, last, next string) bool) []string {
	out := []string{}
	flag := ""
	for i, arg := range args {
		switch {
		case arg == "--":
			return append(out, args[i:]...)
		case strings.HasPrefix(arg, "-"):
			flag = arg
		case flag != "" && args[i-1] != flag && continues(flag, args[i-1], arg):
			out = append(out, flag)
		case i > 0 && args[i-1] == "--fixed-schedule": // the one switch of GenAI-Perf's that takes a value
			out[len(out)-1] += "=" + arg
			continue
		}
		out = append(out, arg)
	}
	return out
}

// RefuseFlag explains a flag of GenAI-Perf's that cannot be honoured, with
// the nearest thing that works. For any other name it returns nil.
func RefuseFlag(name string) error {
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

// RefusePerfAnalyzerArgs allows those that only tune perf_analyzer itself.
func RefusePerfAnalyzerArgs(args []string) error {
	for i := 0; i < len(args); i++ {
		name, _, joined := strings.Cut(args[i], "=")
		switch name {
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
