package drive

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
)

// sendBatches hands the prompts to a worker: all at once, unless the engine is one that
// leaves the batching to its caller. A batch that fails ends the run.
func (s *sending) sendBatches(ctx context.Context) (Outcome, error) {
	size := cmp.Or(s.options.BatchSize, s.Count)
	for first := 0; first < s.Count; first += size {
		count := min(size, s.Count-first)
		err := s.sendBatch(ctx, first, count)
		if err != nil && ctx.Err() != nil {
			return s.outcome, context.Cause(ctx)
		}
		if err != nil {
			return s.outcome, fmt.Errorf("the engine failed on a batch of %d: %w", count, err)
		}
	}
	return s.outcome, nil
}

func (s *sending) sendBatch(ctx context.Context, first, count int) error {
	var records []journal.Request
	var prompts []string
	for n := range count {
		record, item := s.item(first + n)
		records = append(records, record)
		prompts = append(prompts, item.Prompt)
	}
	due := time.Now()
	for i := range records {
		records[i].Start = s.recorder.At(due)
		s.recorder.Request(records[i])
	}
	s.options.Watcher.Asking()
	replies, peak := s.server.Generate(ctx, prompts)
	s.options.Watcher.Answered()
	s.quietSince = s.recorder.Now()
	s.warmedUp += count
	s.peakBytes = max(s.peakBytes, peak)
	for i, reply := range replies {
		s.addTimes(ctx, &records[i], &reply, due)
		s.finish(ctx, &records[i], &reply)
		s.count(reply.Err, reply.End)
	}
	return replies[0].Err
}
