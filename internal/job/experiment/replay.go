package experiment

import (
	"fmt"

	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/notice"
)

func (r *run) readTrace(mix *workload.Mix, able protocol.Able) (err error) {
	w := r.cfg.Workload
	t := &r.cfg.Traffic
	r.trace, err = workload.ReadTrace(w.InputFile, w.InputTokens, w.OutputTokens, w.Seed)
	if err != nil {
		return err
	}
	mix.Texts = r.trace
	if r.trace.NeedsWords() {
		r.words = r.trace.Words
	}
	switch _, hasOutputs := r.trace.Complete(); {
	case able.Ranks || able.NeedsImages:
		return fmt.Errorf("a trace has one text for each request, which --endpoint-type %s does not take; give it plain --input-file data", r.cfg.Endpoint.Type)
	case t.Speed > 0 && !r.trace.Timed():
		return fmt.Errorf("not every request in %s has a timestamp to send it at; pace them with --concurrency or --request-rate, or its conversations with --session-concurrency", w.InputFile)
	case w.ExactOutput && w.OutputTokens.Mean == 0 && !hasOutputs:
		return fmt.Errorf("--output-tokens-mean-deterministic needs a length, which not every request in %s has; give --output-tokens-mean", w.InputFile)
	}
	if w.Sessions != nil {
		r.sessions = r.trace.Sessions(mix, w.Sessions.DelayRatio)
	}
	r.noteOfTrace()
	return nil
}

// noteOfTrace says what of the trace, or of the flags beside it, does not do what it seems to.
func (r *run) noteOfTrace() {
	w := r.cfg.Workload
	t := r.cfg.Traffic
	hasInputs, hasOutputs := r.trace.Complete()
	for _, c := range []struct {
		unused  bool
		message string
	}{
		{w.Sessions == nil && r.trace.HasSessions(), "The trace's session ids are not used, so no request carries earlier turns. To hold its conversations, give --session-concurrency."},
		{r.trace.HasPauses() && (w.Sessions == nil || !r.trace.HasSessions()), "The trace's delays are not used. They come between the turns of one session_id, with --session-concurrency."},
		{t.Speed == 0 && r.trace.HasTimes(), "The trace's timestamps are not used, as another pace was asked for."},
		{t.Speed > 0 && t.Requests > r.trace.Len(), fmt.Sprintf("The trace has only %d requests, so --request-count changes nothing.", r.trace.Len())},
		{hasInputs && w.InputGiven, "Each request of the trace has a prompt or its length, so --synthetic-input-tokens-mean and -stddev change nothing."},
		{hasOutputs && w.OutputGiven, "Each request of the trace has a reply's length, so --output-tokens-mean and -stddev change nothing."},
	} {
		if c.unused {
			r.notes.Add(notice.SettingsUnused, "%s", c.message)
		}
	}
	switch {
	case r.sessions != nil:
		r.notes = append(r.notes, t.Unreached(r.sessions.Len(), "the trace's conversations")...)
	case t.Requests == 0 && t.IntervalSeconds == 0:
		r.notes = append(r.notes, t.Unreached(r.trace.Len(), "--request-count")...)
	}
	// A misspelt key would otherwise pass for a field of the request, beside a usual length.
	if keys := r.trace.OtherKeys(); len(keys) > 0 {
		r.notes.Add(notice.TraceAssumed, "The trace's keys %.40q are not a trace's own, so they are sent as fields of their requests.", keys[:min(len(keys), 8)])
	}
	if !hasInputs && !w.InputGiven {
		r.notes.Add(notice.TraceAssumed, "Some of the trace's requests have no text and no input_length, so they have %d tokens. --synthetic-input-tokens-mean sets that.", w.InputTokens.Mean)
	}
}
