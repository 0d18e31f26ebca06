package experiment

import (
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
	sampled     bool
	inputTokens int // the most, where the engine's worker may cut a prompt
	// isTagged tells by a request's number.
	isTagged func(id int) bool
	inFlight sync.Map // of workload.Item, by number
}

// startKeeping gives nil unless replies are to be kept.
func (r *run) startKeeping() drive.Keeper {
	if !r.Config.Quality.KeepReplies {
		return nil
	}
	r.keeper = &keeper{sampled: !r.Config.Greedy(), inputTokens: r.Config.Workload.MaxInputTokens, isTagged: r.content.IsTagged}
	return r.keeper
}

func (k *keeper) Asking(id int, item workload.Item) { k.inFlight.Store(id, item) }

func (k *keeper) Replied(record journal.Request, answer, reasoning string) {
	asked, _ := k.inFlight.LoadAndDelete(record.ID)
	item, _ := asked.(workload.Item)
	question := workload.Question{Text: item.Prompt}
	if item.Question != nil {
		question = *item.Question
	}
	k.Add(quality.Reply{
		ID:           record.ID,
		Row:          question.Row,
		Question:     quality.Digest(question.Text, item.Images, item.Audio),
		Asked:        quality.Digest(strings.TrimSpace(item.Prompt), item.Images, item.Audio, item.OutputTokens, k.inputTokens),
		Prompt:       item.Prompt,
		Tagged:       k.isTagged(record.ID),
		Sampled:      k.sampled,
		Answers:      question.Answers,
		Text:         answer,
		Reasoning:    reasoning,
		FinishReason: record.FinishReason,
		Error:        record.Error,
	})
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
	for _, reply := range replies {
		if reply.FinishReason == "length" || reply.FinishReason == "max_tokens" {
			cut++
		}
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
