package protocol

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/tidwall/gjson"
)

// retrieval is what the APIs that generate nothing have in common.
type retrieval struct{}

// events only serves to fail a stream, which none of them should send.
func (retrieval) events(lines *lineReader) eventReader { return &sseReader{lines: lines} }

func (retrieval) prepare(ctx context.Context, c *Client, hold time.Duration) (Readiness, error) {
	// NVIDIA's NIMs answer here while they load. Other servers lack the route.
	_, err := c.call(ctx, "/v1/health/ready", nil, answerTimeout)
	switch {
	case isUnreachable(err):
		return Readiness{}, err
	case statusOf(err) == http.StatusServiceUnavailable:
		return Readiness{}, fmt.Errorf("%w; wait until it has loaded its model", err)
	}
	return openAI{}.prepare(ctx, c, hold)
}

// readResults accepts a reply whose list holds at least want results, all valid.
func readResults(doc, list gjson.Result, want int, valid func(gjson.Result) bool, r *reader) error {
	if !list.IsArray() {
		return errorIn(doc, doc.Get("error"))
	}
	r.noteModel(doc.Get("model"))
	got := 0
	allValid := true
	list.ForEach(func(_, result gjson.Result) bool {
		got++
		allValid = valid(result)
		return allValid
	})
	switch {
	case !allValid:
		return errNoAnswer
	case got < want:
		return fmt.Errorf("the server sent %d results where %d were due; see its log", got, want)
	}
	doc.ForEach(func(key, value gjson.Result) bool {
		r.readCounts(key.Str, value)
		return true
	})
	input := r.usage.wholeInput()
	if input == 0 {
		input = r.usage.total
	}
	r.usage = usage{prompt: input, cached: r.usage.cached}
	r.answered = true
	r.complete = true
	r.noOutputDue = true
	r.OutputTokens = new(0)
	return nil
}

// read takes embeddings or a ranking in any API's form, for one who did not make the request
// and cannot tell how many results are due.
func (retrieval) read(doc gjson.Result, r *reader) error {
	list := doc
	for _, name := range []string{"data", "embeddings", "embedding", "results", "rankings"} {
		found := doc.Get(name)
		if found.IsObject() { // Cohere's embeddings, by their type
			found = found.Get("@values")
		}
		if found.IsArray() {
			list = found
		}
	}
	return readResults(doc, list, 0, func(gjson.Result) bool { return true }, r)
}
