package content

import (
	"cmp"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
)

// meetNeeds refuses a file whose requests could not be sent as they are. joinTexts makes one text of
// each of its lists.
func (c *Content) meetNeeds(needs workload.Needs, able protocol.Able, joinTexts func()) error {
	w := c.cfg.Workload
	kind := c.cfg.Endpoint.Type
	foreign := needs.Foreign(cmp.Or(map[string]string{"multimodal": "chat", "vision": "chat", "nvclip": "embeddings"}[kind], kind))
	fitting, _, _ := strings.Cut(foreign, " ")
	composed := w.Prefixes > 0 || w.Batch > 1 || w.Images != nil || w.Audio != nil || w.Sessions != nil && !w.Trace
	switch {
	case foreign != "":
		return notice.Errorf("%s has requests that are written for the %s API, and are sent as they are", w.InputFile, foreign).
			Fix("give %s", runsetting.EndpointType.To(fitting))
	case needs.Messages && !able.Turns:
		return notice.Errorf("%s has system prompts or earlier turns, which this API does not take", w.InputFile).Fix("give %s", runsetting.EndpointType.To("chat"))
	case needs.Messages && composed:
		return notice.Errorf("%s has messages, which are sent as they are", w.InputFile).Fix("drop the prefixes, batches, made-up media or made-up conversations")
	case needs.Unsent != "" && w.Layout.Format != "":
		return notice.Errorf("%s has %q, and of a file's media only images can be sent", w.InputFile, needs.Unsent).Fix("remove that key").Fix("run AIPerf under wattmark measure")
	case needs.Unsent != "":
		c.unused("Of a file's media only images are sent, so %q in %s changes nothing.", needs.Unsent, w.InputFile)
	}
	if needs.GoOn > 0 {
		c.Notes.Add(runcode.TraceAssumed, "Of each conversation in %s only the first question is sent, and %d go on after it. To hold them whole, give %s.",
			w.InputFile, needs.GoOn, c.names.Sprintf("%s", runsetting.DatasetFormat.To(workload.MultiTurn)))
	}
	if needs.Lists && (!able.Batches || able.Ranks || w.Batch > 1) {
		joinTexts()
	}
	return nil
}
