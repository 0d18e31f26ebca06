package store

import (
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
)

// servedRow is a row of served.parquet: one read of a server's own metrics. The counts are gains
// since the read before. Engine is empty if the page could not be read.
type servedRow struct {
	FromS        float64 `parquet:"from_s"`
	TimeS        float64 `parquet:"time_s"`
	Replica      string  `parquet:"replica,dict"`
	Model        string  `parquet:"model,dict"`
	Busy         bool    `parquet:"busy"`
	Requests     int     `parquet:"requests"`
	InputTokens  int     `parquet:"input_tokens"`
	OutputTokens int     `parquet:"output_tokens"`
	CachedTokens int     `parquet:"cached_tokens"`
	Preemptions  int     `parquet:"preemptions"`
	Restarted    bool    `parquet:"restarted"`

	Engine      string                    `parquet:"engine,dict"`
	PageModel   string                    `parquet:"page_model,dict"`
	Process     string                    `parquet:"process,dict"`
	Counters    map[journal.Counter]int   `parquet:"counters"`
	Gauges      map[journal.Gauge]float64 `parquet:"gauges"`
	CountsAtEnd bool                      `parquet:"counts_at_end"`
	GaugesLag   bool                      `parquet:"gauges_lag"`
}

func servedRows(r *result.Run) journal.Table[servedRow] {
	return convert(r.Log.Served, func(s journal.Served) servedRow {
		page := zeroIfNil(s.Page)
		return servedRow{
			FromS: secondsOf(s.From, r.Origin), TimeS: secondsOf(s.To, r.Origin), Replica: s.Replica, Model: s.Model,
			Busy: s.Busy, Requests: s.Requests, InputTokens: s.InputTokens, OutputTokens: s.OutputTokens,
			CachedTokens: s.CachedTokens, Preemptions: s.Preemptions, Restarted: s.Restarted,
			Engine: page.Engine, PageModel: page.Model, Process: page.Process, Counters: page.Counters, Gauges: page.Gauges,
			CountsAtEnd: page.CountsAtEnd, GaugesLag: page.GaugesLag,
		}
	})
}

// served is the inverse of servedRows.
func (row servedRow) served(origin time.Duration) journal.Served {
	s := journal.Served{
		Span: journal.Span{From: timeAt(row.FromS, origin), To: timeAt(row.TimeS, origin)}, Replica: row.Replica, Model: row.Model,
		Busy: row.Busy, Requests: row.Requests, InputTokens: row.InputTokens, OutputTokens: row.OutputTokens,
		CachedTokens: row.CachedTokens, Preemptions: row.Preemptions, Restarted: row.Restarted,
	}
	if row.Engine != "" {
		s.Page = &journal.Page{
			Engine: row.Engine, Model: row.PageModel, Process: row.Process, Counters: row.Counters, Gauges: row.Gauges,
			CountsAtEnd: row.CountsAtEnd, GaugesLag: row.GaugesLag,
		}
	}
	return s
}
