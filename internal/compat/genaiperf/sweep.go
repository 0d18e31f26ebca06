package genaiperf

import (
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// A parameter is something that analyze can sweep.
type parameter struct {
	key         string // in the config file and in a folder's name
	sweepType   string
	flag        string // that holds one point's value
	start, stop int    // by default
	doubles     bool   // a range without a step
}

func parameters() []parameter {
	return []parameter{
		{"concurrency", "concurrency", "concurrency", 1, 1024, true},
		{"request_rate", "request_rate", "request-rate", 16, 8192, true},
		{"runtime_batch_size", "batch_size", "batch-size-text", 1, 128, true},
		{"input_sequence_length", "input_sequence_length", "synthetic-input-tokens-mean", 100, 1000, true},
		{"num_dataset_entries", "num_dataset_entries", "num-dataset-entries", 100, 1000, false},
	}
}

func (in Invocation) swept() (swept []parameter) {
	types := in.list("sweep-type")
	if types == nil && in.Subcommand == "analyze" {
		types = []string{"concurrency"}
	}
	for _, name := range types {
		for _, p := range parameters() {
			if name == p.sweepType {
				swept = append(swept, p)
			}
		}
	}
	return swept
}

const maxSweepValues = 10_000

// values expands a config file's range, or takes its list.
func (p parameter) values(written any) (values []string, err error) {
	list, ok := written.([]any)
	if ok && len(list) > 0 && len(list) <= maxSweepValues {
		for _, item := range list {
			n, _ := item.(int)
			rate, _ := item.(float64)
			switch {
			case n >= 1:
				values = append(values, strconv.Itoa(n))
			case p.key != "request_rate":
				return nil, errors.New("must list whole numbers from 1")
			case rate > 0 && observed(rate):
				values = append(values, plain(rate))
			default:
				return nil, errors.New("must list numbers above 0")
			}
		}
		return values, nil
	}
	start, stop, step, err := p.bounds(written)
	switch {
	case err != nil:
		return nil, err
	case step == 0 && p.doubles: // both ends fall to a power of two
		for power := bits.Len(uint(start)); power <= bits.Len(uint(stop)); power++ {
			values = append(values, strconv.Itoa(1<<(power-1)))
		}
		return values, nil
	}
	step = max(step, 1)
	steps := (stop - start) / step
	if steps >= maxSweepValues {
		return nil, fmt.Errorf("has over %d values; give a larger step", maxSweepValues)
	}
	for i := range steps + 1 {
		values = append(values, strconv.Itoa(start+i*step))
	}
	return values, nil
}

func (p parameter) bounds(written any) (start, stop, step int, err error) {
	given, ok := written.(map[string]any)
	if !ok && written != nil {
		return 0, 0, 0, errors.New("must be a range, such as {start: 1, stop: 8}, or a list")
	}
	bounds := map[string]int{"start": p.start, "stop": p.stop, "step": 0}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, known := bounds[name]; !known {
			return 0, 0, 0, fmt.Errorf("has no key %.40q; use start, stop and step", name)
		}
		bounds[name], _ = given[name].(int)
		if bounds[name] < 1 {
			return 0, 0, 0, fmt.Errorf("needs a whole number from 1 as its %s", name)
		}
	}
	start = bounds["start"]
	stop = bounds["stop"]
	step = bounds["step"]
	if start > stop {
		err = fmt.Errorf("starts at %d, past its stop of %d; give a start that is no larger", start, stop)
	}
	return start, stop, step, err
}

// sweepParameters is the whole sweep, as input_config shows it. GenAI-Perf shows its
// default there even when nothing is swept.
func (in Invocation) sweepParameters() (shown object) {
	swept := in.swept()
	lists := in.list("sweep-list")
	if len(swept) <= 1 {
		lists = []string{strings.Join(lists, ",")}
	}
	if swept == nil {
		swept = parameters()[:1]
	}
	for i, p := range swept {
		var value any = object{{"min", p.start}, {"max", p.stop}}
		ends := integers(in.text("sweep-range"), ":")
		switch {
		case i < len(lists) && lists[i] != "":
			value = numbers(lists[i])
		case len(ends) == 2:
			value = object{{"min", ends[0]}, {"max", ends[1]}}
		case len(ends) == 3:
			values, _ := p.values(map[string]any{"start": ends[0], "stop": ends[1], "step": ends[2]}) // none, if they are too many to show
			value = integers(strings.Join(values, ","), ",")
		}
		shown = append(shown, member{p.key, value})
	}
	return shown
}

// numbers reads a list, each as an int if it is whole. What is no number is 0.
func numbers(list string) (values []any) {
	for item := range strings.SplitSeq(list, ",") {
		n, _ := strconv.ParseFloat(strings.TrimSpace(item), 64)
		whole, err := strconv.Atoi(plain(n))
		if err == nil || !observed(n) {
			values = append(values, whole)
		} else {
			values = append(values, n)
		}
	}
	return values
}

func integers(text, separator string) (values []int) {
	for item := range strings.SplitSeq(text, separator) {
		if n, err := strconv.Atoi(strings.TrimSpace(item)); err == nil {
			values = append(values, n)
		}
	}
	return values
}

// roundedSpan says what a --sweep-range became, if its values do not begin and end where it does.
func roundedSpan(span string, values []string) string {
	ends := integers(span, ":")
	if len(ends) != 2 || values[0] == strconv.Itoa(ends[0]) && values[len(values)-1] == strconv.Itoa(ends[1]) {
		return ""
	}
	return fmt.Sprintf("--sweep-range %d:%d runs %s: as in GenAI-Perf, both ends fall to a power of two. For other values, give MIN:MAX:STEP or a --sweep-list.",
		ends[0], ends[1], strings.Join(values, ", "))
}

// sweepOf gives the parameter that a --sweep-type stands for, and its values from a
// --sweep-list, else a --sweep-range, else by default.
func sweepOf(sweepType, span, list string) (swept parameter, values []string, err error) {
	var known []string
	for _, p := range parameters() {
		known = append(known, p.sweepType)
		if p.sweepType != sweepType {
			continue
		}
		var written any
		ends := integers(span, ":")
		if list != "" {
			var items []any
			for _, n := range numbers(list) {
				if !slices.Contains(items, n) && len(items) <= maxSweepValues {
					items = append(items, n)
				}
			}
			written = items
		} else if span != "" {
			if len(ends) != strings.Count(span, ":")+1 || len(ends) < 2 || len(ends) > 3 {
				return p, nil, errors.New("--sweep-range must be MIN:MAX or MIN:MAX:STEP, in whole numbers; a fractional rate goes in a --sweep-list")
			}
			bounds := map[string]any{}
			for i, end := range ends {
				bounds[[]string{"start", "stop", "step"}[i]] = end
			}
			written = bounds
		}
		values, err = p.values(written)
		if err != nil {
			err = fmt.Errorf("the sweep of %s %w", sweepType, err)
		}
		return p, values, err
	}
	return parameter{}, nil, fmt.Errorf("--sweep-type %q is unknown; use %s", sweepType, strings.Join(known, ", "))
}
