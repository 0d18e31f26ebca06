package protocol

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/secret/scrub"
)

// withoutContent takes out of an error what the server has quoted of the request: its texts and
// media, its conversation, and the credentials in its own fields, which the client was not given.
func withoutContent(p Prompt, err error) error {
	if isUnreachable(err) { // no server has spoken
		return err
	}
	var secrets scrub.Set
	p.Extra = decoded(p.Extra)
	secrets.AddFields(p.Extra)
	message := scrub.WithoutQuotes(secrets.Scrub(err.Error()), p.content())
	if message == err.Error() {
		return err
	}
	if r, ok := errors.AsType[*refusal](err); ok {
		return &refusal{status: r.status, noModel: r.noModel, message: message}
	}
	if _, ok := errors.AsType[*unfit](err); ok {
		return &unfit{message}
	}
	return errors.New(message)
}

// content is all in a prompt that is the user's to keep private.
func (p Prompt) content() []string {
	texts := slices.Concat(p.Texts, p.Images, sentencesIn(p.Extra))
	texts = append(texts, p.messageTexts()...)
	for _, clip := range p.Audio {
		texts = append(texts, clip.Data)
	}
	for _, turn := range p.History {
		texts = append(texts, turn.Answer)
		texts = append(texts, turn.Asked.content()...)
	}
	return texts
}

// decoded copies fields, of which some may still be JSON as a file has it.
func decoded(fields map[string]any) map[string]any {
	copied, _ := asObject(string(encode(fields)))
	return copied
}

// messageTexts is every text in a file's messages, less the words that give them their form.
func (p Prompt) messageTexts() (texts []string) {
	var gather func(key, value gjson.Result, depth int)
	gather = func(key, value gjson.Result, depth int) {
		switch {
		case key.Str == "role", key.Str == "type":
		case value.Type == gjson.String:
			texts = append(texts, value.Str)
		case value.Type == gjson.JSON && depth > maxPartDepth:
			texts = append(texts, value.Raw)
		case value.Type == gjson.JSON:
			for innerKey, inner := range value.ForEach {
				gather(innerKey, inner, depth+1)
			}
		}
	}
	for _, message := range p.Messages {
		gather(gjson.Result{}, gjson.ParseBytes(message), 0)
	}
	return texts
}

// sentencesIn finds the likes of a system prompt among extra fields. A single word in ASCII is
// a setting, which an error must be able to name.
func sentencesIn(value any) (sentences []string) {
	switch v := value.(type) {
	case map[string]any:
		for _, inner := range v {
			sentences = append(sentences, sentencesIn(inner)...)
		}
	case []any:
		for _, inner := range v {
			sentences = append(sentences, sentencesIn(inner)...)
		}
	case string:
		if strings.Contains(v, " ") || len(v) != utf8.RuneCountInString(v) {
			return []string{v}
		}
	}
	return sentences
}
