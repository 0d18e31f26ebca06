package compare

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/study"
)

// differences lists what the two sides' runs do not have in common.
func differences(a, b []*result.Result) []aggregate.Difference {
	found := []aggregate.Difference{}
	if len(a) == 0 || len(b) == 0 {
		return found
	}
	before := valuesByKey(a)
	after := valuesByKey(b)
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		if !slices.Equal(before[key], after[key]) {
			found = append(found, aggregate.Difference{Key: key, A: append([]string{}, before[key]...), B: append([]string{}, after[key]...)})
		}
	}
	return found
}

// valuesByKey gives the values that each key has in some runs, in order.
func valuesByKey(runs []*result.Result) map[string][]string {
	values := map[string][]string{}
	for _, r := range runs {
		for key, v := range facts(r) {
			text := spec.Text(v)
			if r.Setup.Runner != "" && r.Setup.URL != "" { // each run draws its engine's port
				text = strings.ReplaceAll(text, r.Setup.URL, "ENGINE")
			}
			if v == nil || text == "" {
				continue
			}
			at, seen := slices.BinarySearch(values[key], text)
			if !seen {
				values[key] = slices.Insert(values[key], at, text)
			}
		}
	}
	return values
}

// facts is a run's setup and settings, both of which were stored without secrets.
func facts(r *result.Result) map[string]any {
	var setup map[string]any
	encoded, _ := json.Marshal(r.Setup.Setup) // it holds only text and numbers
	_ = json.Unmarshal(encoded, &setup)
	delete(setup, "prompt_salt") // each run draws its own, and does the same work
	replied, _ := setup["replied_models"].(map[string]any)
	maps.DeleteFunc(replied, func(asked string, named any) bool { return named == asked }) // an echo adds nothing to the model
	if len(replied) == 0 {
		delete(setup, "replied_models")
	}
	var drivers, sensors []string
	for _, h := range r.Setup.Hardware {
		if h.Driver != nil {
			drivers = append(drivers, *h.Driver)
		}
	}
	for _, d := range r.Energy.Devices {
		sensors = append(sensors, d.Sensor+" "+string(d.Method))
	}
	for key, words := range map[string][]string{"hardware": {study.Hardware(r)}, "driver": drivers, "sensor": sensors} {
		slices.Sort(words)
		text := strings.Join(slices.Compact(words), ", ")
		if text != "" {
			setup[key] = text
		}
	}
	var settings map[string]any
	_ = store.ReadConfig(r.Dir, &settings) // a warning says if they are missing
	// These say only where and how the result is stored, or are in the setup already.
	for _, key := range []string{"format", "name", "results_dir", "command", "engine", "model", "serving_mode"} {
		delete(settings, key)
	}
	return spec.Document{"setup": setup, "config": settings, "method_version": r.MethodVersion}.Flat()
}
