package store

import (
	"cmp"
	"math"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
)

// PowerRow is a row of timeseries.parquet: one reading, as the sensor gave it.
type PowerRow struct {
	// TimeS is in seconds from the window's start.
	TimeS float64 `parquet:"time_s" json:"time_s"`
	// Device is the device's id.
	Device string `parquet:"device,dict" json:"device"`
	// PowerW is as the sensor gave it.
	PowerW *float64 `parquet:"power_w" json:"power_w"`
	// CounterJ starts anywhere. The sensor cpu-model has only this.
	CounterJ *float64 `parquet:"counter_j" json:"counter_j"`
	Basis    string   `parquet:"basis,dict" json:"basis"`
	// The values appeared between the start of the poll before and TimeS.
	PreviousPollS float64 `parquet:"previous_poll_s" json:"previous_poll_s"`
}

const cutOffError = "the run was stopped before this request finished"

// RequestRows lists the measured requests.
func RequestRows(r *result.Run) journal.Table[RequestRow] {
	return func(each func(RequestRow) error) error {
		for i, request := range r.Log.Requests.All() {
			row := RowOf(request, r.Origin)
			if result.Continues(r.Log, request) {
				row.handOver()
			}
			if i < len(r.Charges) {
				row.SetEnergy(r.Charges[i])
			}
			a := r.Result.Energy.Attribution
			if a != nil {
				row.Basis = new(string(a.Basis))
			}
			if err := each(row); err != nil {
				return err
			}
		}
		return nil
	}
}

func unmeasuredRows(r *result.Run) journal.Table[RequestRow] {
	return func(each func(RequestRow) error) error {
		for _, request := range r.Log.Unmeasured.All() {
			if err := each(RowOf(request, r.Origin)); err != nil {
				return err
			}
		}
		return nil
	}
}

// handOver leaves the row's tokens to the period in which its request ends.
func (row *RequestRow) handOver() {
	row.Continues = true
	row.ContinuedInputTokens = row.InputTokens
	row.InputTokens = new(0)
	row.ContinuedOutputTokens = row.OutputTokens
	row.OutputTokens = new(0)
	row.ContinuedCachedTokens = row.CachedTokens
	row.CachedTokens = new(0)
}

// SetEnergy fills in the row's energy.
func (row *RequestRow) SetEnergy(c result.Charge) {
	known := func(joules float64) *float64 {
		if math.IsNaN(joules) {
			return nil
		}
		return &joules
	}
	row.TotalJ, row.AboveIdleJ = known(c.TotalJ), known(c.AboveIdleJ)
	row.PrefillJ, row.DecodeJ = known(c.PrefillJ), known(c.TotalJ-c.PrefillJ)
}

// charged is the inverse of SetEnergy.
func (row RequestRow) charged() result.Charge {
	unknown := new(math.NaN())
	return result.Charge{TotalJ: *cmp.Or(row.TotalJ, unknown), AboveIdleJ: *cmp.Or(row.AboveIdleJ, unknown), PrefillJ: *cmp.Or(row.PrefillJ, unknown)}
}

// PowerRows lists every reading, those outside the window too.
func PowerRows(r *result.Run) journal.Table[PowerRow] {
	return convert(r.Log.Readings, func(reading journal.Reading) PowerRow {
		device := &r.Log.Devices[reading.Device]
		return PowerRow{
			TimeS: (reading.At - r.Origin).Seconds(), PreviousPollS: (reading.Since - r.Origin).Seconds(),
			Device: device.ID, Basis: string(device.Basis), PowerW: reading.Watts, CounterJ: reading.Joules,
		}
	})
}

func convert[From, To any](rows journal.Table[From], to func(From) To) journal.Table[To] {
	return func(each func(To) error) error {
		return rows.Each(func(row From) error { return each(to(row)) })
	}
}

// RowOf is a request's row, with no energy yet, and times from origin.
func RowOf(r journal.Request, origin time.Duration) RequestRow {
	row := columnsOf(&r, origin)
	row.OK = r.OK()
	row.Cold = result.Cold(r)
	if r.CutOff {
		row.Error = new(cutOffError)
	}
	return row
}

// request is the inverse of RowOf and handOver.
func (row *RequestRow) request(origin time.Duration) journal.Request {
	r := fieldsOf(row, origin)
	if row.Continues {
		r.InputTokens = row.ContinuedInputTokens
		r.OutputTokens = row.ContinuedOutputTokens
		r.CachedTokens = row.ContinuedCachedTokens
	}
	if row.CutOff {
		r.Error = ""
	}
	return r
}

func secondsOf(t, origin time.Duration) float64 { return (t - origin).Seconds() }

// timeAt gets the nanosecond back for times up to some weeks from the origin.
func timeAt(seconds float64, origin time.Duration) time.Duration {
	return origin + time.Duration(math.Round(seconds*1e9))
}

func optionalSeconds(t *time.Duration, origin time.Duration) *float64 {
	if t == nil {
		return nil
	}
	return new(secondsOf(*t, origin))
}

func optionalTime(seconds *float64, origin time.Duration) *time.Duration {
	if seconds == nil {
		return nil
	}
	return new(timeAt(*seconds, origin))
}

func nilIfZero[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return new(v)
}

func zeroIfNil[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
