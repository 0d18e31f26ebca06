package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// Style fits a summary to where it is shown.
type Style struct {
	Color   bool
	Width   int  // to wrap prose at
	Verbose bool // list every device, and each GPU's telemetry
	// Markdown is for a page, such as a CI job's summary, in place of a terminal.
	Markdown bool
}

// Terminal codes.
const (
	bold   = "1"
	yellow = "33"
)

const unknown = "unknown"

// listed is how many rows of a long list are shown without --verbose.
const listed = 40

// A screen is text for the terminal, or the same as Markdown.
type screen struct {
	strings.Builder
	style Style
	said  string // the reason that the headline gave for having no figure
}

func (s *screen) paint(code, text string) string {
	if s.style.Markdown {
		return boldMark + strings.Join(strings.Fields(text), " ") + boldMark
	}
	if !s.style.Color {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

func (s *screen) line(text string) {
	if !s.style.Markdown {
		s.WriteString(text + "\n")
		return
	}
	for line := range strings.Lines(text) {
		s.WriteString(markdownLine(line))
	}
}

func (s *screen) prose(lead, text string) {
	if s.style.Markdown {
		s.line(lead + Printable(text))
		return
	}
	s.line(wrap(lead, text, s.style.Width))
}

// markdownTable writes rows whose first column is text.
func (s *screen) markdownTable(rows [][]string) {
	s.WriteString(markdownTable(rows, func(column int) bool { return column == 0 }) + "\n")
}

func (s *screen) table(rows [][]string) {
	if s.style.Markdown {
		s.markdownTable(rows)
		return
	}
	lines := columns(rows)
	s.line("")
	s.line(s.paint(bold, lines[0]))
	for _, l := range lines[1:] {
		s.line(l)
	}
}

func (s *screen) cautions(warnings notice.List) {
	if len(warnings) > 0 {
		s.line("")
		s.line(s.paint(bold+";"+yellow, "Before you quote these figures"))
	}
	for _, warning := range warnings {
		s.prose("  - ", warning.Message)
	}
}

// unsaid leaves out the warning that the total is null, if the headline has just said why. Where
// several devices have such a warning, the headline had room for only one, so all stay.
func (s *screen) unsaid(warnings notice.List, total figures.Figure) notice.List {
	if total.Estimate != nil || s.said != total.Reason {
		return warnings
	}
	causes := []notice.Code{
		notice.NoSensor, notice.SensorUnreachable, runcode.EngineOnCPU, notice.SensorLost, notice.SensorUnresolved, notice.SensorStale,
	}
	others := slices.DeleteFunc(slices.Clone(warnings), func(w notice.Notice) bool { return slices.Contains(causes, w.Code) })
	if len(others) < len(warnings)-1 {
		return warnings
	}
	return others
}

func (s *screen) notes(warnings notice.List) {
	for _, warning := range warnings {
		s.line("")
		s.prose("Note: ", warning.Message)
	}
}

// verbatim indents another program's lines, and does not wrap them.
func (s *screen) verbatim(text string) {
	for line := range strings.Lines(text) {
		s.line("  " + strings.TrimRight(Printable(line), " "))
	}
}

// named lines up rows, each followed by a name of any length.
func (s *screen) named(rows [][]string, names []string) {
	if s.style.Markdown {
		for i := range rows {
			rows[i] = slices.Insert(rows[i], 0, names[i])
		}
		s.markdownTable(rows)
		return
	}
	for i := range rows {
		rows[i] = slices.Insert(rows[i], 0, "")
	}
	lines := columns(rows)
	indent := len(lines[0])
	for _, l := range lines {
		indent = min(indent, len(l)-len(strings.TrimLeft(l, " ")))
	}
	for i, l := range lines {
		s.line("  " + l[indent:] + "   " + Printable(names[i]))
	}
}

func (s *screen) shown(n int) int {
	if s.style.Verbose {
		return n
	}
	return min(n, listed)
}

func (s *screen) more(n int) {
	if n > s.shown(n) {
		s.line(fmt.Sprintf("  and %s more, which --verbose lists", FormatCount(n-listed)))
	}
}

func (s *screen) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, s.String())
	return err
}

// end adds the warnings, and writes a report that has no result folder.
func (s *screen) end(w io.Writer, warnings notice.List) error {
	s.cautions(warnings)
	return s.writeTo(w)
}

// finish adds the warnings and the folder, and writes the report.
func (s *screen) finish(w io.Writer, warnings notice.List, dir string) error {
	s.cautions(warnings)
	s.line("")
	s.line("Result: " + Printable(dir))
	return s.writeTo(w)
}
