package page

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/view/report"
)

// This file says what work was done, by one run or by all of a study's.

// Config is the part of config.json that says what was sent, when, and to what.
type Config struct {
	Launch   spec.Launch
	Workload spec.Workload
	Traffic  spec.Traffic
	Quality  struct {
		KeepReplies bool `json:"keep_replies"`
	}
}

// distinct gives each text once, in the order in which they come, and none that is empty.
func distinct(runs []Run, of func(Run) string) (texts paragraph) {
	seen := map[string]bool{"": true}
	for _, r := range runs {
		text := of(r)
		if !seen[text] {
			seen[text] = true
			texts = append(texts, text)
		}
	}
	return texts
}

// either joins what was so in different runs.
func either(texts []string) string {
	const most = 8
	if len(texts) > most {
		texts = append(slices.Clone(texts[:most-1]), fmt.Sprint(len(texts)-most+1, " others"))
	}
	if len(texts) < 2 {
		return strings.Join(texts, "")
	}
	return strings.Join(texts[:len(texts)-1], ", ") + " or " + texts[len(texts)-1]
}

// values words the numbers above 0 that a setting had, or their range if they are many.
func values[N int | float64](runs []Run, of func(Run) N) string {
	const most = 6
	seen := map[N]bool{}
	for _, r := range runs {
		if of(r) > 0 {
			seen[of(r)] = true
		}
	}
	var texts []string
	for _, n := range slices.Sorted(maps.Keys(seen)) {
		texts = append(texts, fmt.Sprint(n))
	}
	if len(texts) > most {
		return texts[0] + " to " + texts[len(texts)-1]
	}
	return either(texts)
}

// phrase fills in a format, unless there is nothing to fill it with.
func phrase(format, text string) string { return when(text != "", fmt.Sprintf(format, text)) }

// model is its name, and what tells its weights from others of that name.
func (r Run) model() string {
	const digits = 12
	s := r.Setup
	kind, digest, _ := strings.Cut(s.Weights, ":")
	identity := phrase("commit %s", fmt.Sprintf("%.*s", digits, s.ModelCommit))
	if identity == "" && kind != "served" {
		identity = phrase("digest %s", fmt.Sprintf("%.*s", digits, strings.TrimPrefix(digest, "sha256:")))
	}
	return s.Model + bracketed(identity)
}

// engine is its name and version, and how it was driven. It is empty for a server that was running.
func (r Run) engine() string {
	s := r.Setup
	if s.Engine == "" || s.Engine == "endpoint" {
		return ""
	}
	how := map[string]string{"batch": "through its batch API", "http": "over HTTP"}[s.Interface]
	return spaced(s.Engine, s.EngineVersion) + bracketed(phrase("%s mode", s.ServingMode), how, phrase("image %s", s.Image))
}

// sayWork says what the runs that sent requests were asked to do.
func (p *paragraph) sayWork(runs ...Run) {
	runs = slices.DeleteFunc(slices.Clone(runs), func(r Run) bool { return r.Requests.Sent == 0 })
	p.say("%s", phrase("The prompts were %s.", either(distinct(runs, Run.data))))
	p.sayTags(runs)
	p.say("%s", phrase("Prompts were limited to %s tokens.", values(runs, func(r Run) int { return r.Config.Workload.MaxInputTokens })))
	limit := func(exact bool) string {
		return values(runs, func(r Run) int {
			if r.Config.Workload.ExactOutput != exact {
				return 0
			}
			return r.replyLimit()
		})
	}
	limits := either(nonEmpty([]string{phrase("exactly %s", limit(true)), phrase("at most %s", limit(false))}))
	partly := slices.ContainsFunc(runs, func(r Run) bool { return r.replyLimit() == 0 })
	p.say("%s", phrase("A reply was asked to have %s tokens"+when(partly, ", in the runs that set one length for all")+".", limits))
	p.say("%s", phrase("Sampling was %s.", either(distinct(runs, Run.sampling))))
	p.say("%s", phrase("The engine's batch size was %s.", values(runs, Run.batchSize)))
	p.say("%s", phrase("The SLO was %s.", either(distinct(runs, Run.objective))))
	input := meanLength(runs, func(c result.Requests) *int { return c.InputTokens })
	output := meanLength(slices.DeleteFunc(runs, func(r Run) bool { return r.Setup.NoOutput }), func(c result.Requests) *int { return c.OutputTokens })
	p.say("%s", phrase("The mean request had %s.", listed(phrase("%s input tokens", input), phrase("%s output tokens", output))))
}

// objective words the run's SLO, or is empty if it has none.
func (r Run) objective() string {
	if r.SLO == nil {
		return ""
	}
	var limits []string
	for _, l := range report.Limits(r.SLO) {
		limits = append(limits, fmt.Sprintf("%g ms %s", l.LimitMS, l.Name))
	}
	return fmt.Sprintf("%s at p%.6g", listed(limits...), 100*r.SLO.Percentile)
}

// sayTags owns up to what was added to the user's prompts, and to repeats that a cache could answer.
func (p *paragraph) sayTags(runs []Run) {
	for _, r := range runs {
		differs := func(other Run) bool { return other.tagging() != r.tagging() }
		if r.tagging() != "" {
			p.say("%s%s.", r.tagging(), when(slices.ContainsFunc(runs, differs), ", in some of the runs"))
		}
	}
}

func (r Run) tagging() string {
	const tag = "was sent behind a line of three common words, to keep it out of the prefix cache"
	switch {
	case r.Setup.Prompts == journal.Repeated:
		return "Prompts were allowed to repeat, so that a prefix cache could serve them"
	case r.Setup.Prompts != journal.Tagged:
		return ""
	case r.Config.Quality.KeepReplies && r.engine() != "" && r.Config.Workload.Layout.Sampling != workload.Random:
		return "A prompt that came again " + tag
	}
	return "Each prompt " + tag
}

// replyLimit is the length that was asked of every reply, or 0 if a file or a draw gave each its own.
func (r Run) replyLimit() int {
	w := r.Config.Workload
	c := r.Requests
	switch {
	case r.Setup.NoOutput || w.OutputTokens != workload.Length{Mean: w.OutputTokens.Mean}:
		return 0
	case w.Order != "" && !w.ExactOutput: // a dataset's own lengths stay within it
	case c.AskedOutputTokens == nil || math.Abs(float64(*c.AskedOutputTokens)-c.InWindow*float64(w.OutputTokens.Mean)) > 1:
		return 0
	}
	return w.OutputTokens.Mean
}

// sampling is empty for a running server that was told nothing of it.
func (r Run) sampling() string {
	set := r.Setup.Sampling
	if len(set) == 0 {
		return when(r.Config.Launch.OwnSampling, "the engine's default")
	}
	temperature, given := set["temperature"]
	if given && temperature == 0 {
		penalty := set["repetition_penalty"]
		return "greedy" + bracketed(when(penalty > 0 && penalty != 1, fmt.Sprint("repetition_penalty ", penalty)))
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(set)) {
		parts = append(parts, fmt.Sprint(name, " ", set[name]))
	}
	return "at " + listed(parts...)
}

// batchSize is 0 if it was left to the engine.
func (r Run) batchSize() int {
	size, given := r.Config.Launch.BatchSize()
	if given {
		return size
	}
	return spec.Experiment{Engine: r.Setup.Engine, Launch: r.Config.Launch}.Slots()
}

// saySoftware gives the versions of what the engine ran on.
func (p *paragraph) saySoftware(runs ...Run) {
	var parts []string
	for _, name := range []string{"Python", "torch", "kernel"} {
		versions := distinct(runs, func(r Run) string { return when(r.engine() != "", r.Setup.Software[strings.ToLower(name)]) })
		parts = append(parts, phrase(name+" %s", either(versions)))
	}
	p.say("%s", phrase("It ran on %s.", listed(parts...)))
	if slices.ContainsFunc(runs, func(r Run) bool { return r.Setup.EngineReused > 0 }) {
		p.say("An engine that had served an earlier run was used again, without being loaded anew.")
	}
}

// data says where the prompts came from, if wattmark sent them.
func (r Run) data() string {
	w := r.Config.Workload
	source := cmp.Or(r.Setup.Dataset, w.InputFile)
	switch {
	case w.Trace:
		return "those of the trace " + source
	case source != "":
		orders := map[string]string{"interleaved": "in the file's order", "grouped": "grouped by source", "shuffled": fmt.Sprint("shuffled with seed ", w.Seed)}
		return "from " + source + bracketed(orders[w.Order])
	case w.InputTokens.Mean > 0:
		return "synthetic text"
	}
	return ""
}

// meanLength is the tokens of a run's mean request, or their range over the runs.
func meanLength(runs []Run, total func(result.Requests) *int) string {
	var means []float64
	for _, r := range runs {
		tokens := total(r.Requests)
		if tokens != nil && r.Requests.InWindow > 0 {
			means = append(means, float64(*tokens)/r.Requests.InWindow)
		}
	}
	if means == nil {
		return ""
	}
	return span(report.Length(new(slices.Min(means))), report.Length(new(slices.Max(means))))
}

func span(least, most string) string { return when(least != most, "from "+least+" to ") + most }

// pace says how the runs' requests were sent. It is empty if that is not known.
func pace(runs ...Run) string {
	var paces []string
	// take words the runs that it is true of, which later kinds then leave alone.
	take := func(holds func(Run) bool, words func([]Run) string) {
		own := slices.DeleteFunc(slices.Clone(runs), func(r Run) bool { return !holds(r) })
		runs = slices.DeleteFunc(slices.Clone(runs), holds)
		if len(own) > 0 {
			paces = append(paces, words(own))
		}
	}
	by := func(format string, of func(spec.Traffic) float64) {
		value := func(r Run) float64 { return of(r.Config.Traffic) }
		take(func(r Run) bool { return value(r) > 0 }, func(own []Run) string { return fmt.Sprintf(format, values(own, value)) })
	}
	take(func(r Run) bool { return r.Config.Workload.Sessions != nil }, func([]Run) string { return "as the turns of conversations" })
	take(func(r Run) bool { return r.Setup.Interface == "batch" }, func([]Run) string { return "batched by the engine" })
	by("replayed from a trace at %s times its speed", func(t spec.Traffic) float64 { return t.Speed })
	by("offered at a mean rate of %s a second", func(t spec.Traffic) float64 { return t.Rate })
	by("with at most %s in flight", func(t spec.Traffic) float64 { return float64(t.Concurrency) })
	return strings.Join(paces, ", or ")
}
