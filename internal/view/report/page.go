package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/notice"
)

// Style fits a summary to where it is shown.
type Style struct {
	Color   bool
	Width   int  // to wrap prose at
	Verbose bool // list every device, and each GPU's telemetry
}

// Terminal codes.
const (
	bold   = "1"
	yellow = "33"
)

const unknown = "unknown"

// listed is how many rows of a long list are shown without --verbose.
const listed = 40

// A page is text for the terminal.
type page struct {
	strings.Builder
	style Style
	said  string // the reason that the headline gave for having no figure
}

func (s *page) paint(code, text string) string {
	if !s.style.Color {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

func (s *page) line(text string) { s.WriteString(text + "\n") }

func (s *page) prose(lead, text string) { s.line(wrap(lead, text, s.style.Width)) }

func (s *page) table(rows [][]string) {
	lines := columns(rows)
	s.line("")
	s.line(s.paint(bold, lines[0]))
	for _, l := range lines[1:] {
		s.line(l)
	}
}

func (s *page) cautions(warnings notice.List) {
	first := true
	for _, warning := range warnings {
		if s.said != "" && strings.Contains(warning.Message, s.said) {
			continue
		}
		if first {
			s.line("")
			s.line(s.paint(bold+";"+yellow, "Before you quote these figures"))
			first = false
		}
		s.prose("  - ", warning.Message)
	}
}

func (s *page) notes(warnings notice.List) {
	for _, warning := range warnings {
		s.line("")
		s.prose("Note: ", warning.Message)
	}
}

// verbatim indents another program's lines, and does not wrap them.
func (s *page) verbatim(text string) {
	for line := range strings.Lines(text) {
		s.line("  " + strings.TrimRight(Printable(line), " "))
	}
}

// named lines up rows, each followed by a name of any length.
func (s *page) named(rows [][]string, names []string) {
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

func (s *page) shown(n int) int {
	if s.style.Verbose {
		return n
	}
	return min(n, listed)
}

func (s *page) more(n int) {
	if n > s.shown(n) {
		s.line(fmt.Sprintf("  and %s more, which --verbose lists", FormatCount(n-listed)))
	}
}

func (s *page) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, s.String())
	return err
}

// end adds all the warnings, and writes a page that has no result folder.
func (s *page) end(w io.Writer, warnings notice.List) error {
	s.said = ""
	s.cautions(warnings)
	return s.writeTo(w)
}

// finish adds the warnings and the folder, and writes the page.
func (s *page) finish(w io.Writer, warnings notice.List, dir string) error {
	s.cautions(warnings)
	s.line("")
	s.line("Result: " + Printable(dir))
	return s.writeTo(w)
}
