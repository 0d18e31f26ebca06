package aiperf

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/compat/genaiperf"
)

// This file reads the flags that make several runs of one profile.

// Repeats is how often a profile is run, and at which values.
type Repeats struct {
	// Runs is how often each point is run.
	Runs int
	// These are the least rests, in seconds, between two points and between two rounds of them all.
	PointRest, RoundRest float64

	values map[string][]float64
}

// An axis is a flag that may be given several values, and AIPerf's name for it in a folder's.
type axis struct{ flag, folder string }

func axes() []axis {
	return []axis{
		{"synthetic-input-tokens-mean", "mean"}, {"synthetic-input-tokens-stddev", "stddev"},
		{"output-tokens-mean", "mean"}, {"output-tokens-stddev", "stddev"},
		{"session-turns-mean", "mean"},
		{"concurrency", "concurrency"}, {"benchmark-duration", "duration"}, {"request-rate", "rate"}, {"request-count", "requests"},
		{"num-sessions", "sessions"},
	}
}

// IsStudy reports whether there is more than one run.
func (r Repeats) IsStudy() bool { return r.Runs > 1 || len(r.values) > 0 }

func (r Repeats) swept() []axis {
	return slices.DeleteFunc(axes(), func(a axis) bool { return r.values[a.flag] == nil })
}

// Analysis has a load for each combination of the values.
func (r Repeats) Analysis(c *genaiperf.Command, getenv func(string) string) (*genaiperf.Analysis, error) {
	var flags []string
	for _, a := range r.swept() {
		flags = append(flags, a.flag)
	}
	a, err := c.Crossed(flags, r.values, getenv)
	if err != nil {
		return nil, err
	}
	a.Cycles = r.Runs
	return a, nil
}

func (r *Repeats) readRepeats(g given) error {
	const mostRuns = 1000
	runs, _ := cmp.Or(g["num-profile-runs"], any(1)).(int)
	r.Runs = runs
	if runs < 1 || runs > mostRuns {
		return fmt.Errorf("--num-profile-runs is %d; give from 1 to %d", runs, mostRuns)
	}
	for name, rest := range map[string]*float64{"parameter-sweep-cooldown-seconds": &r.PointRest, "profile-run-cooldown-seconds": &r.RoundRest} {
		*rest, _ = g[name].(float64)
		inRange := *rest >= 0 && *rest <= spec.LongestWait
		if !inRange {
			return fmt.Errorf("--%s is %g; give from 0 to %d", name, *rest, spec.LongestWait)
		}
	}
	for _, entry := range g.list(eachFlag) {
		if err := r.readValues(g, entry); err != nil {
			return err
		}
	}
	return r.chooseSeed(g)
}

// readValues leaves the first value among the flags, so that other rules see the flag as given.
func (r *Repeats) readValues(g given, entry string) error {
	flag, list, _ := strings.Cut(entry, "=")
	if !slices.ContainsFunc(axes(), func(a axis) bool { return a.flag == flag }) {
		return fmt.Errorf("--%.40s takes one value; to try several, write a study", flag)
	}
	if g.has(flag) {
		return fmt.Errorf("--%s is given twice; give all its values at once, with commas between", flag)
	}
	var values []float64
	for item := range strings.SplitSeq(list, ",") {
		item = strings.TrimSpace(item)
		value, err := strconv.ParseFloat(item, 64)
		isThousands := len(item) > 1 && item[0] == '0' && item[1] != '.'
		if err != nil || isThousands {
			return fmt.Errorf("--%s has %.20q among its values; give plain numbers with commas between, such as 1,8,1000", flag, item)
		}
		if !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	if r.values == nil {
		r.values = map[string][]float64{}
	}
	r.values[flag] = values
	g[flag] = values[0]
	return nil
}

// chooseSeed gives repeats the same lengths and arrivals, as AIPerf does. Their prompts still
// begin differently, so that no cache answers them.
func (r *Repeats) chooseSeed(g given) error {
	const aiperfsSeed = 42
	varies := g.on("vary-seed-per-trial")
	switch {
	case varies && g.has("random-seed"):
		return refusal("--vary-seed-per-trial beside --random-seed", "drop one")
	case varies && g.on("parameter-sweep-same-seed"):
		return errors.New("--vary-seed-per-trial gives each run its own seed, and --parameter-sweep-same-seed gives all one; keep one")
	case varies, g.has("random-seed"):
	case g.on("parameter-sweep-same-seed"), r.Runs > 1 && !g.on("no-set-consistent-seed"):
		g["random-seed"] = aiperfsSeed
	}
	return nil
}
