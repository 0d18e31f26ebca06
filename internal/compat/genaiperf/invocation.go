// Package genaiperf holds GenAI-Perf's file formats: its exports, the names of their
// folders, and its config file. It keeps that tool's names and units, but never writes
// a number for something that was not observed. docs/migration.md lists the
// differences.
package genaiperf

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Invocation is what GenAI-Perf's files say of the command. It holds no secret.
type Invocation struct {
	Subcommand string // profile, analyze or config
	// Flags has every flag's final value by its main long name, without dashes in front.
	// One that does not apply is absent. For a point of a sweep, sweep-type names what
	// is swept, and the flags of those parameters have the point's values.
	Flags map[string]any
}

// value is a flag's, or nil if it is absent or empty. GenAI-Perf's times are milliseconds.
func (in Invocation) value(flag string) any {
	v := in.Flags[flag]
	if d, ok := v.(time.Duration); ok {
		return float64(d) / float64(time.Millisecond)
	}
	r := reflect.ValueOf(v)
	switch r.Kind() {
	case reflect.String, reflect.Slice, reflect.Map:
		if r.Len() == 0 {
			return nil
		}
	}
	return v
}

func (in Invocation) list(flag string) []string { return items(in.value(flag)) }

// items writes each element of a slice, or else the one value.
func items(value any) (all []string) {
	v := reflect.ValueOf(value)
	switch v.Kind() {
	case reflect.Invalid:
	case reflect.Slice:
		for i := range v.Len() {
			all = append(all, fmt.Sprint(v.Index(i)))
		}
	default:
		all = []string{fmt.Sprint(v)}
	}
	return all
}

// text is a flag's first value.
func (in Invocation) text(flag string) string { return append(in.list(flag), "")[0] }

// number is 0 for a flag that is absent.
func (in Invocation) number(flag string) float64 {
	n, _ := strconv.ParseFloat(in.text(flag), 64)
	return n
}

func (in Invocation) on(flag string) bool { return in.Flags[flag] == true }

func (in Invocation) endpointType() string { return cmp.Or(in.text("endpoint-type"), "kserve") }

func (in Invocation) backend() string {
	return strings.ToLower(cmp.Or(in.text("backend"), "tensorrtllm"))
}

// serviceKind is GenAI-Perf's word for the transport: to it, all HTTP is openai.
func (in Invocation) serviceKind() string {
	if in.endpointType() == "kserve" {
		return "triton"
	}
	return "openai"
}

// stimulus is the kind of load and its level, which is nil for a schedule.
func (in Invocation) stimulus() (name string, level any) {
	rate := in.number("request-rate")
	switch {
	case in.number("session-concurrency") > 0:
		return "session_concurrency", int(in.number("session-concurrency"))
	case in.on("fixed-schedule"):
		return "fixed_schedule", nil
	case rate > 0 && in.Subcommand == "config" && rate == float64(int(rate)):
		return "request_rate", int(rate) // YAML keeps 10 whole, where the flag makes it 10.0
	case rate > 0:
		return "request_rate", float(rate)
	}
	return "concurrency", max(1, int(in.number("concurrency")))
}

// Folder is the name that GenAI-Perf gives the folder of a run's exports, such as
// gpt2-openai-chat-concurrency1. It is always one safe path element.
func (in Invocation) Folder() string {
	name := in.text("model")
	if len(in.list("model")) > 1 {
		name += "_multi"
	}
	service := in.endpointType()
	if in.serviceKind() == "triton" {
		service = in.backend()
	}
	return PathElement(strings.Join(append([]string{name, in.serviceKind(), service}, in.loadNames()...), "-"))
}

func (in Invocation) loadNames() (names []string) {
	for _, p := range in.swept() {
		names = append(names, p.key+plain(in.number(p.flag)))
	}
	name, level := in.stimulus()
	switch {
	case names != nil:
		return names
	case level == nil:
		return []string{name}
	case name == "concurrency" && in.number("concurrency") == 0 && strings.HasPrefix(in.text("input-file"), "payload:"):
		return nil
	default:
		return []string{fmt.Sprint(name, level)}
	}
}

// PathElement makes a name safe as that of one file or folder.
func PathElement(name string) string {
	unsafe := `/\`
	if runtime.GOOS == "windows" {
		unsafe += `:*?"<>|`
	}
	safe := strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) || strings.ContainsRune(unsafe, r) {
			return '_'
		}
		return r
	}, name)
	const maxBytes, kept = 255, 120 // of a name in common file systems, and of each end of a longer one
	if len(safe) > maxBytes {
		sum := sha256.Sum256([]byte(name))
		return strings.ToValidUTF8(fmt.Sprintf("%s-%x-%s", safe[:kept], sum[:4], safe[len(safe)-kept:]), "")
	}
	return safe
}
