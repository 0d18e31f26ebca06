package report

import (
	"regexp"
	"strings"
)

// This file writes Markdown as GitHub and GitLab read it.

var (
	// An underscore between two letters or digits is plain text, and is in most metrics' names.
	markdownInline = regexp.MustCompile("[\\\\`*\\[\\]<>|~&$#@]|\\b_+|_+\\b|://|www\\.")
	// Text that begins a list or underlines a heading. Any other start of a block is caught inline.
	markdownBlock = regexp.MustCompile(`^([-+=]|\d+[.)])( |$)|^[-=]{2}`)
	markdownMark  = regexp.MustCompile(`[[:punct:]]`)
)

// Markdown keeps a line of text from being read as markup, a link or HTML.
func Markdown(text string) string {
	escape := func(match string) string { return markdownMark.ReplaceAllString(match, `\$0`) }
	text = markdownInline.ReplaceAllStringFunc(strings.TrimSpace(Printable(text)), escape)
	return markdownBlock.ReplaceAllStringFunc(text, escape)
}

// markdownTable takes its first row for the heading, and aligns to the right the columns that are not text.
func markdownTable(rows [][]string, isText func(column int) bool) string {
	width := 0
	for _, row := range rows {
		width = max(width, len(row))
	}
	var b strings.Builder
	for i, row := range rows {
		for column := range width {
			cell := ""
			if column < len(row) {
				cell = Markdown(row[column])
			}
			b.WriteString("| " + cell + " ")
		}
		b.WriteString("|\n")
		if i > 0 {
			continue
		}
		for column := range width {
			rule := "|---:"
			if isText(column) {
				rule = "|---"
			}
			b.WriteString(rule)
		}
		b.WriteString("|\n")
	}
	return b.String()
}

// A screen marks bold text with a character that Printable lets no other text hold.
const boldMark = "\x01"

// markdownLine is a line of a screen as a paragraph, or as an item if it begins with a dash.
func markdownLine(line string) string {
	line, isItem := strings.CutPrefix(strings.TrimSpace(line), "- ")
	var parts []string
	for i, part := range strings.Split(line, boldMark) {
		part = Markdown(part)
		if part == "" {
			continue
		}
		if i%2 == 1 {
			part = "**" + part + "**"
		}
		parts = append(parts, part)
	}
	switch {
	case parts == nil:
		return ""
	case isItem:
		return "- " + strings.Join(parts, " ") + "\n\n"
	}
	return strings.Join(parts, " ") + "\n\n"
}
