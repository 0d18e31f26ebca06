package spec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// This file matches the load to an engine's slots: the requests that it works on at once.

// Slots is how many the engine is told to have, or 0.
func (e Experiment) Slots() int { return engine.Lookup(e.Engine).Slots(e.Launch.Params) }

// offlineConcurrency fills the slots, unless the file says otherwise. It then counts as
// given, so that the experiment is the same as one that spells it out.
func (r *resolver) offlineConcurrency() int {
	const path = "offline.concurrency"
	slots := r.Slots()
	if slots > 0 && !r.has(path) {
		r.given[path] = Setting{Value: float64(min(slots, maxConcurrency))}
		r.derived = path
	}
	return r.count(path)
}

// Unreached has a note if count requests or conversations, which setting gives, cannot fill
// the concurrency. A count of 0 is no limit.
func (t Traffic) Unreached(count int, setting string) notice.List {
	if count == 0 || count >= t.Concurrency {
		return nil
	}
	message := fmt.Sprintf("A concurrency of %d is never reached, with only %d to send. Raise %s to %d or more.", t.Concurrency, count, setting, 2*t.Concurrency)
	return notice.List{{Code: runcode.ConcurrencyUnreached, Message: message}}
}

// A peakLoad is the most requests that an experiment has in flight, and the key that sets it.
type peakLoad struct {
	inFlight int
	key      string
	batch    bool // the engine's batch API gets them all at once
}

func (e Experiment) peakLoad() peakLoad {
	t := e.Traffic
	switch {
	case e.ServingMode == Server && t.Rate > 0:
		return peakLoad{inFlight: cmp.Or(t.Cap, math.MaxInt), key: "server.traffic.concurrency_cap"}
	case e.ServingMode == Server:
		return peakLoad{inFlight: t.Concurrency, key: "server.traffic.concurrency"}
	case engine.Lookup(e.Engine).HasWorker():
		return peakLoad{inFlight: t.Requests, key: "task.dataset.n_prompts", batch: true}
	case t.Requests < t.Concurrency:
		return peakLoad{inFlight: t.Requests, key: "task.dataset.n_prompts"}
	default:
		return peakLoad{inFlight: t.Concurrency, key: "offline.concurrency"}
	}
}

// slotLoads has a study's highest load, by the key that sets the slots and by its value.
type slotLoads map[string]map[int]peakLoad

func (all slotLoads) add(e Experiment) {
	key := e.Engine + ".engine_params." + engine.Lookup(e.Engine).SlotsParam
	slots := e.Slots()
	size, given := e.Launch.BatchSize()
	if given && e.ServingMode == Offline {
		key = e.Engine + ".llem_execution.batch_size"
		slots = size
	}
	if slots == 0 {
		return
	}
	if Text(e.origin.given[batchSize].Value) == Text(slots) {
		key = batchSize + " of " + e.Engine
	}
	if all[key] == nil {
		all[key] = map[int]peakLoad{}
	}
	l := e.peakLoad()
	if l.inFlight > all[key][slots].inFlight {
		all[key][slots] = l
	}
}

// check refuses a sweep whose most slots get no more requests than its next most can take,
// as it would seem to show that they gain nothing. A batch does the work that it is given
// at any size, and LLenergyMeasure's files have such sweeps, so that only earns a note.
func (all slotLoads) check(s *Study) error {
	for _, key := range slices.Sorted(maps.Keys(all)) {
		swept := slices.Sorted(maps.Keys(all[key]))
		most := swept[len(swept)-1]
		l := all[key][most]
		if len(swept) < 2 || l.inFlight > swept[len(swept)-2] {
			if strings.HasPrefix(key, batchSize) && l.inFlight < most {
				s.Notes.Add(runcode.SlotsUnfilled, "%s is %d, but %s lets no batch have over %d requests; raise that, or the results will name a batch that never ran.",
					key, most, l.key, l.inFlight)
			}
			continue
		}
		message := fmt.Sprintf("%s is swept up to %d, but %s keeps the requests in flight to %d; raise that to %[2]d, or drop the values that it cannot fill",
			key, most, l.key, l.inFlight)
		if !l.batch {
			return errors.New(message)
		}
		s.Notes.Merge(notice.Notice{Code: runcode.SlotsUnfilled, Message: message + "."})
	}
	return nil
}
