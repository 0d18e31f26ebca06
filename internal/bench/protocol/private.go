package protocol

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/wattmark/wattmark/internal/secret/scrub"
)

// withoutContent takes out of an error what the server has quoted of the request: its texts and
// media, its conversation, and the credentials in its own fields, which the client was not given.
func withoutContent(p Prompt, err error) error {
	if isUnreachable(err) { // no server has spoken
		return err
	}
	var secrets scrub.Set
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
	for _, clip := range p.Audio {
		texts = append(texts, clip.Data)
	}
	for _, turn := range p.History {
		texts = append(texts, turn.Answer)
		texts = append(texts, turn.Asked.content()...)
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
