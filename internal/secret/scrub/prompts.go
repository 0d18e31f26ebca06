package scrub

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/wattmark/wattmark/internal/secret"
)

var promptName = regexp.MustCompile(`(?i)^(.*[_-])?(system|messages?|documents?|prompts?|prefix|suffix|instructions?|contents?|texts?|inputs?|input_ids|` +
	`context|history|preamble|query|question|passages|prediction|description|images?)$|^system.?(prompt|instruction|message)s?$`)

// WithoutPrompts returns a copy of a request's fields in which each text for the model is
// replaced by its length and a digest, so that two texts can still be told apart.
func WithoutPrompts(fields map[string]any) map[string]any {
	if fields == nil {
		return nil
	}
	out := make(map[string]any, len(fields))
	for name, value := range fields {
		out[name] = withoutPrompt(value, promptName.MatchString(name))
	}
	return out
}

func withoutPrompt(value any, namedAsPrompt bool) any {
	switch v := value.(type) {
	case string:
		if v != "" && v != secret.Mask && (namedAsPrompt || isProse(v)) {
			return standIn(v)
		}
	case map[string]any:
		if namedAsPrompt {
			return standInForJSON(v)
		}
		return WithoutPrompts(v)
	case []any:
		if namedAsPrompt {
			return standInForJSON(v)
		}
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = withoutPrompt(item, false)
		}
		return out
	}
	return value
}

// isProse tells a sentence from a setting, such as a stop word, also in a script without spaces.
// A setting that is taken for prose is lost from the result, so it asks for several words.
func isProse(text string) bool {
	const words, extraBytes = 4, 16
	return len(strings.Fields(text)) >= words || len(text)-utf8.RuneCountInString(text) >= extraBytes
}

func standIn(text string) string {
	return fmt.Sprintf("%s-%d-chars-%.4x", secret.Mask, utf8.RuneCountInString(text), sha256.Sum256([]byte(text)))
}

func standInForJSON(value any) string {
	encoded, _ := json.Marshal(value) // it was read from JSON or YAML
	return standIn(string(encoded))
}
