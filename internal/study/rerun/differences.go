package rerun

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/study/changed"
)

// This file says how a run differs from the one that it repeats. What either does not know is no difference.

// Differences holds a run of the experiment with that id against the folder's. cfg has no secrets.
func (f *Folder) Differences(id string, cfg spec.Experiment, now result.Setup) (found notice.List) {
	was := f.originals[id]
	if was == nil {
		return nil
	}
	add := func(code notice.Code, changes ...string) {
		changes = slices.DeleteFunc(changes, func(change string) bool { return change == "" })
		if len(changes) > 0 {
			found.Add(code, "Unlike the original: %s.", strings.Join(changes, "; "))
		}
	}
	a := was.setup.Setup
	b := now.Setup
	add(runcode.RerunWeights, changed.Weights(a, b), changed.ExtraWeights(a, b), changed.Replies(a, b))
	add(runcode.RerunPrompts, changed.Prompts(a, b))
	add(runcode.RerunSoftware, append(softwareChanges(was.setup, now), changed.Engine(a, b))...)
	if was.isComplete() && now.Hardware != nil {
		add(runcode.RerunHardware, change("the hardware", hardware(was.setup), hardware(now)))
	}
	if was.isComplete() && cfg.Format != "" { // a run that failed may have stopped before all was chosen
		add(runcode.RerunSettings, append(settingChanges(was.config, cfg), change("sampling", sampling(was.setup), sampling(now)))...)
	}
	return found
}

func change(what, before, after string) string {
	if before == "" || after == "" || before == after {
		return ""
	}
	return fmt.Sprintf("%s was %.200s and is now %.200s", what, before, after)
}

func softwareChanges(was, now result.Setup) []string {
	changes := []string{change("wattmark", was.Wattmark, now.Wattmark), change("the driver", driver(was), driver(now))}
	for _, name := range slices.Sorted(maps.Keys(now.Software)) {
		changes = append(changes, change(name, was.Software[name], now.Software[name]))
	}
	return changes
}

// sampling may differ though no setting does, where a default has changed.
func sampling(s result.Setup) string {
	if len(s.Sampling) == 0 {
		return "the engine's own"
	}
	return spec.Text(s.Sampling)
}

func driver(s result.Setup) string {
	for _, device := range s.Hardware {
		if device.Driver != nil {
			return *device.Driver
		}
	}
	return ""
}

// hardware goes by the kinds of device, and not by which ones they are.
func hardware(s result.Setup) string {
	counts := map[string]int{}
	for _, device := range s.Hardware {
		name := device.Name
		if device.PowerLimitW != nil {
			name += fmt.Sprintf(" at %g W", *device.PowerLimitW)
		}
		counts[name]++
	}
	var kinds []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		kinds = append(kinds, fmt.Sprint(counts[name], " × ", name))
	}
	return cmp.Or(strings.Join(kinds, ", "), "not measured")
}

var (
	// ofTheDay matches the fields of config.json that say where a run was, and not what it did.
	ofTheDay = regexp.MustCompile(`^(results_dir|name|defaults|launch\.(no_lock|skip_preflight|inside_image|docker_gpus)|` +
		`measurement\.(default_metrics_url|sysfs|rates|visible_devices)|limits\.wall_clock_timeout_seconds)(\.|$)`)
	// ofAStartedEngine matches those that follow from its port and its replies.
	ofAStartedEngine = regexp.MustCompile(`^(endpoint\.url|measurement\.server_metrics_urls)`)
	// ofAFile matches those whose content has a digest, so that its folder does not matter.
	ofAFile = regexp.MustCompile(`^(model|workload\.(input_file|tokenizer))$`)
)

func settingChanges(stored json.RawMessage, cfg spec.Experiment) (changes []string) {
	encoded, _ := json.Marshal(cfg) // it is stored as JSON too
	was := flatten("", gjson.ParseBytes(stored), map[string]string{})
	now := flatten("", gjson.ParseBytes(encoded), map[string]string{})
	fields := slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(now))
	slices.Sort(fields)
	for _, field := range slices.Compact(fields) {
		switch {
		case ofTheDay.MatchString(field):
		case cfg.Engine != engine.Endpoint && ofAStartedEngine.MatchString(field):
		case ofAFile.MatchString(field) && filepath.IsAbs(now[field]) && path.Base(was[field]) == filepath.Base(now[field]):
		default:
			changes = append(changes, change(field, cmp.Or(was[field], "not set"), cmp.Or(now[field], "not set")))
		}
	}
	return changes
}

// flatten adds each value that is not zero, under its dotted path.
func flatten(prefix string, value gjson.Result, into map[string]string) map[string]string {
	for name, inner := range value.Map() {
		switch {
		case inner.IsObject():
			flatten(prefix+name+".", inner, into)
		case inner.IsArray() && len(inner.Array()) > 0:
			into[prefix+name] = spec.Text(inner.Value())
		case inner.Type == gjson.String && gjson.Valid(inner.Str): // "3" is not 3
			into[prefix+name] = inner.Raw
		case !inner.IsArray() && !isZero(inner):
			into[prefix+name] = inner.String()
		}
	}
	return into
}
