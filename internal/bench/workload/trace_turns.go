package workload

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
)

// This file reads a line that is a whole conversation: AIPerf's, MT-Bench's or ShareGPT's.

func (r *traceReader) readConversation(line object) (err error) {
	var turns []entry
	if line.isShareGPTs() {
		turns, err = r.shareGPTsTurns(line)
	} else {
		turns, err = r.listedTurns(line.get("turns"))
	}
	// No id in JSON reads like the number of a line.
	session := cmp.Or(line.get("session_id").Raw, fmt.Sprint("line ", r.lines))
	for i := 0; i < len(turns) && err == nil; i++ {
		turns[i].session = session
		turns[i].chain = session
		turns[i].waitsFirst = true
		err = r.add(turns[i])
	}
	return err
}

func (r *traceReader) shareGPTsTurns(line object) ([]entry, error) {
	questions, err := parseShareGPT(line)
	turns := make([]entry, len(questions))
	for i, question := range questions {
		turns[i].take(question, r.path)
	}
	return turns, err
}

// listedTurns puts the system prompts that they begin with before the first of the user's.
func (r *traceReader) listedTurns(list gjson.Result) (turns []entry, err error) {
	var system []json.RawMessage
	for i, item := range list.Array() {
		role := cmp.Or(item.Get("role").Str, "user")
		e, err := r.parseTurn(item)
		switch {
		case err != nil:
			return nil, fmt.Errorf("turn %d: %w", i+1, err)
		case role == "system" && turns == nil:
			system = append(system, newMessage(role, e.text))
		case role != "user":
			return nil, fmt.Errorf(`turn %d has the role %.20q, and after any system prompt each is the user's; to send recorded turns, give them as "messages"`, i+1, role)
		default:
			turns = append(turns, e)
		}
	}
	if turns == nil {
		return nil, errors.New(`"turns" has none of the user's; add one like {"text": "your prompt"}, or remove the line`)
	}
	if system == nil {
		return turns, nil
	}
	first := &turns[0]
	if first.text == "" || first.images != nil || first.more.messages != nil {
		return nil, errors.New(`the turn after a system prompt must be text alone; give the line as "messages"`)
	}
	first.more.joinTexts(&first.text)
	first.more.messages = append(slices.Clip(system), newMessage("user", first.text))
	return turns, nil
}

func (r *traceReader) parseTurn(item gjson.Result) (entry, error) {
	if item.Str != "" {
		return entry{text: item.Str}, nil
	}
	if !item.IsObject() {
		return entry{}, fmt.Errorf("it is neither a text nor an object; write it like %s", lineExample)
	}
	turn := objectOf(item)
	turn.take("role")
	e, err := r.parseEntry(turn)
	if err == nil && e.text == "" && e.input == 0 && e.images == nil {
		err = fmt.Errorf("it has no text; write it like %s", lineExample)
	}
	return e, err
}
