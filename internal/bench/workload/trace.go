package workload

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"time"
)

// blockTokens is the size of a block that one of Mooncake's hash_ids stands for.
const blockTokens = 512

// An entry is one recorded request. A length of 0 is none.
type entry struct {
	at, pause     time.Duration
	timed         bool
	input, output int
	text, session string
	hashes        []int
	model         string
	extra         map[string]any
}

// Trace is recorded requests, in the order of their times.
type Trace struct {
	entries []entry
	// Digest identifies its file's text.
	Digest string
	// Words writes the prompts of which only a length was recorded.
	Words *Synthetic
	// Verbatim has each pass over the trace send the same blocks as the first.
	Verbatim bool
}

// ReadTrace loads GenAI-Perf's payload file, Mooncake's JSONL, or a table such as Azure's.
// The lengths are for the requests that have none.
func ReadTrace(path string, input, output Length, seed int64) (*Trace, error) {
	text, err := readAll(path)
	if err != nil {
		return nil, err
	}
	entries, err := parseEntries(path, text)
	timed := func(e entry) bool { return e.timed }
	switch {
	case err != nil:
		return nil, err
	case len(entries) == 0:
		return nil, fmt.Errorf("%s holds no request; write one on each line, like %s", path, entryExample)
	case slices.ContainsFunc(entries, timed):
		// A conversation's later turns follow its first by their delays.
		at := slices.IndexFunc(entries, func(e entry) bool { return !e.timed })
		if at < 0 {
			slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.at, b.at) })
		} else if entries[at].session == "" {
			return nil, fmt.Errorf("%s: request %d has no timestamp, and others have; give each one, or none", path, at+1)
		}
	}
	return &Trace{entries: entries, Digest: digestOfText(text), Words: NewSynthetic(input, output, 0, seed)}, nil
}

func addEntry(entries []entry, e entry) ([]entry, error) {
	if len(entries) == maxPrompts {
		return nil, fmt.Errorf("the file is over the limit of %d requests; use a part of it", maxPrompts)
	}
	blocks := (e.input + blockTokens - 1) / blockTokens
	if len(e.hashes) > 0 && e.text == "" && e.input > 0 && blocks != len(e.hashes) {
		return nil, fmt.Errorf("an input_length of %d is %d blocks of %d tokens, and there are %d hash_ids; correct one, or remove hash_ids", e.input, blocks, blockTokens, len(e.hashes))
	}
	if len(e.hashes) > maxLength/blockTokens {
		return nil, errors.New("its hash_ids are more than any context holds; shorten them")
	}
	return append(entries, e), nil
}

// Len is the number of requests.
func (t *Trace) Len() int { return len(t.entries) }

// Timed reports whether each request has a time.
func (t *Trace) Timed() bool {
	return !slices.ContainsFunc(t.entries, func(e entry) bool { return !e.timed })
}

// At is when request n came, from the first.
func (t *Trace) At(n int) time.Duration { return t.entries[n].at - t.entries[0].at }

// HasSessions reports whether any request is a turn of a conversation.
func (t *Trace) HasSessions() bool {
	return slices.ContainsFunc(t.entries, func(e entry) bool { return e.session != "" })
}

// HasPauses reports whether any request has a delay after it.
func (t *Trace) HasPauses() bool {
	return slices.ContainsFunc(t.entries, func(e entry) bool { return e.pause > 0 })
}

// HasTimes reports whether any request comes later than another.
func (t *Trace) HasTimes() bool {
	return slices.ContainsFunc(t.entries, func(e entry) bool { return e.timed && e.at != t.entries[0].at })
}

// Complete reports whether each request has a prompt or its length, and a reply's length.
func (t *Trace) Complete() (input, output bool) {
	return !slices.ContainsFunc(t.entries, func(e entry) bool { return e.text == "" && e.input == 0 && len(e.hashes) == 0 }),
		!slices.ContainsFunc(t.entries, func(e entry) bool { return e.output == 0 })
}

// OtherKeys lists those that are not a trace's own, and so go into the requests.
func (t *Trace) OtherKeys() []string {
	all := map[string]any{}
	for _, e := range t.entries {
		maps.Copy(all, e.extra)
	}
	return slices.Sorted(maps.Keys(all))
}

// HasTexts reports whether any request has its recorded prompt.
func (t *Trace) HasTexts() bool {
	return slices.ContainsFunc(t.entries, func(e entry) bool { return e.text != "" })
}

// Repeats reports whether a second verbatim pass would send any of the first one's text.
func (t *Trace) Repeats() bool {
	return slices.ContainsFunc(t.entries, func(e entry) bool { return e.text != "" || len(e.hashes) > 0 })
}

// NeedsWords reports whether any prompt has to be made up.
func (t *Trace) NeedsWords() bool {
	return slices.ContainsFunc(t.entries, func(e entry) bool { return e.text == "" })
}

func (t *Trace) entry(n int) entry {
	count := len(t.entries)
	return t.entries[(n%count+count)%count]
}

// pass counts the times that the trace has started over, and is negative for unmeasured requests.
func (t *Trace) pass(n int) int {
	switch {
	case t.Verbatim:
		return 0
	case n < 0:
		return (n+1)/len(t.entries) - 1
	}
	return n / len(t.entries)
}

// tag numbers the tag of request n. Within a pass, texts that begin alike get the same
// one, as their sharing is a part of what was recorded.
func (t *Trace) tag(n int) int {
	const openingBytes = 64 // about one block of a cache
	text := t.entry(n).text
	opening := text[:min(len(text), openingBytes)]
	return int(crc32.ChecksumIEEE([]byte(opening))>>2) + t.pass(n)
}

// Item implements Source. Past the end it starts over. An
// unmeasured request has the lengths of one from the end, and none of its blocks.
func (t *Trace) Item(n int) Item {
	e := t.entry(n)
	r := randomFor(t.Words.seed, n)
	item := Item{Prompt: e.text, OutputTokens: cmp.Or(e.output, t.Words.output.draw(r)), Model: e.model, Extra: e.extra}
	if e.text != "" {
		return item
	}
	item.InputTokens = cmp.Or(e.input, blockTokens*len(e.hashes), t.Words.input.draw(r))
	if len(e.hashes) == 0 || n < 0 {
		item.Prompt = t.Words.compose(nil, n, item.InputTokens, r)
		return item
	}
	blocks := make([]block, len(e.hashes))
	for i, id := range e.hashes {
		blocks[i] = block{id: id, tokens: min(blockTokens, item.InputTokens-i*blockTokens), pass: t.pass(n)}
	}
	item.Prompt = t.Words.compose(blocks, n, 0, nil)
	return item
}
