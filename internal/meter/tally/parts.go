package tally

import (
	"maps"
	"slices"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
)

// byModel gives each model's part of a run that has several.
func (t *tally) byModel() (models []result.ModelPart) {
	parts := t.partsBy(func(r journal.Request) string { return r.Model }, t.passingTraffic())
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		models = append(models, result.ModelPart{Model: name, Part: parts[name]})
	}
	return models
}

// byReplica gives each server's part of a run on several.
func (t *tally) byReplica() (replicas []result.ReplicaPart) {
	parts := t.partsBy(func(r journal.Request) string { return r.Replica }, false)
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		replicas = append(replicas, result.ReplicaPart{Replica: name, Part: parts[name]})
	}
	return replicas
}

// partsBy groups the requests by a name. There are no parts if the first has none, unless evenUnnamed.
func (t *tally) partsBy(nameOf func(journal.Request) string, evenUnnamed bool) map[string]result.Part {
	const mostParts = 64 // each takes its own passes over the requests
	type sums struct {
		sent, ok      int
		input, output total
	}
	groups := map[string]*sums{}
	for _, r := range t.log.Requests.All() {
		name := nameOf(r)
		if name == "" && len(groups) == 0 && !evenUnnamed || len(groups) > mostParts {
			return nil
		}
		if groups[name] == nil {
			groups[name] = &sums{}
		}
		g := groups[name]
		if !result.Continues(t.log, r) {
			g.sent++
			if r.OK() {
				g.ok++
			}
		}
		if r.OK() {
			g.input.add(r.InputTokens, t.portion(r))
			g.output.add(r.OutputTokens, t.portion(r))
		}
	}
	parts := map[string]result.Part{}
	for name, g := range groups {
		parts[name] = result.Part{
			Sent: g.sent, OK: g.ok, Failed: g.sent - g.ok, InputTokens: g.input.counted(), OutputTokens: g.output.counted(),
			LatencyMS: t.latencies(g.sent, func(r journal.Request) bool { return nameOf(r) == name }),
		}
	}
	return parts
}
