package genaiperf

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/compat/yamlfile"
)

// This file reads GenAI-Perf's config file.

const (
	stimulusKey = "perf_analyzer.stimulus"
	amountKey   = "perf_analyzer.measurement.num"
)

// A configReader gathers a command from the keys of one file.
type configReader struct {
	command *Command
	// places has those of the keys so far, by their flags where they have one.
	places map[string]string
	// The stimulus, with its flag, and the run's length wait for the keys that say how to take them.
	stimulus, amount spec.Setting
	stimulusFlag     string
	// timed is the place of a mode that makes the amount milliseconds, or "".
	timed                  string
	sweepTypes, sweepLists []string
}

// ReadConfig reads a config file. No error quotes a value of the file's.
func ReadConfig(path string) (*Command, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s does not exist; give -f a GenAI-Perf config file", path)
	}
	keys := fileKeys()
	known := convert(keys, func(s setting) string { return s.key })
	r := configReader{command: NewCommand("config"), places: map[string]string{}}
	r.command.file = path
	err := yamlfile.ReadKeys(path, known, func(key string, value any, place string) error {
		written := spec.Setting{Value: value, Place: place, Name: key}
		if err := r.take(keys[slices.Index(known, key)], written); err != nil {
			return written.Errorf("%s %w", key, err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(r.places) == 0 {
		return nil, fmt.Errorf("%s has no settings; the least that it needs is model_names: NAME", path)
	}
	if err := r.takeLength(); err != nil {
		return nil, err
	}
	r.takeLoad()
	return r.command, nil
}

// fileKeys is the settings that a file may hold, with their other spellings.
func fileKeys() []setting {
	var keys []setting
	for _, s := range settings() {
		if s.kind != derived {
			keys = append(keys, s)
		}
		if s.key == "model_names" || s.key == "endpoint.server_metrics_urls" {
			keys = append(keys, setting{strings.TrimSuffix(s.key, "s"), s.flag, s.kind, s.preset})
		}
	}
	for _, p := range parameters() {
		keys = append(keys, setting{key: "analyze." + p.key, kind: special})
	}
	return append(keys, setting{"perf_analyzer.measurement_interval", "measurement-interval", whole, ""})
}

// fileKeysBySetting has the file's key for each of our settings that it can give.
func fileKeysBySetting() map[string]string {
	byFlag := map[string]string{}
	for _, s := range fileKeys() {
		byFlag[s.flag] = cmp.Or(byFlag[s.flag], s.key)
	}
	for _, load := range []string{"concurrency", "request_rate", "session_concurrency", "fixed_schedule"} {
		byFlag[strings.ReplaceAll(load, "_", "-")] = stimulusKey + "." + load
	}
	keys := map[string]string{}
	for _, f := range spec.Profile.Flags() {
		keys[f.Key] = byFlag[f.Name]
	}
	return keys
}

func (r *configReader) take(s setting, written spec.Setting) (err error) {
	parameter, isSweep := strings.CutPrefix(s.key, "analyze.")
	v := written.Value
	if !isSweep && (v == nil || v == "") {
		return nil
	}
	id := cmp.Or(s.flag, s.key)
	if earlier, twice := r.places[id]; twice {
		return fmt.Errorf("is already given at %s; keep one", earlier)
	}
	r.places[id] = written.Place
	switch {
	case isSweep:
		return r.takeSweep(parameter, written)
	case s.key == stimulusKey:
		return r.takeStimulus(written)
	case s.key == "perf_analyzer.measurement.mode":
		return r.takeMode(written)
	case s.key == amountKey:
		r.amount = written
		r.amount.Value, err = whole.read(v)
		return err
	}
	written.Value, err = s.read(v)
	if err == nil && s.flag != "" && len(items(written.Value)) > 0 {
		r.command.give(s.flag, written)
	}
	return err
}

// read gives nil for GenAI-Perf's default. Its template spells out every default, and many
// would be refused as settings that do not apply to the run.
func (s setting) read(v any) (any, error) {
	switch s.key {
	case "input.extra":
		return extraInputs(v)
	case "input.goodput":
		return goodputLimits(v)
	case "input.header":
		return headers(v)
	}
	value, err := s.kind.read(v)
	// The default URL is only kserve's, and the default seed is not promised to be ours.
	always := s.flag == "url" || s.flag == "random-seed"
	switch {
	case err != nil:
		return nil, err
	case !always && slices.Equal(items(value), items(s.preset)):
		return nil, nil
	case s.key == "perf_analyzer.path":
		return nil, errors.New("cannot be honoured, as wattmark sends the requests itself; remove it")
	case s.key == "process.input_path":
		return nil, errors.New("cannot be honoured, as wattmark merges no exports; remove it, and show several results with: wattmark report DIR…")
	case s.key == "endpoint.grpc_method":
		return nil, errors.New("cannot be honoured, as dynamic_grpc is not supported; remove it, and use type: kserve for Triton over gRPC")
	case s.key == "endpoint.type" && slices.Contains([]any{"template", "dynamic_grpc", "tensorrtllm_engine"}, value):
		return nil, fmt.Errorf("%s is not supported; use kserve for Triton over gRPC, or an HTTP type such as chat with input.extra", value)
	}
	return value, nil
}

func (r *configReader) takeSweep(key string, written spec.Setting) error {
	all := parameters()
	p := all[slices.IndexFunc(all, func(p parameter) bool { return p.key == key })]
	values, err := p.values(written.Value)
	r.sweepTypes = append(r.sweepTypes, p.sweepType)
	r.sweepLists = append(r.sweepLists, strings.Join(values, ","))
	r.command.Name = "analyze"
	r.command.sweptAt[p.sweepType] = written.Place
	r.command.options["sweep-type"] = spec.Setting{Value: r.sweepTypes, Place: written.Place, Name: "analyze"}
	r.command.options["sweep-list"] = spec.Setting{Value: r.sweepLists, Place: written.Place, Name: "analyze"}
	return err
}

func (r *configReader) takeStimulus(written spec.Setting) error {
	load, level, err := readStimulus(written.Value)
	r.stimulus = spec.Setting{Value: level, Place: written.Place, Name: stimulusKey + "." + load}
	r.stimulusFlag = strings.ReplaceAll(load, "_", "-")
	return err
}

func (r *configReader) takeMode(written spec.Setting) error {
	switch strings.ToLower(fmt.Sprint(written.Value)) {
	case "interval":
		r.timed = written.Place
	case "request_count":
	default:
		return errors.New("must be request_count or interval")
	}
	return nil
}

func (r *configReader) takeLength() error {
	const presetIntervalMS = 10_000
	intervalAt, hasInterval := r.places["measurement-interval"]
	hasAmount := r.amount.Value != nil
	switch {
	case hasInterval && hasAmount:
		return fmt.Errorf("%s: perf_analyzer.measurement_interval and %s both set the run's length; keep one", intervalAt, amountKey)
	case hasInterval:
	case r.timed != "" && hasAmount:
		r.command.give("measurement-interval", r.amount)
	case r.timed != "":
		r.command.give("measurement-interval", spec.Setting{Value: presetIntervalMS, Place: r.timed, Name: "perf_analyzer.measurement.mode"})
	case hasAmount:
		r.command.give("request-count", r.amount)
	}
	return nil
}

// takeLoad lets the template's own stimulus give way to a sweep of the load.
func (r *configReader) takeLoad() {
	sweepsLoad := slices.Contains(r.sweepTypes, "concurrency") || slices.Contains(r.sweepTypes, "request_rate")
	isTemplates := r.stimulusFlag == "concurrency" && r.stimulus.Value == 1
	if r.stimulusFlag != "" && (!sweepsLoad || !isTemplates) {
		r.command.give(r.stimulusFlag, r.stimulus)
	}
}
