// Package metricspage fetches and parses a page in Prometheus's text format.
package metricspage

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/wattmark/wattmark/internal/fileio"
)

const (
	// Timeout is how long Fetch waits for a whole page.
	Timeout = 3 * time.Second

	maxPageBytes = 32 << 20
	maxLineBytes = 1 << 20
)

// A Sample is one line of a page. A histogram's lines go by their whole names, such as x_sum.
type Sample struct {
	Name   string
	Labels map[string]string
	Value  float64
}

// A StatusError is an answer other than 200.
type StatusError struct{ Code int }

func (e StatusError) Error() string { return fmt.Sprintf("status %d", e.Code) }

// Fetch is Parse for the page at an address. Its errors do not quote the address, which may hold
// a credential.
func Fetch(ctx context.Context, client *http.Client, address string, wanted func(name string) bool) ([]Sample, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	samples, err := get(ctx, client, address, wanted)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("no answer within %s", Timeout)
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return nil, withURL.Err
	}
	return samples, err
}

func get(ctx context.Context, client *http.Client, address string, wanted func(string) bool) ([]Sample, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, StatusError{response.StatusCode}
	}
	return Parse(response.Body, wanted)
}

// Parse returns the samples of the wanted metrics, in the order of their names, and then of the
// page. Values are as the page has them, NaN included.
func Parse(page io.Reader, wanted func(name string) bool) ([]Sample, error) {
	lines, err := wantedLines(page, wanted)
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(lines))
	if bad, ok := errors.AsType[expfmt.ParseError](err); ok {
		err = errors.New(bad.Msg) // its line number counts only the lines kept
	}
	if err != nil {
		return nil, fmt.Errorf("a line is not in Prometheus format: %w", err)
	}
	var samples []Sample
	for _, name := range slices.Sorted(maps.Keys(families)) {
		for _, metric := range families[name].GetMetric() {
			labels := make(map[string]string, len(metric.GetLabel()))
			for _, label := range metric.GetLabel() {
				labels[label.GetName()] = label.GetValue()
			}
			samples = append(samples, Sample{Name: name, Labels: labels, Value: metric.GetUntyped().GetValue()})
		}
	}
	return samples, nil
}

// wantedLines keeps the samples of the wanted metrics. The rest of a page would cost far more to
// parse than to skip.
func wantedLines(page io.Reader, wanted func(string) bool) ([]byte, error) {
	limited := &io.LimitedReader{R: page, N: maxPageBytes + 1}
	lines := bufio.NewScanner(limited)
	lines.Buffer(make([]byte, 32<<10), maxLineBytes)
	var kept []byte
	name, keep := "", false
	for lines.Scan() {
		line := bytes.TrimSpace(fileio.TrimMark(lines.Bytes()))
		end := bytes.IndexAny(line, "{ \t")
		if end <= 0 || line[0] == '#' {
			continue
		}
		if string(line[:end]) != name {
			name = string(line[:end])
			keep = wanted(name)
		}
		if keep {
			kept = append(append(kept, line...), '\n')
		}
	}
	if limited.N == 0 || errors.Is(lines.Err(), bufio.ErrTooLong) {
		return nil, fmt.Errorf("the page is over %d MiB, or has a line over %d MiB", maxPageBytes>>20, maxLineBytes>>20)
	}
	return kept, lines.Err()
}
