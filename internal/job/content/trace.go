package content

import (
	"fmt"

	"github.com/wattmark/wattmark/internal/bench/media"
	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
	"github.com/wattmark/wattmark/internal/notice/setting"
)

func (c *Content) readTrace(mix *workload.Mix, able protocol.Able) (err error) {
	w := c.cfg.Workload
	t := c.cfg.Traffic
	c.Trace, err = w.Layout.ReadTrace(w.InputFile, w.InputTokens, w.OutputTokens, w.Seed)
	if err != nil {
		return err
	}
	if err := c.Trace.Keep(w.TracePart); err != nil {
		return fmt.Errorf("%s %w", w.InputFile, err)
	}
	c.dataset = w.InputFile + "@" + c.Trace.Digest
	mix.Texts = c.Trace
	if c.Trace.NeedsWords() {
		c.words = c.Trace.Words
	}
	_, hasOutputs := c.Trace.Complete()
	switch {
	case able.Ranks || able.NeedsImages:
		return notice.Errorf("a trace has one text for each request, which %s does not take", c.endpointType()).Fix("give it plain %s data", runsetting.InputFile)
	case c.Trace.HasImages() && !able.Images:
		return notice.Errorf("%s names images, which %s does not take", w.InputFile, c.endpointType()).Fix("use multimodal, or remove them")
	case t.Speed > 0 && !c.Trace.Timed():
		return notice.Errorf("not every request in %s has a timestamp to send it at", w.InputFile).
			Fix("pace them with %s or %s", setting.Concurrency, runsetting.RequestRate).
			Fix("its conversations with %s", runsetting.SessionConcurrency)
	case w.ExactOutput && w.OutputTokens.Mean == 0 && !hasOutputs:
		return notice.Errorf("%s needs a length, which not every request in %s has", setting.ExactOutput, w.InputFile).Fix("give %s", runsetting.OutputTokens)
	}
	if err := c.meetNeeds(c.Trace.Needs, able, c.Trace.JoinTexts); err != nil {
		return err
	}
	if w.Sessions != nil {
		c.Sessions = c.Trace.Sessions(mix, w.Sessions.DelayRatio).Limit(w.Sessions.Count, t.Requests)
	}
	c.noteOfTrace()
	c.noteOfReading()
	return c.Trace.LoadImages(media.ImageFile)
}

// noteOfReading says what reading the trace had to assume.
func (c *Content) noteOfReading() {
	trace := c.Trace
	assumed := func(format string, args ...any) {
		c.Notes.Add(runcode.TraceAssumed, "%s", c.names.Sprintf(format, args...))
	}
	if trace.CouldBeSeconds && c.cfg.Traffic.Speed > 0 {
		assumed("The trace's timestamps are read as milliseconds, so it lasts %s. If they are seconds, give %s.", trace.At(trace.Len()-1), runsetting.TimeUnit.To("s"))
	}
	if trace.BlocksInferred {
		assumed("By their number, each of the trace's hash_ids stands for %d tokens. %s sets that.", trace.BlockTokens, runsetting.BlockTokens)
	}
	if trace.Failed > 0 {
		assumed("%d of the trace's rows have no response tokens, which marks a request that failed, and are left out.", trace.Failed)
	}
}

// noteOfTrace says what of the trace, or of the settings beside it, does not do what it seems to.
func (c *Content) noteOfTrace() {
	w := c.cfg.Workload
	t := c.cfg.Traffic
	hasInputs, hasOutputs := c.Trace.Complete()
	if w.Sessions == nil && c.Trace.HasSessions() {
		c.unused("The trace's session ids are not used, so no request carries earlier turns. To hold its conversations, give %s.", runsetting.SessionConcurrency)
	}
	if c.Trace.HasPauses() && (w.Sessions == nil || !c.Trace.HasSessions()) {
		c.unused("The trace's delays are not used. They come between the turns of one session_id, with %s.", runsetting.SessionConcurrency)
	}
	if t.Speed == 0 && c.Trace.HasTimes() {
		c.unused("The trace's timestamps are not used, as another pace was asked for.")
	}
	if t.Speed > 0 && t.Requests > c.Trace.Len() {
		c.unused("The trace has only %d requests, so %s changes nothing.", c.Trace.Len(), runsetting.RequestCount)
	}
	if hasInputs && w.InputGiven {
		c.unused("Each request of the trace has a prompt or its length, so %s and its deviation change nothing.", runsetting.InputTokens)
	}
	if hasOutputs && w.OutputGiven {
		c.unused("Each request of the trace has a reply's length, so %s and its deviation change nothing.", runsetting.OutputTokens)
	}
	switch {
	case c.Sessions != nil:
		c.Notes = append(c.Notes, t.Unreached(c.Sessions.Len(), "the trace's conversations")...)
	case t.Requests == 0 && t.IntervalSeconds == 0:
		c.Notes = append(c.Notes, t.Unreached(c.Trace.Len(), c.names.Sprintf("%s", runsetting.RequestCount))...)
	}
	// A misspelt key would otherwise pass for a field of the request, beside a usual length.
	keys := c.Trace.OtherKeys()
	keys = keys[:min(len(keys), 8)]
	switch {
	case len(keys) == 0:
	case w.Layout.Format == "":
		c.Notes.Add(runcode.TraceAssumed, "The trace's keys %.40q are not a trace's own, so they are sent as fields of their requests.", keys)
	default:
		c.Notes.Add(runcode.TraceAssumed, "The keys %.40q are not those of a %s file, and are not used. Fields of a request go under extra.", keys, w.Layout.Format)
	}
	if !hasInputs && !w.InputGiven {
		c.Notes.Add(runcode.TraceAssumed, "Some of the trace's requests have no text and no input_length, so they have %d tokens. %s sets that.", w.InputTokens.Mean, c.names.Sprintf("%s", runsetting.InputTokens))
	}
}
