package protocol

import (
	"fmt"

	"github.com/tidwall/gjson"
)

// This file reads the output tensors of a Triton model, whichever API brought them.

// A tensor visits each of its elements, until that fails.
type tensor func(visit func(gjson.Result) error) error

// readOutput folds one tensor of a response into r.
func readOutput(name string, elements tensor, r *reader) error {
	switch name {
	case "text_output":
		return readText(elements, r)
	case "num_input_tokens":
		return elements(func(count gjson.Result) error {
			setCount(&r.InputTokens, count)
			return nil
		})
	case "num_output_tokens": // those of this response alone
		return elements(func(count gjson.Result) error {
			if r.OutputTokens != nil && count.Num >= 0 {
				count = number(count.Num + float64(*r.OutputTokens))
			}
			setCount(&r.OutputTokens, count)
			return nil
		})
	case "finish_reason":
		return elements(func(reason gjson.Result) error { return readFinishReason(reason.Str, r) })
	}
	return nil
}

func readText(elements tensor, r *reader) error {
	if r.prompt.cumulative {
		// The repeats grow as the square of the length, so they do not count against the stream's limit.
		r.received -= len(r.text)
		// It replaces the text, and need not extend it: a stop word is taken back. Half of
		// a character adds nothing, and is a token all the same.
		r.text = r.text[:0]
		r.textBytes = 0
		r.textRunes = 0
		r.present.hasOutput = true
	}
	return elements(func(text gjson.Result) error {
		if text.Type != gjson.String {
			return errNoAnswer
		}
		r.answered = true
		if len(r.text) == 0 {
			text.Str = r.prompt.withoutEcho(text.Str)
		}
		r.output(text.Str)
		return nil
	})
}

func readFinishReason(reason string, r *reader) error {
	r.partial = reason == "None"
	if !r.partial {
		r.FinishReason = reason
	}
	switch reason {
	case "abort", "error", "cancelled", "timeout":
		return fmt.Errorf("the server gave up on the request (finish_reason %q); see its log", reason)
	}
	return nil
}

func number(n float64) gjson.Result { return gjson.Result{Type: gjson.Number, Num: n} }
