package spec

import (
	"maps"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/quality"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// This file is the settings that keep replies and score them, and their rules.

const (
	keepReplies  = "quality.keep_replies"
	accuracyRule = "quality.accuracy"
	agreement    = "quality.agreement"
	scoreCommand = "quality.command"
	// ReferenceKey names the cell that a study's others are held against.
	ReferenceKey = "quality.reference"

	qualityFlags = "Quality"
)

func qualityKeys() []key {
	return []key{
		toggle(keepReplies, "Store the measured prompts and their replies in the run's replies.jsonl. Any score implies it", false).
			runFlag(qualityFlags, "--keep-replies").flag(qualityFlags, "--keep-replies"),
		choice(accuracyRule, "Score replies against the prompts' answers by this `rule`: the same words (exact), those words anywhere (contains), or the same last number (number). "+
			"Prompts are then not cut by default", quality.Rules()...).unset().
			runFlag(qualityFlags, "--accuracy").flag(qualityFlags, "--accuracy"),
		toggle(agreement, "In a study, score the share of replies that are the same as the reference cell's", false),
		mapping(ReferenceKey, "Settings of the reference cell, such as {task.model: full.gguf}; without them it is the first. It implies agreement"),
		word(scoreCommand, "A shell `command` that reads the replies and prints scores, as JSON lines. It runs in the file's folder", nil).
			runFlag(qualityFlags, "--score-command").flag(qualityFlags, "--score-command"),
		wait("quality.timeout_seconds", "The most time for the command on one run; 0 lifts it", 600),
		mapping("quality.at_least", "Lower limits on scores, such as {accuracy: 0.8}. A setting that misses one falls short"),
		mapping("quality.at_most", "Upper limits on scores, such as {toxicity: 0.01}"),
	}
}

// onlyScores reports whether a key of this section changes nothing that is sent, so that a
// study may be resumed with another value.
func onlyScores(path string) bool {
	return strings.HasPrefix(path, "quality.") && path != keepReplies && path != accuracyRule
}

// quality comes before the prompts, whose defaults it changes.
func (r *resolver) quality() {
	q := &r.Quality
	q.Rule = r.text(accuracyRule)
	q.Command = r.text(scoreCommand)
	q.Reference = Document(as[map[string]any](r.get(ReferenceKey))).Flat()
	q.Agreement = r.flag(agreement) || len(q.Reference) > 0
	q.KeepReplies = r.flag(keepReplies) || q.Scores()
	q.AtLeast = r.scoreLimits("quality.at_least")
	q.AtMost = r.scoreLimits("quality.at_most")
	if !q.KeepReplies {
		*q = quality.Settings{}
		return
	}
	if r.has(keepReplies) && !r.flag(keepReplies) {
		r.refuse(keepReplies, "a score needs the replies, and {quality.keep_replies} is false; remove it, or the scores")
	}
	q.Folder = r.folder
	q.TimeoutSeconds = r.number("quality.timeout_seconds")
	if q.Rule != "" && r.origin.dialect == Run && !r.has(inputFile) { // a question that is cut has another answer
		r.assume(inputTokens, nil)
	}
	r.refuseUnscorable()
}

// scoreLimits gives the command's scores their full names.
func (r *resolver) scoreLimits(path string) map[string]float64 {
	given := as[map[string]any](r.get(path))
	if len(given) == 0 {
		return nil
	}
	q := r.Quality
	needs := map[string]string{result.Accuracy: accuracyRule, result.JPerCorrectAnswer: accuracyRule, result.Agreement: agreement}
	asked := map[string]bool{accuracyRule: q.Rule != "", agreement: q.Agreement}
	limits := map[string]float64{}
	for _, written := range slices.Sorted(maps.Keys(given)) {
		name := strings.ToLower(written)
		if !result.IsScore(name) {
			name = result.OwnScorePrefix + name
		}
		limit, isNumber := Number(given[written])
		isShare := name == result.Accuracy || name == result.Agreement
		switch {
		case !result.IsScore(name), result.IsOwnScore(name) && q.Command == "":
			r.refuse(path, "%s limits %.50q, which is no score; give one of %s, or one that {quality.command} prints", path, written, strings.Join(result.BuiltInScores(), ", "))
		case needs[name] != "" && !asked[needs[name]]:
			r.refuse(path, "%s limits %s, which is not scored; set %s", path, name, needs[name])
		case !isNumber, isShare && (limit < 0 || limit > 1):
			r.refuse(path, "%s.%s must be a number, and for a share one from 0 to 1, such as 0.8", path, written)
		}
		limits[name] = limit
	}
	return limits
}

// refuseUnscorable refuses traffic in which a reply is not the one answer to one prompt.
func (r *resolver) refuseUnscorable() {
	q := r.Quality
	const asking = keepReplies + " " + accuracyRule + " " + agreement + " " + ReferenceKey + " " + scoreCommand
	madeUp := !r.has(inputFile) && r.text(datasetSource) == synthetic
	running := r.Engine == engine.Endpoint
	fixed := r.differs("task.dataset.repeat_prompts") || r.has("task.dataset.prompt_salt")
	talks := r.firstDiffering("server.sessions.n_sessions server.sessions.concurrency")
	switch {
	case !r.able.Generates:
		r.refuse(asking, "%s generates no text, so there are no replies to keep or score; use chat, or drop that", r.apiName())
	case r.differs("task.texts_per_request") || r.asksForSeveralReplies():
		r.refuse(asking, "replies can be kept only if each request has one; drop {task.texts_per_request}, or the sampling parameter that asks for several")
	case talks != "" && (q.Rule != "" || q.Agreement):
		r.refuse(asking, "a conversation's later turns depend on its earlier replies, so it has no accuracy or agreement; drop %s, or score it with {quality.command}", r.name(talks))
	case madeUp && q.Rule != "":
		r.refuse(accuracyRule, "made-up prompts have no answers for {quality.accuracy}; give a file of prompts with a column named answer")
	case q.Agreement && running && !fixed:
		r.refuse(asking, "a running server's prompts begin differently in each run, so no two would agree; give {task.dataset.repeat_prompts}: true, or a {task.dataset.prompt_salt}")
	case q.Agreement && !r.Greedy():
		r.Notes.Add(runcode.AgreementSampled, "Where decoding is not greedy, replies differ by chance and agreement is null; %s.", quality.HowToBeGreedy)
	}
}

// decoding is a sampling parameter as the engine gets it, or nil.
func (e Experiment) decoding(name string) any {
	nested := Document(e.Endpoint.ExtraInputs).Flat()
	for _, path := range []string{name, "options." + name, "parameters." + name} {
		if nested[path] != nil {
			return nested[path]
		}
	}
	return e.Sampling()[name]
}

func (e Experiment) asksForSeveralReplies() bool {
	return slices.ContainsFunc([]string{"n", "n_cmpl", "num_return_sequences"}, func(name string) bool {
		count, _ := Number(e.decoding(name))
		return count > 1
	})
}

// Greedy reports whether the engine is known to take the likeliest token.
func (e Experiment) Greedy() bool {
	temperature, known := e.SamplingInEffect()["temperature"]
	return known && temperature == 0 || Text(e.decoding("temperature")) == "0" || Text(e.decoding("top_k")) == "1" || e.decoding("do_sample") == false
}

// Has reports whether the cell has all those settings, by dotted key. A null stands for none.
func (c Cell) Has(settings map[string]any) bool {
	own := c.Settings.document(func(string) bool { return true }).Flat()
	maps.Copy(own, c.Config.Flat())
	for key, value := range settings {
		if Text(own[key]) != Text(value) {
			return false
		}
	}
	return true
}
