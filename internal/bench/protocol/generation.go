package protocol

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// generation reads the replies of OpenAI's completions, chat and responses, Anthropic's
// messages, and Ollama's and llama.cpp's own APIs. It goes by the fields that come and not
// by the route, as gateways mix them.
type generation struct{}

func (generation) events(lines *lineReader) eventReader { return &sseReader{lines: lines} }

func (generation) read(doc gjson.Result, r *reader) error {
	if doc.IsArray() {
		return readBatch(doc, r)
	}
	return readFields(doc, r)
}

// readBatch takes llama.cpp's own answer to several prompts, which is a list of replies.
func readBatch(replies gjson.Result, r *reader) (err error) {
	var sum usage
	replies.ForEach(func(_, reply gjson.Result) bool {
		r.usage = usage{}
		err = readFields(reply, r)
		counted := r.usage.counts()
		sum.prompt += counted.input
		sum.output += counted.output
		return err == nil
	})
	r.usage = sum
	return err
}

func readFields(doc gjson.Result, r *reader) (err error) {
	from := len(r.text)
	doc.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "error":
			err = errorIn(doc, value)
		case "object", "type":
			err = readKind(doc, value, r)
		case "choices":
			value.ForEach(func(_, choice gjson.Result) bool {
				err = readChoice(choice, r)
				return err == nil
			})
		case "content", "content_block", "output":
			readParts(value, r, 0)
		case "model":
			r.noteModel(value)
		case "thinking":
			r.thought(value)
		case "message":
			if value.IsObject() {
				r.readUsage(value.Get("usage"))
				r.noteModel(value.Get("model"))
				readParts(value, r, 0)
			}
		case "delta":
			readParts(value, r, 0)
			r.finish(value.Get("stop_reason").Str)
		case "response":
			err = readResponse(value, r)
		case "item":
			readItem(doc, value, r)
		case "stop_reason", "stop_type", "done_reason":
			r.finish(value.Str)
		case "done", "stop":
			if value.IsBool() {
				r.answered = true
				r.complete = value.Bool()
				r.partial = !value.Bool()
				r.ended = value.Bool() && key.Str == "done" // llama.cpp says stop for each of several replies
			}
		case "status":
			if value.Str == "queued" || value.Str == "in_progress" { // a response in the background
				r.noOutputDue = true
			}
		case "load_duration":
			r.noteLoad(value)
		default:
			r.readCounts(key.Str, value)
		}
		return err == nil
	})
	if r.keepText && strings.HasPrefix(doc.Get("type").Str, "response.reasoning") {
		r.markThought(from)
	}
	return err
}

// readKind takes what a document says that it is.
func readKind(doc, kind gjson.Result, r *reader) error {
	switch kind.Str {
	case "error", "response.failed":
		return errorIn(doc, kind)
	case "message", "message_start":
		r.answered = true
	case "response":
		r.answered = true
		return readStatus(doc, r)
	case "message_stop", "response.completed", "response.incomplete":
		r.answered = true
		r.complete = true
	case "content_block_delta":
		r.answered = true
	default:
		r.answered = r.answered || strings.HasPrefix(kind.Str, "response.")
		r.present.thinks = r.present.thinks || strings.HasPrefix(kind.Str, "response.reasoning")
	}
	return nil
}

// readResponse takes Ollama's text, or the state of one of OpenAI's responses.
func readResponse(response gjson.Result, r *reader) error {
	if !response.IsObject() {
		r.verbatim(response)
		return nil
	}
	r.readUsage(response.Get("usage"))
	r.noteModel(response.Get("model"))
	if r.textBytes == 0 { // or else it repeats what was streamed
		readParts(response.Get("output"), r, 0)
		r.template.forbidden = true
	}
	return readStatus(response, r)
}

func readChoice(choice gjson.Result, r *reader) error {
	var delta, message gjson.Result
	choice.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "text":
			r.answered = true
			r.verbatim(value)
		case "delta":
			delta = value
		case "message":
			message = value
		case "index":
			r.severalReplies = r.severalReplies || value.Num > 0
		case "usage":
			r.readUsage(value)
		case "finish_reason":
			if value.Str != "" {
				r.FinishReason = value.Str
				r.answered = true
				r.complete = true
			}
		}
		return true
	})
	// Beside a delta, a message is all the text so far.
	if delta.IsObject() && (r.streamed || !message.IsObject()) {
		message = delta
	}
	if message.IsObject() {
		r.answered = true
		r.present.mayBeToken = true
		readParts(message, r, 0)
	}
	if r.FinishReason == "error" || r.FinishReason == "abort" {
		return fmt.Errorf("the server gave up on the request (finish_reason %q); see its log", r.FinishReason)
	}
	return nil
}

// maxPartDepth is beyond any API's nesting of parts. Each level scans its text again.
const maxPartDepth = 8

// readParts takes every kind of output from a text, a message, a typed part or a list of those.
func readParts(value gjson.Result, r *reader, depth int) {
	if value.Type == gjson.String {
		r.verbatim(value)
		return
	}
	if value.Type != gjson.JSON || depth > maxPartDepth {
		return
	}
	isList := value.IsArray()
	var reasoning gjson.Result
	start := len(r.text)
	value.ForEach(func(key, field gjson.Result) bool {
		if isList {
			readParts(field, r, depth+1)
			return true
		}
		switch key.Str {
		case "role":
			r.present.hasRole = field.Str != ""
		case "content", "text", "refusal", "partial_json", "transcript", "audio", "tool_calls", "function_call", "function", "custom":
			readParts(field, r, depth+1)
		case "reasoning_content", "reasoning", "reasoning_text", "reasoning_details", "thinking", "summary":
			// Some servers send it under two names, of which the plain text is the surer.
			if field.Str != "" || field.Type == gjson.JSON && reasoning.Str == "" {
				reasoning = field
			}
		case "name":
			if depth > 0 || value.Get("type").Exists() { // a tool's, and not the speaker's
				r.output(field.Str)
			}
		case "arguments", "input":
			if field.Raw != "{}" {
				r.output(field.String()) // text, or an object
			}
		}
		return true
	})
	if r.keepText && value.Get("type").Str == "reasoning" { // an item of one of OpenAI's responses
		r.markThought(start)
	}
	before := r.textBytes
	from := len(r.text)
	readParts(reasoning, r, depth+1)
	r.markThought(from)
	if r.textBytes > before {
		r.present.thinks = true
	}
}
