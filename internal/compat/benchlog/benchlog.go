// Package benchlog reads the request logs of other benchmarks: AIPerf, GuideLLM, vllm bench serve and
// inference-perf. It takes times, counts and outcomes, and never a prompt, a reply or an error's text.
package benchlog

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/fileio"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
)

// MaxRequests is the most that one log may hold.
const MaxRequests = 5_000_000

// ErrTooMany is the error of a log that has more.
var ErrTooMany = fmt.Errorf("the log has over %d requests; split it", MaxRequests)

// Log is what a tool wrote. Its times count from 1970, unless they are Monotonic.
type Log struct {
	Tool string
	// Monotonic says that they are those of Python's perf_counter, on the host that ran the tool.
	Monotonic bool
	// Whole says that the tool logs all that it sends, its warm-up included.
	Whole      bool
	Benchmarks []Benchmark // in the order of time
	Notes      notice.List
}

// A Benchmark is one load, such as a point of a sweep.
type Benchmark struct {
	Name     string
	Requests []journal.Request // measured, or of a warm-up
	Window   journal.Span
}

// A Format is one tool's kind of log.
type Format struct {
	tool      string
	monotonic bool
	// sign is the paths that the start of such a file has, and no table does.
	sign []string
	read func(r *reader) error
}

func formats() []Format {
	return []Format{
		{tool: "AIPerf", sign: []string{"metadata.request_start_ns", "metadata.benchmark_phase"}, read: readAIPerf},
		{tool: "AIPerf", sign: []string{"request_throughput.unit"}, read: refuseAIPerfSummary},
		{tool: "GuideLLM", sign: []string{"metadata.guidellm_version"}, read: readGuideLLM},
		{tool: "GuideLLM", sign: []string{"benchmarks.0.type_"}, read: readGuideLLM},
		{tool: "vllm bench serve", monotonic: true, sign: []string{"date", "model_id", "num_prompts"}, read: readVLLM},
		{tool: "inference-perf", monotonic: true, sign: []string{"0.start_time", "0.end_time"}, read: readInferencePerf},
		{tool: "inference-perf", sign: []string{"load_summary.count"}, read: refuseInferencePerfSummary},
	}
}

// HeadBytes is as much of a file as Detect needs.
const HeadBytes = 64 << 10

// Detect finds the format of a file from its start.
func Detect(head []byte) (f Format, found bool) {
	head = bytes.TrimSpace(head)
	if !bytes.HasPrefix(head, []byte("{")) && !bytes.HasPrefix(head, []byte("[")) { // a CSV file may have JSON in a cell
		return Format{}, false
	}
	lacks := func(path string) bool { return !gjson.GetBytes(head, path).Exists() }
	for _, f := range formats() {
		if !slices.ContainsFunc(f.sign, lacks) {
			return f, true
		}
	}
	return Format{}, false
}

// Read reads a whole log. path names it in errors, and is where the tool's other reports are looked for.
func (f Format) Read(path string, text io.Reader) (*Log, error) {
	r := &reader{stream: newStream(text), path: path, log: &Log{Tool: f.tool, Monotonic: f.monotonic}}
	err := f.read(r)
	if err == nil && len(r.log.Benchmarks) == 0 {
		err = errors.New("it has no measured requests; see what the benchmark printed")
	}
	if err != nil {
		return nil, fmt.Errorf("%s, written by %s: %w", path, f.tool, explain(err))
	}
	slices.SortStableFunc(r.log.Benchmarks, func(a, b Benchmark) int { return cmp.Compare(a.Window.From, b.Window.From) })
	return r.log, nil
}

// A reader fills a Log.
type reader struct {
	stream
	path     string
	log      *Log
	requests int
}

// admit checks a request, and counts it. Its end is moved up to its last token, which rounding may put later.
func (r *reader) admit(request *journal.Request) error {
	r.requests++
	if r.requests > MaxRequests {
		return ErrTooMany
	}
	previous := request.Start
	for _, at := range []*time.Duration{&request.Start, request.FirstToken, request.LastToken} {
		if at == nil {
			continue
		}
		if *at < previous || *at <= 0 {
			return r.errRequest("a start, first token and last token that are not times in that order")
		}
		previous = *at
	}
	if *request.End < request.Start {
		return r.errRequest("an end that is no time after its start")
	}
	request.End = new(max(*request.End, previous))
	for _, count := range []*int{request.InputTokens, request.OutputTokens, request.CachedTokens} {
		if count != nil && (*count < 0 || *count > math.MaxInt32) {
			return r.errRequest("a count of tokens that cannot be one")
		}
	}
	return nil
}

func (r *reader) errRequest(has string) error {
	return fmt.Errorf("request %d has %s; give the file as the tool wrote it, from a run in which the clock was not set", r.requests, has)
}

// add keeps a benchmark that has a measured request, with the window that runs from the first to the end of the last.
func (r *reader) add(name string, requests []journal.Request) {
	window, found := Measured(requests)
	if found {
		r.log.Benchmarks = append(r.log.Benchmarks, Benchmark{Name: name, Requests: requests, Window: window})
	}
}

// Measured is the time from the first measured request to the end of the last.
func Measured(requests []journal.Request) (span journal.Span, found bool) {
	span = journal.Span{From: math.MaxInt64, To: math.MinInt64}
	for _, r := range requests {
		if r.Phase == journal.Measured {
			span.From = min(span.From, r.Start)
			span.To = max(span.To, *cmp.Or(r.End, &r.Start))
			found = true
		}
	}
	return span, found
}

// summaryAt is the first of a tool's other reports that can be read. It does not exist if none can.
func summaryAt(paths ...string) gjson.Result {
	const mostBytes = 64 << 20
	for _, path := range paths {
		text, err := fileio.ReadText(path, mostBytes)
		if err == nil {
			return gjson.ParseBytes(text)
		}
	}
	return gjson.Result{}
}

// seconds gives what cannot be a time as a negative one, which admit refuses.
func seconds(s float64) time.Duration {
	const latest = 4e9 // so that the sum of two fits
	if s < 0 || s > latest {
		return math.MinInt64 / 2
	}
	return time.Duration(math.Round(s * float64(time.Second)))
}

// failed stands for the tool's own text of an error, which may quote a key or a prompt.
const failed = "the log gives an error"
