package store

import (
	"cmp"
	"math"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
)

// RequestRow is a row of requests.parquet. Times are seconds from window.start.
type RequestRow struct {
	ID           int      `parquet:"id" json:"id"`
	StartS       float64  `parquet:"start_s" json:"start_s"`
	FirstTokenS  *float64 `parquet:"first_token_s" json:"first_token_s"`
	EndS         *float64 `parquet:"end_s" json:"end_s"`
	InputTokens  *int     `parquet:"input_tokens" json:"input_tokens"`
	OutputTokens *int     `parquet:"output_tokens" json:"output_tokens"`
	OK           bool     `parquet:"ok" json:"ok"`
	Error        *string  `parquet:"error" json:"error"`
	TotalJ       *float64 `parquet:"total_j" json:"total_j"`
	AboveIdleJ   *float64 `parquet:"above_idle_j" json:"above_idle_j"`
	Basis        *string  `parquet:"basis,dict" json:"basis"`

	LastTokenS        *float64 `parquet:"last_token_s" json:"last_token_s"`
	SendLagS          float64  `parquet:"send_lag_s" json:"send_lag_s"`
	AskedInputTokens  *int     `parquet:"asked_input_tokens" json:"asked_input_tokens"`
	AskedOutputTokens *int     `parquet:"asked_output_tokens" json:"asked_output_tokens"`
	CachedTokens      *int     `parquet:"cached_tokens" json:"cached_tokens"`
	TokenSource       *string  `parquet:"token_source,dict" json:"token_source"`
	FinishReason      *string  `parquet:"finish_reason,dict" json:"finish_reason"`
	ModelLoadS        *float64 `parquet:"model_load_s" json:"model_load_s"`
	Cold              bool     `parquet:"cold" json:"cold"`
	CutOff            bool     `parquet:"cut_off" json:"cut_off"`
	Phase             string   `parquet:"phase,dict" json:"phase"`
	SecondTokenS      *float64 `parquet:"second_token_s" json:"second_token_s"`
	Model             *string  `parquet:"model,dict" json:"model"`
	Session           *int     `parquet:"session" json:"session"`
	Turn              *int     `parquet:"turn" json:"turn"`
	PrefillJ          *float64 `parquet:"prefill_j" json:"prefill_j"`
	DecodeJ           *float64 `parquet:"decode_j" json:"decode_j"`
	Tenant            *string  `parquet:"tenant,dict" json:"tenant"`
	FirstTokens       *int     `parquet:"first_tokens" json:"first_tokens"`
	// Continues says that the request ends in a later period of a proxy, and is counted there. Its
	// tokens here are 0, so that rows can be added up, and the Continued ones are those of all of it.
	Continues             bool `parquet:"continues" json:"continues"`
	ContinuedInputTokens  *int `parquet:"continued_input_tokens" json:"continued_input_tokens"`
	ContinuedOutputTokens *int `parquet:"continued_output_tokens" json:"continued_output_tokens"`
	ContinuedCachedTokens *int `parquet:"continued_cached_tokens" json:"continued_cached_tokens"`
}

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
			if a := r.Result.Energy.Attribution; a != nil {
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
	if r.CutOff {
		r.Error = cutOffError
	}
	return RequestRow{
		ID: r.ID, Phase: string(r.Phase), OK: r.OK(), Error: text(r.Error), CutOff: r.CutOff, Cold: result.Cold(r),
		StartS: (r.Start - origin).Seconds(), SendLagS: r.Lag.Seconds(), ModelLoadS: toSeconds(r.ModelLoad, 0),
		FirstTokenS: toSeconds(r.FirstToken, origin), LastTokenS: toSeconds(r.LastToken, origin), EndS: toSeconds(r.End, origin),
		InputTokens: r.InputTokens, OutputTokens: r.OutputTokens, CachedTokens: r.CachedTokens,
		AskedInputTokens: r.AskedInput, AskedOutputTokens: r.AskedOutput,
		TokenSource: text(r.TokenSource), FinishReason: text(r.FinishReason),
		SecondTokenS: toSeconds(r.SecondToken, origin), Model: text(r.Model), Tenant: text(r.Tenant), Session: ordinal(r.Session), Turn: ordinal(r.Turn),
		FirstTokens: ordinal(r.FirstTokens),
	}
}

// request is the inverse of RowOf.
func (row RequestRow) request(origin time.Duration) journal.Request {
	r := journal.Request{
		ID: row.ID, Phase: journal.Phase(row.Phase), CutOff: row.CutOff,
		Start: *toTime(&row.StartS, origin), Lag: *toTime(&row.SendLagS, 0), ModelLoad: toTime(row.ModelLoadS, 0),
		FirstToken: toTime(row.FirstTokenS, origin), LastToken: toTime(row.LastTokenS, origin), End: toTime(row.EndS, origin),
		InputTokens: row.InputTokens, OutputTokens: row.OutputTokens, CachedTokens: row.CachedTokens,
		AskedInput: row.AskedInputTokens, AskedOutput: row.AskedOutputTokens,
		TokenSource: orEmpty(row.TokenSource), FinishReason: orEmpty(row.FinishReason),
		SecondToken: toTime(row.SecondTokenS, origin), Model: orEmpty(row.Model), Tenant: orEmpty(row.Tenant),
	}
	if row.FirstTokens != nil {
		r.FirstTokens = *row.FirstTokens
	}
	if row.Session != nil && row.Turn != nil {
		r.Session = *row.Session
		r.Turn = *row.Turn
	}
	if row.Continues {
		r.InputTokens = row.ContinuedInputTokens
		r.OutputTokens = row.ContinuedOutputTokens
		r.CachedTokens = row.ContinuedCachedTokens
	}
	if !row.CutOff {
		r.Error = orEmpty(row.Error)
	}
	return r
}

func toSeconds(t *time.Duration, origin time.Duration) *float64 {
	if t == nil {
		return nil
	}
	return new((*t - origin).Seconds())
}

// toTime gets the nanosecond back for times up to some weeks from the origin.
func toTime(seconds *float64, origin time.Duration) *time.Duration {
	if seconds == nil {
		return nil
	}
	return new(timeAt(*seconds, origin))
}

func timeAt(seconds float64, origin time.Duration) time.Duration {
	return origin + time.Duration(math.Round(seconds*1e9))
}

func text(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

func orEmpty(s *string) string {
	if s == nil {
		return ""
	}
	return *s
}

func ordinal(n int) *int {
	if n == 0 {
		return nil
	}
	return &n
}
