package protocol

import "strings"

// This file tells a model's reasoning from its answer, in a reply whose text is kept.

// A span is a stretch of a reply's text.
type span struct{ from, to int }

// markThought takes the text since from for reasoning.
func (r *reader) markThought(from int) {
	if !r.keepText || len(r.text) == from {
		return
	}
	r.template.forbidden = true // an event that fits a template is not looked into
	for len(r.thoughts) > 0 && r.thoughts[len(r.thoughts)-1].to >= from {
		from = min(from, r.thoughts[len(r.thoughts)-1].from)
		r.thoughts = r.thoughts[:len(r.thoughts)-1]
	}
	r.thoughts = append(r.thoughts, span{from, len(r.text)})
}

// Parts is Text, with what the server marked as reasoning set apart.
func (r *Reply) Parts() (answer, reasoning string) {
	var said, thought strings.Builder
	at := 0
	for _, s := range r.thoughts {
		said.Write(r.text[at:s.from])
		thought.Write(r.text[s.from:s.to])
		at = s.to
	}
	said.Write(r.text[at:])
	return said.String(), thought.String()
}
