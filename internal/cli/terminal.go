package cli

import (
	"io"
	"os"

	"golang.org/x/term"

	"github.com/wattmark/wattmark/internal/view/report"
)

// terminalWidth is the width of w, or 0 if it is not a terminal that takes codes.
func (env Environment) terminalWidth(w io.Writer) int {
	file, ok := w.(*os.File)
	if !ok || env.Getenv("TERM") == "dumb" || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	width, _, err := term.GetSize(int(file.Fd()))
	if err == nil && width > 0 {
		return width
	}
	return 80
}

func (env Environment) style(w io.Writer, verbose bool) report.Style {
	style := report.Style{Width: 80, Verbose: verbose}
	width := env.terminalWidth(w)
	if width > 0 {
		style.Width = min(width, 100)
		style.Color = env.Getenv("NO_COLOR") == ""
	}
	return style
}
