package cli

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wattmark/wattmark/internal/bench/media"
	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/bench/spec"
)

// profile is the flags of profile and analyze, as they were given.
type profile struct {
	loading
	subcommand                      string // as GenAI-Perf's exports name it
	endpoint                        spec.Endpoint
	traffic                         spec.Traffic
	workload                        spec.Workload
	sessions                        spec.Sessions
	images                          media.Images
	audio                           media.Audio
	models, headers, extra, goodput []string
	modelOrder, serviceKind         string
	timeout, stall                  seconds
	intervalMS, speed               float64
	schedule, plots                 bool
	sessionConcurrency              int
	artifacts, exportFile           string
	passedOn                        []string // perf_analyzer's arguments
}

func newProfile(subcommand string) *profile {
	return &profile{subcommand: subcommand, timeout: seconds(spec.RequestTimeout), stall: seconds(spec.StallTimeout)}
}

// attach gives a command the flags, and GenAI-Perf's ways with its arguments.
func (p *profile) attach(cmd *cobra.Command) {
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 && cmd.ArgsLenAtDash() != 0 { // not quoted: it may be the rest of an unquoted header
			if slices.Contains([]string{"list", "show", "merge", "remove"}, args[0]) {
				return errors.New("profile loads a server; for recorded energy profiles, use wattmark profiles " + args[0])
			}
			return errors.New(cmd.Name() + " takes only flags, and an argument belongs to none; put quotes around a value that has spaces, commas between a list's numbers, and give a switch such as --streaming no value")
		}
		p.passedOn = args
		return refusePerfAnalyzerArgs(args)
	}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
			if refusal := refuseGenAIPerfFlag(unknown.GetSpecifiedName()); refusal != nil {
				return refusal
			}
		}
		return usageError(cmd, err)
	})
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.SetNormalizeFunc(canonicalFlag)
	section(flags, "Server", p.registerTarget)
	section(flags, "Load", p.registerLoad)
	section(flags, "Prompts", p.registerText)
	section(flags, "Prompts", p.registerSeed)
	section(flags, "Conversations", p.registerSessions)
	section(flags, "Images and audio", p.registerMedia)
	p.sensing.register(flags)
	p.register(flags, defaultBaseline)
	section(flags, "Output", p.registerExports)
}

func (p *profile) registerExports(flags *pflag.FlagSet) {
	flags.StringVar(&p.artifacts, "artifact-dir", "artifacts", "the `folder` under which GenAI-Perf's exports go")
	flags.StringVar(&p.exportFile, "profile-export-file", "profile_export.json", "the `name` that GenAI-Perf's exports are called after")
	flags.BoolVar(&p.plots, "generate-plots", false, "write report.html in the result's folder, as wattmark report does")
}

func (p *profile) registerTarget(flags *pflag.FlagSet) {
	e := &p.endpoint
	flags.StringArrayVarP(&p.models, "model", "m", nil, "the model's `name` on the server; or several")
	flags.StringVar(&p.modelOrder, "model-selection-strategy", "round_robin", "the `order` in which several models take turns: round_robin or random")
	flags.StringVarP(&e.URL, "url", "u", "", "the server's `address` (default localhost:8000; 8001 for kserve, 11434 for ollama)")
	flags.StringVar(&e.Type, "endpoint-type", "kserve", "the API's `type`: "+strings.Join(protocol.Types(), ", "))
	flags.StringVar(&e.Backend, "backend", "tensorrtllm", "a Triton model's `backend`: tensorrtllm or vllm")
	flags.StringVar(&e.Path, "endpoint", "", "a `route` in place of the type's own, such as api/chat")
	flags.BoolVar(&e.Streaming, "streaming", false, "stream replies, which gives the time to the first token")
	flags.StringArrayVarP(&p.headers, "header", "H", nil, "a `'Name: value'` header for every request; repeatable")
	flags.StringArrayVar(&p.extra, "extra-inputs", nil, "a `name:value` field, or a JSON object, for every request; repeatable")
	flags.StringVar(&p.serviceKind, "service-kind", "", "openai or triton, as older scripts give it")
	flags.Lookup("service-kind").Hidden = true
}

func (p *profile) registerLoad(flags *pflag.FlagSet) {
	t := &p.traffic
	flags.IntVar(&t.Concurrency, "concurrency", 1, "requests in flight at once")
	flags.Float64Var(&t.Rate, "request-rate", 0, "requests a second, evenly spaced, in place of --concurrency")
	flags.BoolVar(&p.schedule, "fixed-schedule", false, "--input-file is a trace, to send at its own times; payload:FILE says so too")
	flags.Float64Var(&p.speed, "speed", 1, "send a trace this many times faster than it was recorded")
	flags.IntVar(&t.Requests, "request-count", 0, "requests to measure (default twice the concurrency, and at least 10; all of a trace)")
	flags.VarP(timeIn{&p.intervalMS, time.Millisecond}, "measurement-interval", "p", "measure three intervals this long, in place of a count; a bare number is ms")
	flags.Float64VarP(&t.StablePercent, "stability-percentage", "s", 999, "go on, for up to ten intervals, until the last three agree to this `percent`")
	flags.IntVar(&t.WarmupRequests, "warmup-request-count", 0, "unmeasured requests to send first")
	flags.StringArrayVarP(&p.goodput, "goodput", "g", nil, "`METRIC:LIMIT`s that a good request keeps to, such as time_to_first_token:200")
	flags.Var(&p.timeout, "request-timeout", "fail a request that takes longer")
	flags.Var(&p.stall, "stall-timeout", "fail a stream with this long between two tokens")
}

func (p *profile) registerSessions(flags *pflag.FlagSet) {
	s := &p.sessions
	flags.IntVar(&s.Count, "num-sessions", 0, "hold this many conversations")
	flags.IntVar(&p.sessionConcurrency, "session-concurrency", 1, "conversations at once; with a trace, hold its own")
	flags.IntVar(&s.Turns.Mean, "session-turns-mean", 1, "turns in a conversation")
	flags.IntVar(&s.Turns.Stddev, "session-turns-stddev", 0, "the standard deviation of the turns")
	flags.IntVar(&s.DelayMS.Mean, "session-turn-delay-mean", 0, "the `ms` between a reply and the next turn")
	flags.IntVar(&s.DelayMS.Stddev, "session-turn-delay-stddev", 0, "the standard deviation of the delay, in `ms`")
	flags.Float64Var(&s.DelayRatio, "session-delay-ratio", 1, "scales a trace's delays")
}

func (p *profile) registerText(flags *pflag.FlagSet) {
	w := &p.workload
	flags.StringVar(&w.InputFile, "input-file", "", "a `file` of prompts (JSONL, CSV, text or Parquet), a folder of them, or payload:TRACE")
	flags.IntVar(&w.InputTokens.Mean, "synthetic-input-tokens-mean", 550, "tokens in a made-up prompt; also --isl")
	flags.IntVar(&w.InputTokens.Stddev, "synthetic-input-tokens-stddev", 0, "the standard deviation of a prompt's tokens")
	flags.IntVar(&w.OutputTokens.Mean, "output-tokens-mean", 0, "the most tokens in a reply; also --osl (default: the server's choice)")
	flags.IntVar(&w.OutputTokens.Stddev, "output-tokens-stddev", 0, "the standard deviation of a reply's tokens")
	flags.BoolVar(&w.ExactOutput, "output-tokens-mean-deterministic", false, "ask the server not to stop early")
	flags.IntVar(&w.Prompts, "num-dataset-entries", 0, "use only this many of a file's prompts, or repeat this many made-up ones (default: none repeats)")
	flags.IntVar(&w.Prefixes, "num-prefix-prompts", 0, "begin each prompt with one of this many prefixes")
	flags.IntVar(&w.PrefixTokens, "prefix-prompt-length", 100, "the tokens that a prefix adds")
	flags.IntVarP(&w.Batch, "batch-size-text", "b", 1, "texts in a request, or passages in a ranking")
	flags.StringVar(&w.Tokenizer, "tokenizer", "", "the `tokenizer` to count by: a tokenizer.json, its folder or a hub id (default: the server counts)")
	flags.StringVar(&w.TokenizerRevision, "tokenizer-revision", "", "the tokenizer's `revision` on the hub: a branch, tag or commit")
	flags.Bool("tokenizer-trust-remote-code", false, "allowed, and not needed: no tokenizer's code is ever run")
}

func (p *profile) registerMedia(flags *pflag.FlagSet) {
	i, a := &p.images, &p.audio
	flags.IntVar(&i.WidthMean, "image-width-mean", 0, "send made-up images of this many `pixels` across")
	flags.IntVar(&i.WidthStddev, "image-width-stddev", 0, "the standard deviation of the width")
	flags.IntVar(&i.HeightMean, "image-height-mean", 0, "the images' height in `pixels`")
	flags.IntVar(&i.HeightStddev, "image-height-stddev", 0, "the standard deviation of the height")
	flags.StringVar(&i.Format, "image-format", "png", "the images' `format`: png or jpeg")
	flags.IntVar(&p.workload.ImageBatch, "batch-size-image", 1, "images in a request")
	flags.Float64Var(&a.LengthMean, "audio-length-mean", 0, "send made-up audio of this many `seconds`")
	flags.Float64Var(&a.LengthStddev, "audio-length-stddev", 0, "the standard deviation of a clip's length")
	flags.StringVar(&a.Format, "audio-format", "wav", "the audio's `format`")
	flags.IntSliceVar(&a.Depths, "audio-depths", []int{16}, "the audio's bit `depths` to draw from")
	flags.Float64SliceVar(&a.SampleRates, "audio-sample-rates", []float64{16}, "the audio's sample `rates` to draw from, in kHz (default 16)")
	flags.IntVar(&a.Channels, "audio-num-channels", 1, "the audio's channels: 1 or 2")
	flags.IntVar(&p.workload.AudioBatch, "batch-size-audio", 1, "clips in a request")
}
