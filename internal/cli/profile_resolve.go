package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/httpurl"
	"github.com/wattmark/wattmark/internal/meter/tally"
	"github.com/wattmark/wattmark/internal/notice"
)

// This file turns profile's flags into an experiment. None is ever passed over in silence.

type resolving struct {
	*profile
	cfg  spec.Experiment
	able protocol.Able
}

func (p *profile) resolve(env Environment) (spec.Experiment, error) {
	r := &resolving{profile: p, cfg: spec.Experiment{
		Command: "profile", Engine: engine.Endpoint, Endpoint: p.endpoint, Traffic: p.traffic, Workload: p.workload, ResultsDir: p.output,
	}}
	r.cfg.Workload.Seed = p.seed
	r.cfg.Workload.FreshSeed = !p.flags.Changed("random-seed")
	if r.cfg.Workload.FreshSeed {
		r.cfg.Workload.Seed = rand.Int64N(1 << 31)
	}
	err := r.target(env)
	for _, step := range []func() error{r.repeats, r.texts, r.media, r.conversations, r.pace, r.length, r.limits} {
		if err == nil {
			err = step()
		}
	}
	if len(p.passedOn) > 0 {
		r.unused("perf_analyzer's arguments after -- change nothing in wattmark")
	}
	if err == nil {
		r.cfg.Measurement, err = p.measurement(env)
	}
	return r.cfg, err
}

// set returns the first of the flags that is not at its default, with its dashes, or "".
func (p *profile) set(names string) string {
	for name := range strings.FieldsSeq(names) {
		if f := p.flags.Lookup(name); f.Changed && f.Value.String() != f.DefValue {
			return "--" + name
		}
	}
	return ""
}

func (r *resolving) unused(format string, args ...any) {
	r.cfg.Notes = append(r.cfg.Notes, notice.Notice{Code: notice.SettingsUnused, Message: fmt.Sprintf(format, args...) + "."})
}

// needs refuses any of the flags, unless the endpoint type is able.
func (r *resolving) needs(able bool, flags, what, instead string) error {
	if flag := r.set(flags); flag != "" && !able {
		return fmt.Errorf("%s cannot be honoured, as --endpoint-type %s %s; drop it, or use %s", flag, r.cfg.Endpoint.Type, what, instead)
	}
	return nil
}

func (r *resolving) target(env Environment) (err error) {
	e := &r.cfg.Endpoint
	e.Type = strings.ToLower(e.Type)
	e.Backend = strings.ToLower(e.Backend)
	r.able, err = protocol.Abilities(e.Type)
	if err != nil {
		return err
	}
	order := strings.ToLower(r.modelOrder)
	switch triton := e.Type == "kserve" || e.Type == "generate"; {
	case order != "round_robin" && order != "random":
		return fmt.Errorf("--model-selection-strategy %q is unknown; use round_robin or random", r.modelOrder)
	case r.serviceKind != "" && r.serviceKind != "triton" && (r.serviceKind != "openai" || e.Type == "kserve"):
		return fmt.Errorf("--service-kind %q cannot be honoured with --endpoint-type %s; drop it, and give the type alone, such as chat", r.serviceKind, e.Type)
	case r.artifacts == "":
		return errors.New("--artifact-dir is empty; give the folder that GenAI-Perf's exports go under")
	case r.exportFile != filepath.Base(r.exportFile):
		return errors.New("--profile-export-file takes a name with no folder; give the folder with --artifact-dir")
	case len(r.models) > 1 && slices.Contains(r.models, ""):
		return errors.New("one of the names after -m is empty; remove it")
	case !triton:
		e.Backend = ""
		if r.flags.Changed("backend") {
			r.unused("--backend is for Triton, and changes nothing with --endpoint-type %s", e.Type)
		}
	case !r.flags.Changed("backend"):
		e.Backend = "" // the model's inputs tell
	}
	r.cfg.Model = strings.Join(r.models, ", ")
	if len(r.models) > 1 {
		r.cfg.Models = r.models
		r.cfg.RandomModel = order == "random"
	}
	e.RequestTimeoutSeconds = time.Duration(r.timeout).Seconds()
	e.StallTimeoutSeconds = time.Duration(r.stall).Seconds()
	if r.flags.Changed("stall-timeout") && !e.Streaming {
		r.unused("--stall-timeout changes nothing without --streaming; --request-timeout bounds such a reply")
	}
	if !r.flags.Changed("url") {
		e.URL = protocol.DefaultURL(e.Type)
	}
	e.URL, err = httpurl.Complete("--url", e.URL, "")
	if err != nil {
		return err
	}
	e.Headers, err = spec.ParseHeaders(r.headers, env.Getenv("WATTMARK_API_KEY"))
	if err != nil {
		return err
	}
	e.ExtraInputs, err = spec.ParseExtraInputs(r.extra)
	return cmp.Or(err, r.needs(r.able.Streams, "streaming", "does not stream", "chat"))
}

func (r *resolving) repeats() error {
	w := &r.cfg.Workload
	w.RepeatPrompts = r.repeatPrompts
	switch {
	case !r.flags.Changed("prompt-salt"):
		return nil
	case w.RepeatPrompts:
		return errors.New("--repeat-prompts sends prompts as they are, and --prompt-salt chooses how they begin; give one")
	case r.salt < 0 || r.salt > spec.MaxSalt:
		return fmt.Errorf("--prompt-salt is %d; give a result's setup.prompt_salt, from 0 to %d", r.salt, spec.MaxSalt)
	}
	w.Salt = new(r.salt)
	return nil
}

func (r *resolving) texts() error {
	w := &r.cfg.Workload
	given := r.flags.Changed
	if given("input-file") && w.InputFile == "" {
		return errors.New("--input-file is empty; give a file of prompts")
	}
	if strings.HasPrefix(w.InputFile, "synthetic:") { // the names of files that GenAI-Perf would make up
		w.InputFile = ""
	}
	w.InputFile, w.Trace = strings.CutPrefix(w.InputFile, "payload:")
	w.Trace = w.Trace || r.schedule
	switch {
	case w.Trace && w.InputFile == "":
		return errors.New("a fixed schedule needs a trace; give --input-file payload:FILE")
	case w.Trace && r.set("num-prefix-prompts batch-size-text num-dataset-entries") != "":
		return fmt.Errorf("%s cannot be honoured with a trace, whose requests are sent as they are; drop it", r.set("num-prefix-prompts batch-size-text num-dataset-entries"))
	case given("output-tokens-mean") && w.OutputTokens.Mean == 0:
		return errors.New("--output-tokens-mean is 0; give a length, or drop it to let the server choose")
	case w.Batch < 1:
		return errors.New("--batch-size-text is under 1; give the texts in a request")
	case w.Tokenizer == "" && r.set("tokenizer-revision") != "":
		w.Tokenizer = cmp.Or(r.models...) // as in GenAI-Perf
	}
	w.InputGiven = r.set("synthetic-input-tokens-mean synthetic-input-tokens-stddev") != ""
	if flag := r.set("synthetic-input-tokens-mean synthetic-input-tokens-stddev num-prefix-prompts tokenizer"); flag != "" && r.able.NeedsImages {
		r.unused("--endpoint-type %s sends no text, so %s changes nothing", r.cfg.Endpoint.Type, flag)
	}
	if name := r.cfg.Endpoint.LengthInput(); name != "" {
		limit := r.cfg.Endpoint.ExtraInputs[name]
		if w.Trace || w.OutputTokens.Stddev > 0 || w.OutputTokens.Mean > 0 && spec.Text(limit) != fmt.Sprint(w.OutputTokens.Mean) {
			r.unused("--extra-inputs %s takes the place of the replies' lengths that --output-tokens-mean or a trace gives", name)
		}
	}
	if w.InputFile != "" && !w.Trace {
		if w.InputGiven {
			r.unused("--input-file's prompts are sent whole, so --synthetic-input-tokens-mean and -stddev change nothing")
		}
		w.InputTokens = workload.Length{}
	}
	if w.Prefixes == 0 {
		w.PrefixTokens = 0
		if r.set("prefix-prompt-length") != "" {
			r.unused("--prefix-prompt-length changes nothing without --num-prefix-prompts")
		}
	}
	return cmp.Or(
		r.needs(r.able.Generates, "output-tokens-mean output-tokens-stddev output-tokens-mean-deterministic", "generates no text", "chat"),
		r.needs(r.able.Batches, "batch-size-text", "takes one text in a request", "completions, embeddings or rankings"))
}

const (
	imageFlags = "image-width-mean image-height-mean image-width-stddev image-height-stddev"
	audioFlags = "audio-length-mean audio-length-stddev audio-format audio-depths audio-sample-rates audio-num-channels batch-size-audio"
)

func (r *resolving) media() error {
	const usualSide = 100 // GenAI-Perf's, until its default became none
	w := &r.cfg.Workload
	images := r.images
	audio := r.audio
	images.Format = strings.ToLower(images.Format)
	audio.Format = strings.ToLower(audio.Format)
	switch {
	case w.ImageBatch < 1 || w.AudioBatch < 1:
		return errors.New("--batch-size-image or --batch-size-audio is under 1; give how many a request has")
	case r.set(imageFlags) != "" && (images.WidthMean == 0 || images.HeightMean == 0):
		return errors.New("an image needs both --image-width-mean and --image-height-mean; give each a number of pixels")
	case r.set(imageFlags) != "":
		w.Images = &images
	case w.InputFile == "" && r.able.NeedsImages:
		images.WidthMean, images.HeightMean, w.Images = usualSide, usualSide, &images
	case r.set("image-format") != "", (w.InputFile == "" || w.Trace) && r.set("batch-size-image") != "":
		r.unused("%s changes nothing without --image-width-mean and --image-height-mean", r.set("image-format batch-size-image"))
	}
	if audio.LengthMean != 0 {
		w.Audio = &audio
	} else if flag := r.set(audioFlags); flag != "" {
		r.unused("%s changes nothing without --audio-length-mean", flag)
	}
	return cmp.Or(r.needs(r.able.Images, imageFlags, "takes no images", "multimodal"), r.needs(r.able.Audio, "audio-length-mean", "takes no audio", "multimodal"))
}

func (r *resolving) conversations() error {
	const shape, others = "session-turns-mean session-turns-stddev session-turn-delay-mean session-turn-delay-stddev", "request-rate request-count measurement-interval fixed-schedule"
	w, s := &r.cfg.Workload, r.sessions
	switch held := s.Count != 0 || r.flags.Changed("session-concurrency"); {
	case !held && r.set(shape+" session-delay-ratio") != "":
		return fmt.Errorf("%s is for conversations; give --num-sessions, or with a trace --session-concurrency", r.set(shape+" session-delay-ratio"))
	case !held:
		return nil
	case !r.able.Turns:
		return fmt.Errorf("--endpoint-type %s takes no earlier turns, so it cannot hold conversations; use chat", r.cfg.Endpoint.Type)
	case r.set(others) != "" || r.flags.Changed("session-concurrency") && r.flags.Changed("concurrency"):
		return fmt.Errorf("%s cannot be honoured with conversations, which --session-concurrency paces and which run to their end; drop it", cmp.Or(r.set(others), "--concurrency"))
	case w.Trace && r.set(shape+" num-sessions") != "":
		return fmt.Errorf("%s cannot be honoured with a trace, which has its own conversations; drop it", r.set(shape+" num-sessions"))
	case !w.Trace && s.Count == 0:
		return errors.New("--session-concurrency needs conversations; give --num-sessions, or --input-file payload:FILE")
	case r.sessionConcurrency < 1:
		return errors.New("--session-concurrency is under 1; give the conversations at once")
	case !w.Trace && s.DelayRatio != 1:
		r.unused("--session-delay-ratio scales only a trace's delays")
	}
	w.Sessions = &s
	if r.flags.Changed("session-concurrency") {
		r.cfg.Traffic.Concurrency = r.sessionConcurrency
	}
	return nil
}

func (r *resolving) pace() error {
	t := &r.cfg.Traffic
	w := r.cfg.Workload
	given := r.flags.Changed
	paced := given("concurrency") || given("request-rate")
	switch {
	case given("concurrency") && given("request-rate"), paced && r.schedule:
		return errors.New("--concurrency, --request-rate and --fixed-schedule are ways to pace requests; give one")
	case given("request-rate") && t.Rate == 0:
		return errors.New("--request-rate is 0; give the requests a second")
	case given("request-rate"):
		t.Concurrency = 0
	case w.Trace && !paced && w.Sessions == nil:
		t.Speed = r.speed
		if r.speed == 0 {
			return errors.New("--speed is 0; give how many times faster than it was recorded to send the trace")
		}
	}
	if r.set("speed") != "" && t.Speed == 0 {
		return errors.New("--speed is for a trace that is sent at its own times; give --input-file payload:FILE, and no other pace")
	}
	return nil
}

func (r *resolving) length() error {
	const usualIntervalMS = 10_000
	t := &r.cfg.Traffic
	w := r.cfg.Workload
	counted := r.flags.Changed("request-count")
	timed := r.flags.Changed("measurement-interval")
	untilStable := r.set("stability-percentage") != ""
	switch {
	case timed && counted:
		return errors.New("--measurement-interval and --request-count are two ways to end a run; give one")
	case timed && t.Speed != 0:
		return errors.New("--measurement-interval cannot be honoured with a trace, which ends by itself; drop it, or take its start with --request-count")
	case timed && r.intervalMS == 0, counted && t.Requests == 0:
		return fmt.Errorf("%s is 0; give the length of the run", map[bool]string{true: "--measurement-interval", false: "--request-count"}[timed])
	case timed, untilStable && !counted && t.Speed == 0 && w.Sessions == nil:
		t.IntervalSeconds = cmp.Or(r.intervalMS, usualIntervalMS) / 1000
		return nil
	case untilStable:
		r.unused("--stability-percentage changes nothing in a run of a set number of requests")
	}
	t.StablePercent = 0
	if !counted && !w.Trace && w.Sessions == nil {
		t.Requests = max(10, 2*t.Concurrency)
	}
	count := t.Requests
	flag := "--request-count"
	if w.Sessions != nil {
		count = w.Sessions.Count
		flag = "--num-sessions"
	}
	r.cfg.Notes = append(r.cfg.Notes, t.Unreached(count, flag)...)
	return nil
}

// limits refuses a goodput that could not be judged, which would show only after the run.
func (r *resolving) limits() (err error) {
	r.cfg.Goodput, err = spec.ParseGoodput(r.goodput, tally.GoodputMetrics())
	if err == nil && len(strings.Fields(strings.Join(r.goodput, " "))) > len(r.cfg.Goodput) {
		r.unused("--goodput names a metric more than once, and only its last limit counts")
	}
	for _, name := range slices.Sorted(maps.Keys(r.cfg.Goodput)) {
		switch ofImages := strings.HasPrefix(name, "image_"); {
		case name == "request_latency":
		case ofImages != r.able.NeedsImages || !ofImages && !r.able.Streams:
			return fmt.Errorf("--goodput %s cannot be judged with --endpoint-type %s; use request_latency", name, r.cfg.Endpoint.Type)
		case !ofImages && !r.cfg.Endpoint.Streaming:
			return fmt.Errorf("--goodput %s needs the tokens' times; give --streaming, or use request_latency", name)
		}
	}
	return err
}
