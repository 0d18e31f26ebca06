package workload

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileBytes = 256 << 20
	maxLineBytes = 16 << 20
	lineExample  = `{"text": "your prompt"}`
)

// promptKeys are LLenergyMeasure's, in its order, and then GenAI-Perf's other one.
func promptKeys() []string {
	return []string{"prompt", "text", "instruction", "input", "question", "text_input"}
}

// File sends the prompts of a JSONL file in order, starting over at its end.
type File struct {
	prompts []string
	used    int // the measured requests keep to this many
	output  Length
	seed    int64
}

// ReadFile loads and checks the whole file, so that a bad line is found before
// the run. Only its first limit prompts are measured, or all if limit is 0.
func ReadFile(path string, limit int, output Length, seed int64) (*File, error) {
	prompts, err := readPrompts(path)
	if err != nil {
		return nil, err
	}
	f := &File{prompts: prompts, used: len(prompts), output: output, seed: seed}
	if limit > 0 {
		f.used = min(limit, f.used)
	}
	return f, nil
}

// Len is the number of prompts before they repeat.
func (f *File) Len() int { return f.used }

// Item implements Source. Unmeasured requests take prompts from the file's end.
func (f *File) Item(n int) Item {
	i := n % f.used
	if n < 0 {
		i = len(f.prompts) - 1 - (-n-1)%len(f.prompts)
	}
	return Item{Prompt: f.prompts[i], OutputTokens: f.output.draw(randomFor(f.seed, n))}
}

func readPrompts(path string) ([]string, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the prompt file %s does not exist; give a JSONL file with lines like %s", path, lineExample)
	}
	if err != nil {
		return nil, fmt.Errorf("the prompt file cannot be read: %w", err)
	}
	defer file.Close()
	tooLarge := fmt.Errorf("%s is over the limit of %d MiB for a prompt file; use a part of it", path, maxFileBytes>>20)
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder; give one JSONL file", path)
	} else if err == nil && info.Size() > maxFileBytes {
		return nil, tooLarge
	}
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1)) // a pipe has no size
	switch {
	case err != nil:
		return nil, fmt.Errorf("the prompt file cannot be read: %w", err)
	case len(data) > maxFileBytes:
		return nil, tooLarge
	}
	prompts, err := parsePrompts(data)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s, %w", path, err)
	case len(prompts) == 0:
		return nil, fmt.Errorf("%s holds no prompt; write one on each line, like %s", path, lineExample)
	}
	return prompts, nil
}

func parsePrompts(data []byte) (prompts []string, err error) {
	// A byte order mark picks UTF-8 or UTF-16, as Windows programs save them.
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return nil, fmt.Errorf("its encoding cannot be read (%w); save the file as UTF-8", err)
	}
	for number := 1; len(data) > 0; number++ {
		var line []byte
		line, data = cutLine(data)
		// Files that were joined end to end have a mark on later lines too.
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))); len(line) == 0 {
			continue
		}
		prompt, err := parseLine(line)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		if prompt != "" {
			prompts = append(prompts, prompt)
		}
	}
	return prompts, nil
}

// cutLine cuts at the first LF, CRLF or lone CR.
func cutLine(data []byte) (line, rest []byte) {
	i := bytes.IndexAny(data, "\r\n")
	switch {
	case i < 0:
		return data, nil
	case bytes.HasPrefix(data[i:], []byte("\r\n")):
		return data[:i], data[i+2:]
	}
	return data[:i], data[i+1:]
}

// parseLine returns "" for a line of metadata: one whose keys all begin with "_".
func parseLine(line []byte) (string, error) {
	switch {
	case len(line) > maxLineBytes:
		return "", fmt.Errorf("it is over the limit of %d MiB; write one prompt on each line", maxLineBytes>>20)
	case !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0:
		return "", errors.New("it is not UTF-8 text; save the file as UTF-8")
	case line[0] == '[':
		return "", errors.New("this is a JSON array, and JSONL has one object on each line; convert the file with: jq -c '.[]'")
	case line[0] != '{':
		return "", fmt.Errorf("it is not a JSON object; each line must look like %s", lineExample)
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(line, &fields); err != nil {
		place := ""
		if syntax := new(json.SyntaxError); errors.As(err, &syntax) {
			place = fmt.Sprintf(" at character %d", utf8.RuneCount(line[:min(int(syntax.Offset), len(line))]))
		}
		return "", fmt.Errorf("it is not valid JSON%s (%w); each line must be one whole object, like %s", place, err, lineExample)
	}
	names := slices.Sorted(maps.Keys(fields))
	if len(names) > 0 && !slices.ContainsFunc(names, func(n string) bool { return !strings.HasPrefix(n, "_") }) {
		return "", nil
	}
	empty := ""
	for _, key := range promptKeys() {
		for _, name := range names {
			if !strings.EqualFold(strings.TrimSpace(name), key) {
				continue
			}
			var prompt string
			if json.Unmarshal(fields[name], &prompt) != nil {
				return "", fmt.Errorf("%q is not text; put the prompt in quotes", name)
			}
			if strings.TrimSpace(prompt) != "" {
				return prompt, nil
			}
			empty = name
		}
	}
	if empty != "" {
		return "", fmt.Errorf("%q is empty; write the prompt there, or remove the line", empty)
	}
	return "", fmt.Errorf("it has no prompt (its keys are %.40q); put the prompt under one of: %s", names[:min(len(names), 8)], strings.Join(promptKeys(), ", "))
}
