package proxy

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/sensor"
)

// A call is one request to a model, until its energy is known. The ledger's lock guards it.
type call struct {
	number        int
	start         time.Time
	model, tenant string
	streaming     bool
	size          int            // of its body
	reply         protocol.Reply // its End is zero while it is in flight

	modelLabel, tenantLabel string // empty until something has been booked
	// charge is NaN where a part of it is not known, and why says why of its total.
	charge result.Charge
	why    string
	basis  sensor.Basis
	// alone is its time, with each moment divided by the requests then in flight.
	alone   float64
	settled bool
	done    chan struct{} // closed when it is
}

func (c *call) ended() bool { return !c.reply.End.IsZero() }

// await waits until it is settled, but for no longer than that.
func (c *call) await(ctx context.Context, longest time.Duration) {
	select {
	case <-c.done:
	case <-ctx.Done():
	case <-time.After(longest):
	}
}

// request is the call as a journal has it, on the clock that was zero then.
func (c *call) request(zero time.Time) journal.Request {
	at := func(t time.Time) *time.Duration {
		if t.IsZero() {
			return nil
		}
		return new(t.Sub(zero))
	}
	r := c.reply
	record := journal.Request{
		Phase: journal.Measured, ID: c.number, Model: c.model, Tenant: c.tenant, Start: r.Sent.Sub(zero),
		FirstToken: at(r.FirstToken), SecondToken: at(r.SecondToken), LastToken: at(r.LastToken), End: at(r.End),
		InputTokens: r.InputTokens, OutputTokens: r.OutputTokens, CachedTokens: r.CachedTokens, FirstTokens: r.FirstTokens(),
		TokenSource: r.TokenSource, FinishReason: r.FinishReason, ModelLoad: r.ModelLoad,
	}
	if r.Err != nil {
		record.Error = r.Err.Error()
		record.CutOff = errors.Is(r.Err, errStopped)
	}
	return record
}

func (c *call) lose(why string) {
	c.charge = result.Charge{TotalJ: math.NaN(), AboveIdleJ: math.NaN(), PrefillJ: math.NaN()}
	c.why = why
}

// A receipt is the answer about one request. What is not known is nil.
type receipt struct {
	Format string `json:"format"`
	ID     string `json:"id"`
	Status string `json:"status"` // in_flight, settling or done
	Model  string `json:"model"`
	Tenant string `json:"tenant"`

	Start        time.Time `json:"start"`
	FirstTokenS  *float64  `json:"first_token_s"`
	Seconds      *float64  `json:"seconds"`
	OK           *bool     `json:"ok"`
	Error        *string   `json:"error"`
	InputTokens  *int      `json:"input_tokens"`
	OutputTokens *int      `json:"output_tokens"`
	TokenSource  *string   `json:"token_source"`

	// TotalJ is its modelled share. The split is learnt from the last minute, or 2,000 requests.
	TotalJ     *float64      `json:"total_j"`
	AboveIdleJ *float64      `json:"above_idle_j"`
	PrefillJ   *float64      `json:"prefill_j"`
	DecodeJ    *float64      `json:"decode_j"`
	Basis      *sensor.Basis `json:"basis"`
	// Reason is that of the first of the figures that is nil.
	Reason string `json:"reason,omitempty"`
}

func (c *call) receipt(id string) receipt {
	row := store.RowOf(c.request(c.reply.Sent), 0)
	r := receipt{Format: "wattmark.receipt/1", ID: id, Status: "in_flight", Model: c.model, Tenant: c.tenant, Start: c.reply.Sent.UTC(), FirstTokenS: row.FirstTokenS, Reason: "it has not finished"}
	if !c.ended() {
		return r
	}
	r.Seconds = row.EndS
	r.OK = &row.OK
	r.Error = row.Error
	r.InputTokens = row.InputTokens
	r.OutputTokens = row.OutputTokens
	r.TokenSource = row.TokenSource
	r.Status = "settling"
	r.Reason = "the sensors have not yet shown its end; ask again"
	if !c.settled {
		return r
	}
	row.SetEnergy(c.charge)
	r.Status = "done"
	r.TotalJ = row.TotalJ
	r.AboveIdleJ = row.AboveIdleJ
	r.PrefillJ = row.PrefillJ
	r.DecodeJ = row.DecodeJ
	r.Basis = new(c.basis)
	r.Reason = ""
	switch {
	case r.TotalJ == nil:
		r.Basis = nil
		r.Reason = c.why
	case r.AboveIdleJ == nil:
		r.Reason = "idle power was not yet known; it is learnt when no request is in flight for some seconds"
	case r.PrefillJ == nil:
		r.Reason = "the traffic around it could not tell prefill from decode"
	}
	return r
}
