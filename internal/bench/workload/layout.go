package workload

import (
	"bufio"
	"bytes"
	"os"

	"github.com/wattmark/wattmark/internal/fileio"
)

// The formats of a file, by AIPerf's names.
const (
	SingleTurn    = "single_turn"
	MultiTurn     = "multi_turn"
	RandomPool    = "random_pool"
	MooncakeTrace = "mooncake_trace"
	BailianTrace  = "bailian_trace"
	BurstGPTTrace = "burst_gpt_trace"
)

// The orders in which a file's prompts are taken.
const (
	Sequential = "sequential"
	Shuffled   = "shuffle"
	Random     = "random" // with replacement
)

// A Layout is what the user says of a file. The zero Layout leaves all to the file.
type Layout struct {
	Format   string `json:"format,omitempty"`
	Sampling string `json:"sampling,omitempty"`
	// BlockTokens is how many tokens one of a trace's hash_ids stands for.
	BlockTokens int `json:"block_tokens,omitempty"`
	// TimeUnit is that of a trace's bare numbers: s or ms.
	TimeUnit string `json:"time_unit,omitempty"`
}

// IsTrace reports whether the format is one for ReadTrace.
func (l Layout) IsTrace() bool {
	return l.Format != "" && l.Format != SingleTurn && l.Format != RandomPool
}

// A Glimpse is what the first line of a JSONL file shows of its traffic.
type Glimpse struct {
	// Format is set for a file that cannot be read as one of prompts.
	Format string
	// Untimed says that it has no timestamp, and InSession that it is a turn of a conversation.
	Untimed, InSession bool
}

// Peek gives the zero Glimpse for any other file, and leaves its errors to the reader. It does not
// open a pipe, which can be read only once.
func Peek(path string) Glimpse {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return Glimpse{}
	}
	text, err := fileio.OpenText(path, maxFileBytes)
	if err != nil {
		return Glimpse{}
	}
	defer text.Close()
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxLineBytes)
	for lines.Scan() {
		line, _ := fileio.CutLine(bytes.TrimSpace(lines.Bytes()))
		if len(line) == 0 {
			continue
		}
		fields, names, err := parseObject(line)
		if err != nil {
			return Glimpse{}
		}
		if fields != nil {
			return glimpseOf(object{fields, names})
		}
	}
	return Glimpse{}
}

func glimpseOf(line object) Glimpse {
	g := Glimpse{Untimed: true, InSession: line.get("session_id").Exists()}
	for key := range timeKeys() {
		g.Untimed = g.Untimed && !line.get(key).Exists()
	}
	switch {
	case line.hasText():
	case line.get("turns").IsArray():
		g.Format = MultiTurn
	case line.isBailians():
		g.Format = BailianTrace
	case line.get("input_length").Exists() && !line.get("messages").Exists() && !line.get("texts").Exists():
		g.Format = MooncakeTrace
	}
	return g
}
