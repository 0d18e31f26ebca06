// Package report shows a result: as a summary for the terminal, and as tables for
// other programs. It only arranges figures that are already in the result.
package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/journal"
	"github.com/wattmark/wattmark/internal/result"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/stats"
)

// Style fits a summary to where it is shown.
type Style struct {
	Color   bool
	Width   int  // to wrap prose at
	Verbose bool // list the devices even if there is only one
}

// Terminal codes.
const (
	bold   = "1"
	yellow = "33"
)

const unknown = "unknown"

type summary struct {
	strings.Builder
	style Style
	r     *result.Result
}

// Summary writes the result for a person to read.
func Summary(w io.Writer, r *result.Result, style Style) error {
	s := &summary{style: style, r: r}
	s.heading()
	if r.Window.Seconds != nil {
		s.headline()
		s.energy()
		s.devices()
		s.latency()
		s.throughput()
	}
	s.warnings()
	s.line("")
	s.line("Result: " + Printable(r.Dir))
	_, err := io.WriteString(w, s.String())
	return err
}

func (s *summary) paint(code, text string) string {
	if !s.style.Color {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

func (s *summary) line(text string) { s.WriteString(text + "\n") }

func (s *summary) prose(lead, text string) { s.line(wrap(lead, text, s.style.Width)) }

func (s *summary) table(rows [][]string) {
	lines := columns(rows)
	s.line("")
	s.line(s.paint(bold, lines[0]))
	for _, l := range lines[1:] {
		s.line(l)
	}
}

func (s *summary) heading() {
	title := cmp.Or(s.r.Setup.Model, s.r.Setup.Command)
	var names []string
	counts := map[string]int{}
	for _, d := range s.r.Energy.Devices {
		if counts[d.Name]++; counts[d.Name] == 1 {
			names = append(names, d.Name)
		}
	}
	for i, name := range names {
		if counts[name] > 1 {
			names[i] = fmt.Sprintf("%d × %s", counts[name], name)
		}
	}
	if len(names) > 0 {
		title += " on " + strings.Join(names, " + ")
	}
	if w := s.r.Window.Seconds; w != nil {
		title += fmt.Sprintf(": %s in %s s", requests(s.r.Requests.Sent), number(*w))
	}
	s.line(s.paint(bold, Printable(title)))
	switch {
	case slices.ContainsFunc(s.r.Warnings, func(w result.Warning) bool { return w.Code == result.StillRunning }):
		s.line(s.paint(yellow, "Not finished yet."))
	case s.r.Status == journal.Failed:
		s.line(s.paint(yellow, wrap("Failed: ", s.r.Error, s.style.Width)))
	case s.r.Status == journal.Interrupted && s.r.Window.Seconds == nil:
		s.line(s.paint(yellow, "Interrupted: nothing had been measured yet."))
	case s.r.Status == journal.Interrupted:
		s.line(s.paint(yellow, "Interrupted: the figures cover only a part of the run."))
	}
}

func (s *summary) headline() {
	e := s.r.Energy
	s.line("")
	if e.JPerOutputToken.Estimate == nil {
		s.prose("  ", "Joules per output token are unknown: "+e.JPerOutputToken.Reason+".")
		return
	}
	value, interval := estimate(*e.JPerOutputToken.Estimate)
	main, aside, gap := value+" J per output token", fmt.Sprintf("(95 %% interval %s, %s)", interval, s.basis()), "  "
	if len(main)+len(aside)+4 > s.style.Width {
		gap = "\n  "
	}
	s.line("  " + s.paint(bold, main) + gap + aside)
	switch *e.Basis {
	case sensor.Simulated:
		s.prose("  ", "A simulator gave these figures, speed too; they describe no real hardware.")
	case sensor.Modelled:
		s.prose("  ", "This is an estimate from a model, not a measurement.")
	case sensor.Measured:
		if p := e.Devices[0].SensorAccuracy.Percent; p != nil {
			s.prose("  ", fmt.Sprintf("The sensor itself may be off by %g %%, which the interval leaves out.", *p))
		}
	}
}

func (s *summary) basis() string {
	if s.r.Energy.Basis == nil {
		return unknown
	}
	return Printable(string(*s.r.Energy.Basis))
}

func (s *summary) energy() {
	e := s.r.Energy
	if e.TotalJ.Estimate == nil {
		return
	}
	var scope []string
	for _, kind := range e.Scope {
		scope = append(scope, strings.ToUpper(Printable(string(kind))))
	}
	rows := [][]string{{fmt.Sprintf("Energy (%s, %s)", strings.Join(scope, "+"), s.basis()), "", "95 % interval"}}
	var reasons []string
	add := func(name string, f result.Figure, unit string) {
		rows = append(rows, append([]string{"  " + name}, figure(f, unit)...))
		if f.Estimate == nil && f.Reason != e.JPerOutputToken.Reason && !slices.Contains(reasons, f.Reason) {
			reasons = append(reasons, f.Reason)
		}
	}
	add("per output token", e.JPerOutputToken, "J")
	add("  of that, above idle", e.AboveIdleJPerOutputToken, "J")
	add("per token, in and out", e.JPerToken, "J")
	add("per request", e.JPerRequest, "J")
	add("total", e.TotalJ, "J")
	add("mean power", e.MeanW, "W")
	add("idle power", e.IdleW, "W")
	s.table(rows)
	for _, reason := range reasons {
		s.prose("  unknown: ", reason)
	}
}

func figure(f result.Figure, unit string) []string {
	if f.Estimate == nil {
		return []string{unknown, ""}
	}
	value, interval := estimate(*f.Estimate)
	return []string{value + " " + unit, interval}
}

func (s *summary) devices() {
	devices := s.r.Energy.Devices
	if len(devices) == 0 || len(devices) == 1 && !s.style.Verbose && (s.r.Energy.TotalJ.Estimate != nil || devices[0].TotalJ.Estimate == nil) {
		return
	}
	rows := [][]string{{"Devices", "energy", "95 % interval", "basis", "read by"}}
	for _, d := range devices {
		how := d.Sensor + " " + string(d.Method)
		if d.UpdatePeriodMS != nil && s.style.Verbose {
			how += fmt.Sprintf(", %s ms", fixed(*d.UpdatePeriodMS, 0))
		}
		name := d.ID
		if d.Index != "" { // a UUID would push the table past 80 columns
			name = fmt.Sprintf("GPU %s on %s", d.Index, d.Host)
		}
		row := append([]string{"  " + Printable(name)}, figure(d.TotalJ, "J")...)
		rows = append(rows, append(row, Printable(string(d.Basis)), Printable(how)))
	}
	s.table(rows)
}

func (s *summary) latency() {
	l := s.r.LatencyMS
	if l.Request == nil {
		return
	}
	rows := [][]string{{"Latency (ms)", "median", "mean", "p90", "p99"}}
	add := func(name string, v *stats.Summary) {
		if v != nil {
			rows = append(rows, []string{"  " + name, number(v.P50), number(v.Avg), number(v.P90), number(v.P99)})
		}
	}
	add("to the first token", l.TTFT)
	add("between tokens", l.ITL)
	add("whole request", l.Request)
	s.table(rows)
	if l.TTFT == nil {
		s.prose("  ", "Token times are unknown. They need --streaming, and a server that streams.")
	}
}

func (s *summary) throughput() {
	c := s.r.Requests
	s.line("")
	s.line(s.paint(bold, "Throughput"))
	if c.OK > 0 && c.PerSecond != nil {
		rates := number(*c.PerSecond) + " requests/s"
		if c.OutputTokensPerSecond != nil {
			rates = number(*c.OutputTokensPerSecond) + " output tokens/s, " + rates
		}
		s.line("  " + rates)
	}
	outcome := fmt.Sprintf("%s succeeded, %s failed", requests(c.OK), count(c.Failed-c.CutOff))
	if c.CutOff > 0 {
		outcome += fmt.Sprintf(", %s cut off", count(c.CutOff))
	}
	s.prose("  ", outcome)
	if c.OK > 0 && c.OutputTokens != nil && c.TokenSource != nil {
		tokens := count(*c.OutputTokens) + " output tokens"
		if c.InputTokens != nil {
			tokens = count(*c.InputTokens) + " input and " + tokens
		}
		by := map[string]string{"usage": "the server", "tokenizer": "its tokenizer", "chunks": "streamed events"}[*c.TokenSource]
		s.prose("  ", tokens+", counted by "+cmp.Or(by, unknown))
	}
}

func (s *summary) warnings() {
	headline := s.r.Energy.JPerOutputToken
	first := true
	for _, w := range s.r.Warnings {
		if s.r.Window.Seconds != nil && headline.Estimate == nil && strings.Contains(w.Message, headline.Reason) {
			continue // the headline has just said it
		}
		if first {
			s.line("")
			s.line(s.paint(bold+";"+yellow, "Before you quote these figures"))
			first = false
		}
		s.prose("  - ", w.Message)
	}
}
