package workload

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
)

const lineExample = `{"text": "your prompt"}`

// parseObject returns no fields for a line of metadata: one whose keys all begin with "_".
func parseObject(line []byte) (fields map[string]json.RawMessage, names []string, err error) {
	switch {
	case len(line) > maxLineBytes:
		return nil, nil, fmt.Errorf("it is over the limit of %d MiB; write one prompt on each line", maxLineBytes>>20)
	case !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0:
		return nil, nil, errors.New("it is not UTF-8 text; save the file as UTF-8")
	case line[0] != '{':
		return nil, nil, fmt.Errorf("it is not a JSON object; each line must look like %s", lineExample)
	}
	if err := json.Unmarshal(line, &fields); err != nil {
		place := ""
		syntax := new(json.SyntaxError)
		if errors.As(err, &syntax) {
			place = fmt.Sprintf(" at character %d", utf8.RuneCount(line[:min(int(syntax.Offset), len(line))]))
		}
		return nil, nil, fmt.Errorf("it is not valid JSON%s (%w); each line must be one whole object, at most 10000 deep, like %s", place, err, lineExample)
	}
	names = slices.Sorted(maps.Keys(fields))
	if len(names) > 0 && !slices.ContainsFunc(names, func(n string) bool { return !strings.HasPrefix(n, "_") }) {
		return nil, nil, nil
	}
	return fields, names, nil
}

func parseLine(line []byte) (promptRow, error) {
	fields, names, err := parseObject(line)
	if fields == nil {
		return promptRow{}, err
	}
	r, err := parsePrompt(object{fields, names})
	if err != nil {
		return promptRow{}, err
	}
	r.source = sourceOf(fields, names)
	image := columnOf(names, "image")
	if image >= 0 {
		_ = json.Unmarshal(fields[names[image]], &r.image) // in a dataset it may be anything, and is not used
	}
	answer := answerColumn(names)
	if answer >= 0 {
		r.answers = answersOfJSON(fields[names[answer]])
	}
	output := outputColumn(names)
	if output >= 0 && r.output == 0 {
		name := names[output]
		r.output, err = parseOutput(name, strings.Trim(string(fields[name]), `"`))
		if err != nil {
			return promptRow{}, err
		}
	}
	return r, nil
}

// parsePrompt gives an empty row for a conversation with nothing to send.
func parsePrompt(line object) (r promptRow, err error) {
	found := false
	if !line.hasText() {
		r, found, err = parseRequest(line)
	}
	if err == nil {
		err = r.takeAIPerfs(line)
	}
	if err != nil || found {
		return r, err
	}
	fields, names := line.fields, line.rest()
	var empty, notText string
	r.prompt = promptFrom(func(key string) string {
		for _, name := range names {
			if !isNamed(name, key) {
				continue
			}
			var text string
			err := json.Unmarshal(fields[name], &text)
			if err != nil && notText == "" {
				notText = name
			}
			if strings.TrimSpace(text) != "" {
				return text
			}
			empty = name
		}
		return ""
	})
	if notText != "" {
		return promptRow{}, fmt.Errorf("%q is not text; put the prompt in quotes", notText)
	}
	if r.prompt != "" || r.images != nil || line.get("image").Str != "" {
		return r, nil
	}
	if empty != "" {
		return promptRow{}, fmt.Errorf("%q is empty; write the prompt there, or remove the line", empty)
	}
	if columnOf(names, "input_length") >= 0 {
		return promptRow{}, errors.New("it has a length and no prompt, as a trace does; to replay it, give it as payload:FILE")
	}
	if line.get("turns").IsArray() {
		return promptRow{}, notice.Errorf("it is a conversation, whose turns wait for replies").
			Fix("to hold it, give it as %s with %s", runsetting.InputFile, runsetting.DatasetFormat.To(MultiTurn))
	}
	return promptRow{}, fmt.Errorf("it has no prompt (its keys are %.40q); give messages, or put the prompt under one of: %s", names[:min(len(names), 8)], strings.Join(promptKeys(), ", "))
}

func sourceOf(fields map[string]json.RawMessage, names []string) (source string) {
	i := columnOf(names, sourceKey)
	if i >= 0 && json.Unmarshal(fields[names[i]], &source) != nil {
		return string(fields[names[i]]) // a number groups as well as a name
	}
	return source
}
