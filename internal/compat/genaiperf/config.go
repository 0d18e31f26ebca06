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
)

// A translation gathers the flags of one config file.
type translation struct {
	args, sweeps []string
	places       map[string]string // of the keys so far
	load         []string
	sweepsLoad   bool
	timed        bool
	amount       []string // of requests, or of milliseconds if timed
}

// ReadConfig gives a config file as the flags of profile or analyze, each as
// --name=value, with a list's flag repeated. No error quotes a value of the file's.
func ReadConfig(path string) (subcommand string, args []string, err error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return "", nil, fmt.Errorf("%s does not exist; give -f a GenAI-Perf config file", path)
	}
	keys := fileKeys()
	known := make([]string, len(keys))
	for i, s := range keys {
		known[i] = s.key
	}
	t := translation{places: map[string]string{}}
	err = spec.ReadKeys(path, known, func(key string, written spec.Setting) error {
		if err := t.take(keys[slices.Index(known, key)], written); err != nil {
			return fmt.Errorf("%s: %s %w", written.Place, key, err)
		}
		return nil
	})
	if err == nil && len(t.places) == 0 {
		err = fmt.Errorf("%s has no settings; the least that it needs is model_names: NAME", path)
	}
	if err != nil {
		return "", nil, err
	}
	return t.finish()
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

func (t *translation) take(s setting, written spec.Setting) (err error) {
	name, isSweep := strings.CutPrefix(s.key, "analyze.")
	v := written.Value
	if !isSweep && (v == nil || v == "") {
		return nil
	}
	id := cmp.Or(s.flag, s.key)
	if earlier, twice := t.places[id]; twice {
		return fmt.Errorf("is already given at %s; keep one", earlier)
	}
	t.places[id] = written.Place
	var values []string
	switch {
	case isSweep:
		return t.sweep(name, v)
	case s.key == "perf_analyzer.stimulus":
		t.load, err = loadFlag(v)
	case s.key == "perf_analyzer.measurement.mode":
		mode := strings.ToLower(fmt.Sprint(v))
		t.timed = mode == "interval"
		if !t.timed && mode != "request_count" {
			err = errors.New("must be request_count or interval")
		}
	case s.key == "perf_analyzer.measurement.num":
		t.amount, err = whole.read(v)
	case s.key == "input.extra":
		values, err = extraInputs(v)
	case s.key == "input.goodput":
		values, err = goodputLimits(v)
	case s.key == "input.header":
		values, err = headers(v)
	default:
		values, err = s.read(v)
	}
	t.args = append(t.args, flags(s.flag, values...)...)
	return err
}

// read gives no values for GenAI-Perf's default. Its template spells out every
// default, and many would be refused as flags that do not apply to the run.
func (s setting) read(v any) ([]string, error) {
	values, err := s.kind.read(v)
	// The default URL is only kserve's, and the default seed is not promised to be ours.
	always := s.flag == "url" || s.flag == "random-seed"
	switch {
	case err != nil:
		return nil, err
	case !always && slices.Equal(values, items(s.preset)):
		return nil, nil
	case s.key == "perf_analyzer.path":
		return nil, errors.New("cannot be honoured, as wattmark sends the requests itself; remove it")
	case s.key == "process.input_path":
		return nil, errors.New("cannot be honoured, as wattmark merges no exports; remove it, and show several results with: wattmark report DIR…")
	case s.key == "endpoint.grpc_method":
		return nil, errors.New("cannot be honoured, as dynamic_grpc is not supported; remove it, and use type: kserve for Triton over gRPC")
	case s.key == "endpoint.type" && slices.Contains([]string{"template", "dynamic_grpc", "tensorrtllm_engine"}, values[0]):
		return nil, fmt.Errorf("%s is not supported; use kserve for Triton over gRPC, or an HTTP type such as chat with input.extra", values[0])
	}
	return values, nil
}

func (t *translation) sweep(key string, v any) error {
	all := parameters()
	p := all[slices.IndexFunc(all, func(p parameter) bool { return p.key == key })]
	values, err := p.values(v)
	t.sweeps = append(t.sweeps, "--sweep-type="+p.sweepType, "--sweep-list="+strings.Join(values, ","))
	t.sweepsLoad = t.sweepsLoad || key == "concurrency" || key == "request_rate"
	return err
}

func (t *translation) finish() (subcommand string, args []string, err error) {
	const presetIntervalMS = "10000"
	switch place, hasInterval := t.places["measurement-interval"]; {
	case hasInterval && t.amount != nil:
		return "", nil, fmt.Errorf("%s: perf_analyzer.measurement_interval and perf_analyzer.measurement.num both set the run's length; keep one", place)
	case hasInterval:
	case t.timed:
		t.args = append(t.args, flags("measurement-interval", append(t.amount, presetIntervalMS)[0])...)
	default:
		t.args = append(t.args, flags("request-count", t.amount...)...)
	}
	// The template's own stimulus gives way to a sweep of the load.
	if !t.sweepsLoad || !slices.Equal(t.load, flags("concurrency", "1")) {
		t.args = append(t.args, t.load...)
	}
	if t.sweeps != nil {
		return "analyze", append(t.args, t.sweeps...), nil
	}
	return "profile", t.args, nil
}

func flags(name string, values ...string) (args []string) {
	for _, v := range values {
		args = append(args, "--"+name+"="+v)
	}
	return args
}
