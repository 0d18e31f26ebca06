package scrub

import (
	"regexp"
	"strings"

	"github.com/wattmark/wattmark/internal/secret"
)

// This file finds prompts and replies that a message labels as such.

const contentName = `(?i)\b(?:prompt|content|reasoning_content|text|generated_text|text_input|text_output|input_value|response)["']?\s*[:=]\s*`

// labelledContent finds a prompt or a reply by its field's name, and as a list of tokens.
var labelledContent = []*regexp.Regexp{
	regexp.MustCompile(contentName + `"((?:[^"\\\n]|\\.)+)`),
	regexp.MustCompile(contentName + `'((?:[^'\\\n]|\\.)+)`),
	regexp.MustCompile(`(?i)(?:token_?ids|input_ids|tokens|prompt)["']?\s*[:=]\s*[\[(]+\s*(\d+(?:,\s*\d+){3,})`),
}

// openers has a character of every match of labelledContent.
const openers = `"'[(`

func maskContent(text string) string {
	if !strings.ContainsAny(text, openers) {
		return text
	}
	for _, pattern := range labelledContent {
		text = secret.MaskMatches(pattern, text)
	}
	return text
}
