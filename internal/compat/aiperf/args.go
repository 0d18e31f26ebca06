// Package aiperf reads AIPerf's command lines, and writes its exports. AIPerf succeeds GenAI-Perf,
// so what the two share is in package genaiperf, and the flags that are settings are in the table
// of package spec. docs/migration.md lists the differences.
package aiperf

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/compat/genaiperf"
)

// RewriteArgs rewrites the forms of AIPerf's and GenAI-Perf's command lines that pflag cannot read.
func RewriteArgs(args []string) []string {
	args = genaiperf.RewriteArgs(args)
	if !genaiperf.IsOwnCommand(args) {
		return args
	}
	args = genaiperf.Spread(args, continuesList)
	settings := settingFlags()
	var out []string
	for i := 0; i < len(args); i++ {
		if args[i] == "--" {
			return append(out, args[i:]...)
		}
		spelling, value, joined := strings.Cut(args[i], "=")
		valueFollows := !joined && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-")
		if valueFollows {
			value = args[i+1]
		}
		rewritten := ""
		if joined || valueFollows {
			rewritten = rewriteValue(args[0], settings[spelling], value)
		}
		switch {
		case rewritten != "":
			out = append(out, rewritten)
			if valueFollows {
				i++
			}
		case joined || valueFollows:
			out = append(out, args[i])
		case spelling == "--server-metrics": // alone, it asks for what is done anyway
		case spelling == "--gpu-telemetry": // alone, it asks to be shown the cards
			out = append(out, spelling+"=dashboard")
		default:
			out = append(out, args[i])
		}
	}
	return out
}

// continuesList is strict where a stray word could otherwise be sent as a header, or taken for a host.
func continuesList(flag, last, next string) bool {
	switch flag {
	case "--gpu-telemetry":
		return true
	case "--server-metrics", "--url", "-u":
		return strings.Contains(next, ":")
	case "--header", "-H", "--extra-inputs":
		return strings.Contains(next, ":") && !strings.HasSuffix(last, ":")
	}
	return false
}

// settingFlags has the flags of settings by each long spelling, dashes included.
func settingFlags() map[string]spec.Flag {
	bySpelling := map[string]spec.Flag{}
	for _, f := range spec.Profile.Flags() {
		for _, name := range append([]string{f.Name}, f.Aliases...) {
			bySpelling["--"+name] = f
		}
	}
	return bySpelling
}

var wholeWithPoint = regexp.MustCompile(`^(\d+)\.0+$`)

// rewriteValue is a flag and its value as one argument, or "" if they can stay as they are.
func rewriteValue(command string, f spec.Flag, value string) string {
	isSwept := slices.ContainsFunc(axes(), func(a axis) bool { return a.flag == f.Name })
	switch {
	case isSwept && command == "profile" && strings.Contains(value, ","):
		return "--" + eachFlag + "=" + f.Name + "=" + value
	case f.Kind == spec.Integer && wholeWithPoint.MatchString(value): // AIPerf takes deviations and delays as floats
		return "--" + f.Name + "=" + wholeWithPoint.ReplaceAllString(value, "$1")
	case strings.HasSuffix(f.Name, "-grace-period") && strings.EqualFold(value, "inf"):
		return "--" + f.Name + "=" + strconv.Itoa(spec.LongestWait)
	}
	return ""
}
