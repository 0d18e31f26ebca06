package report

import (
	"cmp"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// A ServerGauge is how one of a server's gauges is shown.
type ServerGauge struct {
	journal.Gauge
	Name, Unit string
	Scale      float64
}

// ServerGauges lists them.
func ServerGauges() []ServerGauge {
	return []ServerGauge{
		{journal.Running, "Batch", "requests", 1},
		{journal.Waiting, "Queue", "requests", 1},
		{journal.CacheUsed, "Key-value cache", "%", 100},
	}
}

// A ServerCounter is the name of one of a server's counters.
type ServerCounter struct {
	journal.Counter
	Name string
}

// ServerCounters lists them.
func ServerCounters() []ServerCounter {
	return []ServerCounter{
		{journal.RequestCount, "request"}, {journal.InputCount, "input token"}, {journal.CachedCount, "cached token"},
		{journal.OutputCount, "output token"}, {journal.PreemptionCount, "pre-emption"},
	}
}

// ModelFigures is the energy for a token of each model that was watched.
func ModelFigures(r *result.Result) (rows []NamedFigure) {
	for _, m := range r.ServedModels {
		rows = append(rows, NamedFigure{Name: Printable(cmp.Or(m.Model, "none named")), Figure: m.JPerOutputToken, Unit: "J"})
	}
	return rows
}

// servers shows what each counted of itself. Its figure for a token is news only if wattmark did
// not send all the requests.
func (s *summary) servers() {
	if len(s.r.ServedModels) > 0 {
		s.figures("Per output token", ModelFigures(s.r))
	}
	notOurs := s.r.Requests.Sent == 0 || s.r.Warnings.Has(runcode.OtherClients)
	for _, server := range s.r.Servers {
		title := "The server's own metrics"
		if s.r.Requests.Sent == 0 || len(s.r.Servers) > 1 {
			title = cmp.Or(server.Model, "A model") + " on " + server.Replica
		}
		s.line("")
		s.line(s.paint(bold, Printable(title)))
		if notOurs {
			s.prose("  ", serverEnergy(server.JPerOutputToken))
		}
		s.prose("  ", serverCounts(server))
		for _, g := range ServerGauges() {
			if level, shown := server.Gauges[g.Gauge]; shown {
				s.prose("  ", g.Name+": "+FormatFixed(g.Scale*level.Mean, 1)+" "+g.Unit+" on average, at most "+FormatFixed(g.Scale*level.Max, 0))
			}
		}
	}
}

func serverEnergy(f figures.Figure) string {
	if f.Estimate == nil {
		return "Energy per output token is unknown: " + f.Reason
	}
	value, interval := FormatEstimate(*f.Estimate)
	return value + " J per output token of all its clients (95 % interval " + interval + ")"
}

func serverCounts(server result.Server) string {
	var counts []string
	for _, c := range ServerCounters() {
		if n, counted := server.Counted[c.Counter]; counted {
			counts = append(counts, Counted(n, c.Name))
		}
	}
	return cmp.Or(strings.Join(counts, ", "), "It counts nothing")
}
