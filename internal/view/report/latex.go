package report

import "strings"

// This file writes LaTeX that needs no package but booktabs.

// LaTeX keeps a line of text from being read as commands.
func LaTeX(text string) string {
	return strings.NewReplacer(
		`\`, `\textbackslash{}`, `~`, `\textasciitilde{}`, `^`, `\textasciicircum{}`,
		`<`, `\textless{}`, `>`, `\textgreater{}`, `|`, `\textbar{}`, `×`, `\(\times\)`, `–`, `--`, `--`, `-{}-`,
		`&`, `\&`, `%`, `\%`, `$`, `\$`, `#`, `\#`, `_`, `\_`, `{`, `\{`, `}`, `\}`,
		// At the start of a row, these would be taken for arguments of the line break before it.
		`[`, `{[}`, `*`, `{*}`,
	).Replace(Printable(text))
}

// latexTable takes its first row for the heading, and aligns to the right the columns that are not text.
func latexTable(rows [][]string, isText func(column int) bool) string {
	var b strings.Builder
	b.WriteString("% Needs \\usepackage{booktabs}.\n\\begin{tabular}{")
	for column := range rows[0] {
		alignment := "r"
		if isText(column) {
			alignment = "l"
		}
		b.WriteString(alignment)
	}
	b.WriteString("}\n\\toprule\n")
	for i, row := range rows {
		cells := make([]string, len(row))
		for column, cell := range row {
			cells[column] = LaTeX(cell)
		}
		b.WriteString(strings.Join(cells, " & ") + " \\\\\n")
		if i == 0 {
			b.WriteString("\\midrule\n")
		}
	}
	b.WriteString("\\bottomrule\n\\end{tabular}\n")
	return b.String()
}
