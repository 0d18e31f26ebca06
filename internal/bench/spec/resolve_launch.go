package spec

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/runner"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// This file resolves the engine: its arguments, and where it runs.

var credential = regexp.MustCompile(`(?i)^-*(token|hf.token|use.auth.token|(.*[_-])?api.key)$`)

func (r *resolver) launch() {
	r.arguments()
	r.checkArguments()
	r.execution()
	l := &r.Launch
	l.DockerGPUs = r.pinnedGPUs()
	l.LatencyProfiling = r.flag("measurement.latency_profiling")
	l.SkipPreflight = r.flag("study_execution.skip_preflight")
	l.TrustRemoteCode = slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(r.variable("TRUST_REMOTE_CODE")))
	if r.Engine != engine.Endpoint {
		r.runner()
		return
	}
	if !r.has(endpointURL) && len(r.list(endpointURLs)) == 0 {
		r.refuse("engine", "the engine endpoint is a server that is already running; give its address in a file, as endpoint: {url: HOST:PORT}")
	}
	r.runningServer()
	if len(l.Params) > 0 {
		r.refuse("passthrough_kwargs", "a server that is already running takes no engine_params; start it with them")
	}
}

// arguments gathers the engine's own, and puts them in its terms.
func (r *resolver) arguments() {
	name := r.Engine
	l := &r.Launch
	presets := map[string]map[string]any{
		"deterministic": {"temperature": 0}, "standard": {"temperature": 1.0, "top_p": 0.95},
		"creative": {"temperature": 0.8, "top_p": 0.9, "repetition_penalty": 1.1}, "factual": {"temperature": 0.3},
	}
	l.Sampling = map[string]any{}
	l.Params = map[string]any{}
	maps.Copy(l.Sampling, presets[r.text("sampling_preset")])
	maps.Copy(l.Sampling, as[map[string]any](r.get(name+".sampling_params")))
	maps.Copy(l.Params, as[map[string]any](r.get("passthrough_kwargs")))
	maps.Copy(l.Params, as[map[string]any](r.get(name+".engine_params")))
	l.OwnSampling = r.text(SamplingDefaultsKey) == OwnSampling
	r.shareBatchSize()
	arguments := engine.Arguments{Model: r.Model, Params: l.Params, Sampling: l.Sampling, Streamed: r.ServingMode == Server, Variable: r.variable, Locate: r.locate}
	if err := engine.Lookup(name).Arrange(&arguments); err != nil {
		r.refuseArguments(err)
	}
	r.Model = arguments.Model
}

func (r *resolver) refuseArguments(err error) {
	outside, isRange := errors.AsType[engine.RangeError](err)
	for _, a := range r.Experiment.arguments() {
		if isRange && r.err == nil && a.path == outside.Section+"."+outside.Name {
			r.outOfRange = placed{a.path, a.place}
			r.err = Setting{Place: a.place}.Errorf("%w", err)
		}
	}
	r.refuse(r.Engine+".engine_params "+r.Engine+".sampling_params passthrough_kwargs", "%w", err)
}

func (r *resolver) checkArguments() {
	name := r.Engine
	l := r.Launch
	for _, param := range slices.Sorted(maps.Keys(l.Params)) {
		if credential.MatchString(param) {
			r.refuse(name+".engine_params passthrough_kwargs", "%.60s would show among the engine's arguments; remove it, and put a hub token in HF_TOKEN", param)
		}
	}
	for field := range strings.FieldsSeq("prompt messages model stream") {
		if _, set := l.Sampling[field]; set {
			r.refuse(name+".sampling_params", "sampling_params cannot set %s, which wattmark chooses; remove it", field)
		}
	}
	unknown := engine.Lookup(name).Unknown
	if unknown != nil {
		names := unknown(l.Params, l.Sampling)
		if len(names) > 0 {
			r.Notes.Add(runcode.SettingsUnused, "The version of %s that wattmark knows has no %.200s, and would ignore it. Check the spelling.", name, strings.Join(names, " or "))
		}
	}
	for parameter, high := range map[string]float64{"top_p": 1, "min_p": 1, "temperature": 100} {
		v, ok := Number(l.Sampling[parameter])
		if ok && (v < 0 || v > high) {
			r.refuse(name+".sampling_params", "%w", check(bound{parameter, v, 0, high}))
		} else if !ok && l.Sampling[parameter] != nil {
			r.refuse(name+".sampling_params", "%s must be a number, with a decimal point and no quotes", parameter)
		}
	}
}

// execution reads the settings that are for wattmark's own worker, and not for the engine.
func (r *resolver) execution() {
	r.Launch.Execution = map[string]any{}
	section := r.Engine + ".llem_execution."
	for _, k := range keys() {
		option, isOption := strings.CutPrefix(k.path, section)
		switch {
		case !isOption || r.get(k.path) == nil:
		case k.kind == Integer:
			r.Launch.Execution[option] = r.count(k.path)
		default:
			r.Launch.Execution[option] = r.get(k.path)
		}
	}
}

// runner reads where the engine runs, and in what image.
func (r *resolver) runner() {
	name := r.Engine
	l := &r.Launch
	setting := r.text("runners." + name)
	variable := "RUNNER_" + strings.ToUpper(name)
	kind, image, _ := strings.Cut(cmp.Or(r.variable(variable), setting), ":")
	kinds := map[string]string{"": "", "auto": "", "local": runner.OnHost, "docker": runner.InContainer}
	for _, known := range runner.Kinds() {
		kinds[known] = known
	}
	var known bool
	l.Runner, known = kinds[strings.ToLower(kind)]
	if !known || l.Runner == runner.OnHost && image != "" {
		r.refuse("runners."+name, "the runner of %s (there or in LLEM_%s) is not understood; give process, container, apptainer, container:IMAGE or apptainer:IMAGE", name, variable)
	}
	l.Image = r.locate(cmp.Or(r.variable("IMAGE_"+strings.ToUpper(name)), image, r.text("images."+name)))
	l.DockerGPUs = cmp.Or(r.variable("DOCKER_GPUS"), l.DockerGPUs)
	if l.Runner == runner.OnHost && r.has("images."+name) {
		r.Notes.Add(runcode.SettingsUnused, "%s runs as a process, so images.%[1]s is not used.", name)
	}
	if strings.HasPrefix(l.Image, "-") {
		r.refuse("images."+name+" runners."+name, "an image's name cannot begin with a dash")
	}
}
