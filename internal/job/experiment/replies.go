package experiment

import (
	"encoding/json"
	"strings"
	"sync"

	"github.com/wattmark/wattmark/internal/bench/quality"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/job/drive"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// This file keeps a run's replies, if it is asked to. They are scored once the run is over.

// A keeper pairs each reply with what was asked.
type keeper struct {
	quality.Keeper
	sampled bool
	// isTagged tells by a request's number.
	isTagged func(id int) bool
	inFlight sync.Map // of workload.Item, by number
}

// startKeeping gives nil unless replies are to be kept.
func (r *run) startKeeping() drive.Keeper {
	if !r.Config.Quality.KeepReplies {
		return nil
	}
	r.keeper = &keeper{sampled: !r.Config.Greedy(), isTagged: r.content.IsTagged}
	return r.keeper
}

func (k *keeper) Asking(id int, item workload.Item) { k.inFlight.Store(id, item) }

func (k *keeper) Replied(record journal.Request, answer, reasoning string) {
	asked, _ := k.inFlight.LoadAndDelete(record.ID)
	item, _ := asked.(workload.Item)
	question := workload.Question{Text: item.Prompt, Messages: item.Messages}
	if item.Question != nil {
		question = *item.Question
	}
	sampled := k.sampled
	temperature, hasOwn := item.Extra["temperature"]
	if hasOwn {
		sampled = spec.Text(temperature) != "0"
	}
	k.Add(quality.Reply{
		ID:           record.ID,
		Row:          question.Row,
		Question:     digestOf(item, question.Text, question.Messages, 0),
		Asked:        digestOf(item, item.Prompt, item.Messages, item.OutputTokens),
		Prompt:       item.Prompt,
		Messages:     item.Messages,
		Tagged:       k.isTagged(record.ID),
		Sampled:      sampled,
		Answers:      question.Answers,
		Text:         answer,
		Reasoning:    reasoning,
		FinishReason: record.FinishReason,
		Error:        record.Error,
	})
}

// digestOf is of an item with that prompt and limit, whichever model it is for. Stored replies are
// matched by it, so what goes into it may not change.
func digestOf(item workload.Item, prompt string, messages []json.RawMessage, limit int) string {
	return quality.Digest(strings.TrimSpace(prompt), messages, limit, item.Images, item.Audio, item.Extra)
}

// storeReplies follows the last reading that the figures need. If it fails, they still stand.
func (r *run) storeReplies() {
	if r.keeper == nil {
		return
	}
	replies, err := r.keeper.Store(r.meter.Dir())
	if err != nil {
		r.meter.Warn(runcode.RepliesLost, "The replies are not kept, so the run has no scores: %v.", err)
		return
	}
	cut := 0
	rows := map[int]bool{}
	for _, reply := range replies {
		rows[reply.Row] = true
		if reply.FinishReason == "length" || reply.FinishReason == "max_tokens" {
			cut++
		}
	}
	isTimed := r.Config.Traffic.Requests == 0
	if isTimed && r.Config.Quality.Scores() && len(rows) < r.content.Questions() {
		r.meter.Warn(runcode.QuestionsUnasked, "The run had time for %d of its %d questions, so a faster setting is scored on others too. Lengthen it, or use fewer prompts.", len(rows), r.content.Questions())
	}
	if cut > 0 && r.Config.Quality.Rule != "" {
		r.meter.Warn(runcode.AnswersCutShort, "%d of %d replies ran to the limit on their length, and are scored as they stand. %s", cut, len(replies), howToLetThemEnd(r.Config))
	}
}

func howToLetThemEnd(cfg spec.Experiment) string {
	if cfg.Workload.ExactOutput {
		return "Drop task.exact_output, so that they end by themselves."
	}
	return "If the answer comes late, raise task.max_output_tokens."
}
