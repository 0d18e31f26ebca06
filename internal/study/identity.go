package study

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/hf/model"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/study/changed"
)

// This file keeps a study to one set of weights, one build of each engine and one file of
// prompts under each name.

// An identity is something that must not change between two runs, unless their experiments
// differ in a setting that chooses it.
type identity struct {
	chosenBy *regexp.Regexp
	change   func(earlier, later journal.Setup) string
}

var identities = []identity{
	{regexp.MustCompile(`(?i)(model|models|revision|url)$`), changed.Weights},
	{regexp.MustCompile(`^$`), changed.ExtraWeights}, // no setting chooses what a path holds
	{regexp.MustCompile(`url$|endpoint.type$|header|extra.inputs`), changed.Replies},
	{regexp.MustCompile(`^serving_mode$|^images\.|^runners\.|url$`), changed.Engine},
	{regexp.MustCompile(`dataset\.source$|input.file$`), changed.Prompts},
}

// choiceOf is the same for experiments that should agree on the identity.
func (id identity) choiceOf(e aggregate.Experiment) string {
	chosen := map[string]any{}
	for key, value := range e.Varies {
		if id.chosenBy.MatchString(key) {
			chosen[key] = value
		}
	}
	return id.chosenBy.String() + e.Engine + spec.Text(chosen)
}

// A history holds what the complete runs were of, by choiceOf. Like runs are in it once.
type history map[string][]precedent

type precedent struct {
	run   int
	setup journal.Setup
}

func (h history) add(run int, e aggregate.Experiment, setup journal.Setup) {
	kept := journal.Setup{
		Model: setup.Model, Weights: setup.Weights, ModelCommit: setup.ModelCommit, ExtraWeights: setup.ExtraWeights, RepliedModels: setup.RepliedModels,
		EngineVersion: setup.EngineVersion, Image: setup.Image, ImageDigest: setup.ImageDigest, Dataset: setup.Dataset, Answers: setup.Answers,
	}
	for _, id := range identities {
		choice := id.choiceOf(e)
		if !slices.ContainsFunc(h[choice], func(p precedent) bool { return reflect.DeepEqual(p.setup, kept) }) {
			h[choice] = append(h[choice], precedent{run, kept})
		}
	}
}

// change says how a run of e differs from those before, though no setting does, or is "".
func (h history) change(e aggregate.Experiment, setup journal.Setup) string {
	for _, id := range identities {
		for _, earlier := range h[id.choiceOf(e)] {
			change := id.change(earlier.setup, setup)
			if change != "" {
				return fmt.Sprintf("since run %d, %s", earlier.run, change)
			}
		}
	}
	return ""
}

// history also says what first changed among the runs, as it may on a cluster, or "".
func (r runSet) history() (h history, firstChange string) {
	experiments := map[string]aggregate.Experiment{}
	for _, e := range r.Experiments {
		experiments[e.ID] = e
	}
	h = history{}
	for i, res := range r.results {
		if res == nil || res.Status != journal.Complete {
			continue
		}
		e := experiments[r.Runs[i].Experiment]
		change := h.change(e, res.Setup.Setup)
		if firstChange == "" && change != "" {
			firstChange = fmt.Sprintf("By run %d, %s", i+1, change)
		}
		h.add(i+1, e, res.Setup.Setup)
	}
	return h, firstChange
}

// admit refuses a run of a cell that would not be of the same things as the complete ones.
func (s *Series) admit(cell int, setup journal.Setup) error {
	change := s.history.change(s.plan.experiments[cell], setup)
	if change == "" {
		return nil
	}
	return fmt.Errorf("%s, so the runs cannot be pooled or ranked together. Put that back to go on, or start a new study", change)
}

// measuredTheCache finds a stored run whose prompts nothing kept out of the server's cache, to its gain.
func measuredTheCache(run *result.Result) bool {
	const negligible = 0.05
	if run == nil || run.Status != journal.Complete || run.Setup.Prompts != "" {
		return false
	}
	share, counted := CachedShare(run)
	return counted && share > negligible
}

// CachedShare is the part of some runs' input that came from the server's cache. It is counted only
// if the server reported that for each of them.
func CachedShare(runs ...*result.Result) (share float64, counted bool) {
	var cached, input int
	for _, r := range runs {
		if r.Requests.CachedTokens == nil || r.Requests.InputTokens == nil {
			return 0, false
		}
		cached += *r.Requests.CachedTokens
		input += *r.Requests.InputTokens
	}
	if input == 0 {
		return 0, false
	}
	return float64(cached) / float64(input), true
}

// recall reads what the complete runs were of. It finds a replaced local model before an
// engine is started, a job sent out, or a complete study passed off as being of it.
func (s *Series) recall() error {
	s.history, _ = s.runs.history()
	s.keepEarlierSampling()
	cached := slices.IndexFunc(s.runs.results, measuredTheCache)
	unfinished := slices.ContainsFunc(s.runs.results, func(run *result.Result) bool { return run == nil || run.Status != journal.Complete })
	if cached >= 0 && unfinished {
		return notice.BadInput{Err: fmt.Errorf("the study in %s cannot be resumed: a cache answered much of run %d's prompts, which repeated, "+
			"and would not answer those of new runs. Start a new study", s.runs.Dir, cached+1)}
	}
	if len(s.history) == 0 || s.plan.Cluster != nil && s.plan.Cluster.Kubernetes != nil { // a pod's files are not this host's
		return nil
	}
	digests := map[string]string{}
	named := model.Digests{}
	for cell := range s.plan.Cells {
		cfg, err := s.plan.Resolve(cell, s.options)
		if err != nil || cfg.Engine == engine.Endpoint {
			continue
		}
		if _, known := digests[cfg.Model]; !known {
			digests[cfg.Model] = model.Digest(cfg.Model)
		}
		named.AddNamedIn(cfg.Launch.Params)
		err = s.admit(cell, journal.Setup{Weights: digests[cfg.Model], ExtraWeights: named})
		if err != nil {
			return notice.BadInput{Err: fmt.Errorf("the study in %s cannot be resumed: %w", s.runs.Dir, err)}
		}
	}
	return nil
}

// poolsOf parts one experiment's runs into those that may be averaged.
func poolsOf(runs []*result.Result) (pools [][]*result.Result) {
	for _, onHardware := range groupBy(runs, Hardware) {
		var alike [][]*result.Result
		var histories []history
		for _, run := range onHardware {
			at := slices.IndexFunc(histories, func(h history) bool { return h.change(aggregate.Experiment{}, run.Setup.Setup) == "" })
			if at < 0 {
				at = len(alike)
				alike = append(alike, nil)
				histories = append(histories, history{})
			}
			alike[at] = append(alike[at], run)
			histories[at].add(0, aggregate.Experiment{}, run.Setup.Setup)
		}
		pools = append(pools, alike...)
	}
	return pools
}

// whatSetsApart names what a pool's runs were of, where another pool's were not.
func whatSetsApart(pool []*result.Result, pools [][]*result.Result) (text string) {
	ours := pool[len(pool)-1].Setup.Setup
	differsBy := func(change func(earlier, later journal.Setup) string) bool {
		return slices.ContainsFunc(slices.Concat(pools...), func(other *result.Result) bool { return change(ours, other.Setup.Setup) != "" })
	}
	if differsBy(changed.Weights) {
		text += ", weights " + ours.Weights
	}
	if differsBy(changed.ExtraWeights) {
		text += ", extra weights " + strings.Join(slices.Sorted(maps.Values(ours.ExtraWeights)), " ")
	}
	if differsBy(changed.Replies) {
		text += ", answered by " + strings.Join(slices.Sorted(maps.Values(ours.RepliedModels)), ", ")
	}
	if differsBy(changed.Engine) {
		text += ", engine " + strings.TrimSpace(ours.EngineVersion+" "+ours.ImageDigest)
	}
	if differsBy(changed.Prompts) {
		text += ", prompts " + strings.TrimSpace(ours.Dataset+" "+ours.Answers)
	}
	return text
}
