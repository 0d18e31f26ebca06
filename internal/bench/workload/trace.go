package workload

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// An entry is one recorded request. A length of 0 is none.
type entry struct {
	number    int // in its file, from 1
	at, pause time.Duration
	timed     bool
	// waitsFirst says that the pause comes before it, as in AIPerf, and not after its reply.
	waitsFirst    bool
	input, output int
	text, session string
	// chain names its conversation, also where each request stands alone, and conversation numbers that.
	chain        string
	conversation int
	hashes       []int
	model        string
	images       []string
	more         request
	otherKeys    []string
}

// Trace is recorded requests, in the order of their times.
type Trace struct {
	entries []entry
	systems systemCensus
	// Digest identifies its file's text.
	Digest string
	Needs  Needs
	// BlockTokens is what one of its hash_ids stands for. BlocksInferred says that this is not the
	// usual size, and that only their number shows it.
	BlockTokens    int
	BlocksInferred bool
	// CouldBeSeconds says that its timestamps were read as milliseconds, and make sense as seconds too.
	CouldBeSeconds bool
	// Failed counts the rows that were left out, as requests that got no reply.
	Failed int
	// Words writes the prompts of which only a length was recorded.
	Words *Synthetic
	// Verbatim has each pass over the trace send the same blocks as the first.
	Verbatim bool
}

// ReadTrace loads GenAI-Perf's payload file, JSONL such as Mooncake's, conversations, or a table such
// as Azure's. The lengths are for the requests that have none.
func (l Layout) ReadTrace(path string, input, output Length, seed int64) (*Trace, error) {
	text, err := readAll(path)
	if err != nil {
		return nil, err
	}
	t, err := l.traceOf(path, text)
	if err != nil {
		return nil, err
	}
	t.Words = NewSynthetic(input, output, 0, seed)
	return t, nil
}

func (l Layout) traceOf(path string, text []byte) (*Trace, error) {
	read, err := l.parseTrace(path, text)
	if err != nil {
		return nil, err
	}
	if len(read.entries) == 0 {
		return nil, fmt.Errorf("%s holds no request; write one on each line, like %s", path, entryExample)
	}
	t := &Trace{entries: read.entries, Digest: digestOfText(text), CouldBeSeconds: read.assumed.CouldBeSeconds(), Failed: read.failed}
	if err := t.order(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if err := t.settleBlocks(l.BlockTokens); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	conversations := map[string]int{}
	for i := range t.entries {
		e := &t.entries[i]
		if e.chain != "" && conversations[e.chain] == 0 {
			conversations[e.chain] = len(conversations) + 1
		}
		e.conversation = conversations[e.chain]
		e.waitsFirst = e.waitsFirst || l.Format != ""
		t.Needs.add(e.more)
		t.systems.add(e.more.messages)
	}
	return t, nil
}

// order sorts the requests by their times. A conversation's later turns need none, as they follow
// its first by their delays.
func (t *Trace) order() error {
	untimed := slices.IndexFunc(t.entries, func(e entry) bool { return !e.timed })
	anyTimed := slices.ContainsFunc(t.entries, func(e entry) bool { return e.timed })
	switch {
	case untimed < 0:
		slices.SortStableFunc(t.entries, func(a, b entry) int { return cmp.Compare(a.at, b.at) })
	case anyTimed && t.entries[untimed].session == "":
		return fmt.Errorf("request %d has no timestamp, and others have; give each one, or none", untimed+1)
	}
	return nil
}

// HasImages reports whether any request names one.
func (t *Trace) HasImages() bool {
	return slices.ContainsFunc(t.entries, func(e entry) bool { return e.images != nil })
}

// LoadImages has load turn the images' paths into URLs.
func (t *Trace) LoadImages(load func(path string) (url string, err error)) error {
	var lists [][]string
	for _, e := range t.entries {
		if e.images != nil {
			lists = append(lists, e.images)
		}
	}
	return loadImages(lists, load)
}

// JoinTexts makes one text of each request's list, for an API that takes no batch.
func (t *Trace) JoinTexts() {
	for i := range t.entries {
		e := &t.entries[i]
		e.more.joinTexts(&e.text)
	}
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

// OtherKeys lists those that are not a trace's own. Without a format, they go into the requests.
func (t *Trace) OtherKeys() []string {
	all := map[string]bool{}
	for _, e := range t.entries {
		for _, key := range e.otherKeys {
			all[key] = true
		}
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

// Item implements Source. Past the end it starts over. An
// unmeasured request has the lengths of one from the end, and none of its blocks.
func (t *Trace) Item(n int) Item {
	e := t.entry(n)
	r := randomFor(t.Words.seed, n)
	item := Item{Prompt: e.text, OutputTokens: cmp.Or(e.output, t.Words.output.draw(r)), Model: e.model, Images: slices.Clip(e.images), Conversation: e.conversation}
	e.more.fill(&item, t.systems.place(e.more.messages, t.pass(n)))
	if e.text != "" {
		return item
	}
	item.InputTokens = cmp.Or(e.input, t.BlockTokens*len(e.hashes), t.Words.input.draw(r))
	if len(e.hashes) == 0 || n < 0 {
		item.Prompt = t.Words.compose(nil, n, item.InputTokens, r)
		return item
	}
	item.Prompt = t.Words.compose(t.blocks(n, item.InputTokens), n, 0, nil)
	return item
}
