package main

import (
	"strings"
)

// markdown is a page's blocks, in order.
type markdown struct{ blocks []string }

func (m *markdown) String() string { return strings.Join(m.blocks, "\n\n") + "\n" }

func (m *markdown) paragraph(text string) { m.blocks = append(m.blocks, text) }

func (m *markdown) heading(level int, title string) {
	m.paragraph(strings.Repeat("#", level) + " " + title)
}

func (m *markdown) verbatim(text string) {
	m.paragraph("```text\n" + strings.TrimSpace(text) + "\n```")
}

func (m *markdown) table(header []string, rows [][]string) {
	lines := []string{tableLine(header), strings.Repeat("|---", len(header)) + "|"}
	for _, row := range rows {
		lines = append(lines, tableLine(row))
	}
	m.paragraph(strings.Join(lines, "\n"))
}

func tableLine(cells []string) string {
	var escaped []string
	for _, cell := range cells {
		escaped = append(escaped, strings.ReplaceAll(oneLine(cell), "|", `\|`))
	}
	return "| " + strings.Join(escaped, " | ") + " |"
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func code(text string) string { return "`" + text + "`" }

// childKey is the dotted key of a field of parent, which is empty at a document's top.
func childKey(parent, name string) string {
	if parent == "" {
		return name
	}
	return parent + "." + name
}
