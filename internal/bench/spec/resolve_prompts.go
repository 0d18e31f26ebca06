package spec

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/workload"
)

// This file has the rules for what a request holds. No setting is passed over in silence.

const (
	// synthetic is the source of made-up prompts.
	synthetic = "synthetic"
	// tracePrefix marks an input file as a trace.
	tracePrefix = "payload:"
)

// Groups of settings that the rules treat alike.
const (
	inputLengths  = inputTokens + " task.input_tokens_stddev"
	outputLengths = outputTokens + " task.output_tokens_stddev task.exact_output"
	imageSizes    = "task.images.width_mean task.images.height_mean task.images.width_stddev task.images.height_stddev"
	audioShape    = "task.audio.seconds_stddev task.audio.format task.audio.depths task.audio.sample_rates_khz task.audio.channels task.audio.clips_per_request"
	sessionShape  = "server.sessions.turns_mean server.sessions.turns_stddev server.sessions.delay_mean_ms server.sessions.delay_stddev_ms"
	// composing is the settings by which requests are put together, where a dataset's are ready made.
	composing = "task.input_tokens_stddev task.dataset.n_entries task.n_prefixes task.texts_per_request " +
		imageSizes + " task.audio.seconds_mean"
)

func (r *resolver) prompts() {
	r.seeds()
	r.mixLengths()
	r.source()
	r.replyLengths()
	r.allowEarlyEnds()
	r.spreadLengths()
	r.prefixesAndBatches()
	r.tokenizer()
	r.pictures()
	r.sounds()
	r.conversations()
	if r.Workload.Order != "" {
		r.refuseComposing()
	}
	if r.batched() {
		r.refuseOutsideBatches()
	}
}

func (r *resolver) seeds() {
	w := &r.Workload
	w.Seed = r.whole("task.random_seed")
	w.FreshSeed = r.get("task.random_seed") == nil
	if w.FreshSeed {
		w.Seed = rand.Int64N(1 << 31)
	}
	w.RepeatPrompts = r.flag("task.dataset.repeat_prompts")
	if r.has("task.dataset.prompt_salt") {
		w.Salt = new(r.whole("task.dataset.prompt_salt"))
	}
	if w.RepeatPrompts && w.Salt != nil {
		r.refuse("task.dataset.prompt_salt", "{task.dataset.repeat_prompts} sends prompts as they are, and {task.dataset.prompt_salt} chooses how they begin; give one")
	}
}

// source chooses between a dataset, an input file, a trace and made-up prompts.
func (r *resolver) source() {
	w := &r.Workload
	w.InputGiven = r.firstDiffering(inputLengths) != ""
	if r.has(inputFile) && r.has(datasetSource) {
		r.refuse(inputFile, "{task.dataset.source} and {task.dataset.input_file} both give the prompts; keep one")
	}
	r.inputFile()
	switch {
	case w.InputFile != "" && !w.Trace:
		w.InputTokens = workload.Length{}
		if w.InputGiven {
			r.used[inputTokens] = true
			r.unused("The prompts of {task.dataset.input_file} are sent whole, so {task.max_input_tokens} and {task.input_tokens_stddev} change nothing")
		}
	case !r.has(inputFile) && r.text(datasetSource) != synthetic:
		r.dataset()
	default:
		w.InputTokens.Mean = r.count(inputTokens)
		if w.InputTokens.Mean == 0 {
			r.refuse(inputTokens, "synthetic prompts need a length; give {task.max_input_tokens}")
		}
	}
	textual := r.firstDiffering(inputLengths + " task.n_prefixes task.tokenizer.name")
	if textual != "" && r.able.NeedsImages {
		r.unused("%s sends no text, so %s changes nothing", r.apiName(), r.name(textual))
	}
}

func (r *resolver) inputFile() {
	w := &r.Workload
	path := r.text(inputFile)
	if strings.HasPrefix(path, "synthetic:") { // the names of files that GenAI-Perf would make up
		path = ""
	}
	path, w.Trace = strings.CutPrefix(path, tracePrefix)
	w.Trace = w.Trace || r.mode == Server && r.has(fixedSchedule) && r.flag(fixedSchedule)
	w.InputFile = r.locate(path)
	r.layout()
	shaping := r.firstDiffering("task.n_prefixes task.texts_per_request task.dataset.n_entries")
	switch {
	case w.Trace && path == "":
		r.refuse(fixedSchedule+" "+inputFile, "{server.traffic.fixed_schedule} needs a trace; give {task.dataset.input_file} payload:FILE")
	case w.Trace && shaping != "":
		r.refuse(shaping, "%s cannot be honoured with a trace, whose requests are sent as they are; drop it", r.name(shaping))
	case w.Trace && r.mode != Server:
		r.refuse(inputFile, "a trace is traffic to a server; give serving_mode: server")
	case path != "" && !r.isElsewhere(path):
		if _, err := os.Stat(w.InputFile); os.IsNotExist(err) {
			r.refuse(inputFile, "%s, of {task.dataset.input_file}, does not exist; give a JSONL, CSV, text or Parquet file of prompts", w.InputFile)
		}
	}
}

// isElsewhere reports whether a path is another machine's, so that it cannot be checked here.
func (r *resolver) isElsewhere(path string) bool { return r.elsewhere && filepath.IsAbs(path) }

func (r *resolver) dataset() {
	w := &r.Workload
	source := r.text(datasetSource)
	w.InputFile = r.locate(source)
	w.Order = r.text("task.dataset.order")
	w.Prompts = r.count("task.dataset.n_prompts")
	w.MaxInputTokens = r.count(inputTokens)
	err, checked := r.datasets[w.InputFile]
	if !checked {
		err = workload.Dataset{Source: w.InputFile}.Check()
		r.datasets[w.InputFile] = err
	}
	if err != nil && !r.isElsewhere(source) {
		r.refuse(datasetSource, "%w", err)
	}
}

// refuseComposing refuses what a dataset's prompts cannot be given.
func (r *resolver) refuseComposing() {
	path := r.firstDiffering(composing)
	switch {
	case len(r.Models) > 1:
		path = "task.models"
	case r.Workload.Sessions != nil:
		path = "server.sessions.n_sessions"
	case r.able.Ranks || r.able.NeedsImages:
		path = r.apiKey
	}
	if path != "" {
		r.refuse(path, "%s cannot be honoured with the dataset %s, whose prompts are sent one by one as they are; give {task.dataset.source}: synthetic, or a file as {task.dataset.input_file}",
			r.name(path), r.text(datasetSource))
	}
}

// refuseOutsideBatches refuses what only a request over HTTP can hold.
func (r *resolver) refuseOutsideBatches() {
	path := r.firstDiffering(composing + " task.output_tokens_stddev request.streaming request.extra_inputs task.dataset.input_file")
	if path != "" {
		r.refuse(path, "%s cannot be honoured, as offline the prompts go through the batch API of %s; drop it, or give serving_mode: server", r.name(path), r.Engine)
	}
}

func (r *resolver) replyLengths() {
	w := &r.Workload
	w.OutputTokens.Mean = r.count(outputTokens)
	w.OutputGiven = r.differs(outputTokens)
	r.needs(r.able.Generates, outputLengths, "generates no text", "chat")
	linesMayGiveThem := w.InputFile != "" && w.Order == ""
	switch {
	case w.OutputTokens.Mean > 0:
	case w.OutputTokens.Stddev != 0:
		r.refuse("task.output_tokens_stddev", "{task.output_tokens_stddev} needs a length; give {task.max_output_tokens}")
	case w.ExactOutput && !linesMayGiveThem:
		r.refuse("task.exact_output", "{task.exact_output} needs a length; give {task.max_output_tokens}")
	case linesMayGiveThem && r.able.Generates && engine.Lookup(r.Engine).Limit != nil: // its limit would go over the lines' own
		r.refuse(outputTokens, "%s needs a length for the lines of {task.dataset.input_file} that give none; give {task.max_output_tokens}", r.Engine)
	}
	vary := w.Trace || w.OutputTokens.Stddev > 0
	name := r.Endpoint.LengthInput()
	if name != "" {
		contradicts := w.OutputTokens.Mean > 0 && Text(r.Endpoint.ExtraInputs[name]) != fmt.Sprint(w.OutputTokens.Mean)
		if vary || contradicts {
			r.unused("{request.extra_inputs} %s takes the place of the replies' lengths that {task.max_output_tokens} or a trace gives", name)
		}
	}
	parameter := lengthField(r.Launch.Sampling)
	if parameter != "" && (vary || linesMayGiveThem) {
		r.unused("%s in sampling_params takes the place of each reply's own length", parameter)
	}
}

func (r *resolver) prefixesAndBatches() {
	w := &r.Workload
	switch {
	case w.Prefixes > 0 && w.PrefixTokens == 0:
		r.refuse("task.prefix_tokens", "{task.prefix_tokens} is 0; give the tokens that a prefix adds")
	case w.Prefixes == 0 && r.differs("task.prefix_tokens"):
		r.unused("{task.prefix_tokens} changes nothing without {task.n_prefixes}")
	}
	if w.Prefixes == 0 {
		w.PrefixTokens = 0
	}
	r.needs(r.able.Batches, "task.texts_per_request", "takes one text in a request", "completions, embeddings or rankings")
	if w.Batch > 1 && w.Batch*(w.InputTokens.Mean+w.PrefixTokens) > maxTokens {
		r.refuse("task.texts_per_request", "{task.texts_per_request} makes a request of over %d tokens; lower it, or shorten the texts", maxTokens)
	}
}

func (r *resolver) tokenizer() {
	w := &r.Workload
	w.Tokenizer = r.locate(w.Tokenizer)
	if w.Tokenizer == "" && w.TokenizerRevision != "" {
		w.Tokenizer = cmp.Or(cmp.Or(r.Models...), r.Model) // as in GenAI-Perf
	}
}

func (r *resolver) pictures() {
	const usualSide = 100 // GenAI-Perf's, until its default became none
	w := &r.Workload
	images := r.images
	sized := r.firstDiffering(imageSizes)
	fileHasNone := w.InputFile == "" || w.Trace || w.Order != ""
	switch {
	case sized != "" && (images.WidthMean == 0 || images.HeightMean == 0):
		r.refuse(sized, "%s is given, and an image needs both {task.images.width_mean} and {task.images.height_mean}; give each a number of pixels", r.name(sized))
	case sized != "":
		w.Images = &images
	case w.InputFile == "" && r.able.NeedsImages:
		images.WidthMean = usualSide
		images.HeightMean = usualSide
		w.Images = &images
	case r.differs("task.images.format"), fileHasNone && w.ImageBatch > 1:
		path := r.firstDiffering("task.images.format task.images.images_per_request")
		r.unused("%s changes nothing without {task.images.width_mean} and {task.images.height_mean}", r.name(path))
	}
	r.needs(r.able.Images, imageSizes, "takes no images", "multimodal")
}

func (r *resolver) sounds() {
	audio := r.audio
	if audio.LengthMean == 0 {
		path := r.firstDiffering(audioShape)
		if path != "" {
			r.unused("%s changes nothing without {task.audio.seconds_mean}", r.name(path))
		}
		return
	}
	r.needs(r.able.Audio, "task.audio.seconds_mean", "takes no audio", "multimodal")
	audio.Format = strings.ToLower(audio.Format)
	r.Workload.Audio = &audio
	if err := audio.Check(); err != nil {
		r.reject(audioShape+" task.audio.seconds_mean", err)
	}
}

func (r *resolver) conversations() {
	const count, atOnce, ratio = "server.sessions.n_sessions", "server.sessions.concurrency", "server.sessions.delay_ratio"
	if r.mode != Server {
		return
	}
	w := &r.Workload
	sessions := r.sessions
	asked := r.has(atOnce) || r.holdsConversations || !w.Trace && r.firstDiffering(sessionShape) != ""
	endedByOthers := r.has(durationSeconds) || !w.Trace && r.has(requestCount)
	if sessions.Count == 0 && asked && endedByOthers {
		sessions.Count = min(cmp.Or(r.count(requestCount), maxRuns), maxRuns)
	}
	if sessions.Count == 0 && !r.has(atOnce) && !r.holdsConversations {
		path := r.firstDiffering(sessionShape + " " + ratio)
		if path != "" {
			r.refuse(path, "%s is for conversations; give {server.sessions.n_sessions}, or with a trace {server.sessions.concurrency}", r.name(path))
		}
		return
	}
	w.Sessions = &sessions
	rival := r.firstDiffering("server.traffic.window_seconds server.traffic.interval_ms server.traffic.fixed_schedule")
	if rival == "" && r.has(atOnce) && r.has(concurrency) {
		rival = concurrency
	}
	if rival == "" && r.has(atOnce) && r.has(requestRate) {
		rival = requestRate
	}
	madeUp := r.firstDiffering(sessionShape)
	switch {
	case !r.able.Turns:
		path := cmp.Or(r.firstDiffering(count+" "+fileFormat+" "+sessionShape), atOnce)
		if r.holdsConversations && !r.has(path) {
			path = inputFile
		}
		r.refuseAPI(path, "%s cannot be honoured, as %s takes no earlier turns and so holds no conversations; use chat", r.name(path), r.apiName())
	case rival != "":
		r.refuse(rival, "%s cannot be honoured with conversations, which {server.sessions.concurrency} paces and which run to their end; drop it", r.name(rival))
	case w.Trace && madeUp != "":
		r.refuse(madeUp, "%s cannot be honoured with a trace, which has its own conversations; drop it", r.name(madeUp))
	case !w.Trace && sessions.Count == 0:
		r.refuse(atOnce, "{server.sessions.concurrency} needs conversations; give {server.sessions.n_sessions}, or {task.dataset.input_file} payload:FILE")
	case !w.Trace && sessions.DelayRatio != 1:
		r.unused("{server.sessions.delay_ratio} scales only a trace's delays")
	}
}
