// Package workload decides what is sent: synthetic prompts of a given length, the
// prompts of a file or dataset, or a recorded trace. It does not know how.
package workload

import (
	"encoding/json"
	"math"
	"math/rand/v2"
)

// Item is the content of one request. A length of 0 means that none was asked for.
type Item struct {
	Prompt       string
	InputTokens  int
	OutputTokens int // of all its replies
	// Batch is the texts after Prompt, which for a ranking are its passages.
	Batch  []string
	Images []string // URLs
	Audio  []Clip
	Model  string // "" for the run's only one
	Extra  map[string]any
	// Messages, if there are any, are a file's turns, in place of Prompt.
	Messages []json.RawMessage
	// Conversation, if not 0, is the same for requests that were recorded as turns of one. It counts from 1.
	Conversation int
	// Question is nil unless the prompt is from a file or a dataset.
	Question *Question

	tagPlace tagPlace // in Messages
}

// ReplyTokens is the length asked of the reply to each of its texts.
func (i Item) ReplyTokens() int { return i.OutputTokens / (1 + len(i.Batch)) }

// Clip is audio in Base64, and its format.
type Clip struct{ Data, Format string }

// Source gives the item for a request number: always the same one, whatever the
// order of the calls, and safely from many goroutines. Measured requests count up
// from 0. Unmeasured ones count down from -1 and get other prompts, as far as
// there are any, so that they do not fill the server's cache for the measured ones.
type Source interface {
	Item(n int) Item
}

// Length is a normal distribution of token counts, or with a Range an even one. The zero Length draws 0.
type Length struct {
	Mean   int `json:"mean"`
	Stddev int `json:"stddev"`
	// Range is how far they reach to either side, as a share of the mean.
	Range float64 `json:"range_ratio,omitempty"`
}

func (l Length) draw(r *rand.Rand) int {
	if l.Mean == 0 {
		return 0
	}
	if l.Range == 0 {
		return drawNormal(r, l.Mean, float64(l.Stddev))
	}
	least := max(1, int(math.Floor(float64(l.Mean)*(1-l.Range))))
	return least + r.IntN(l.Top()-least+1)
}

// Top is the upper end of an even distribution, and the mean of a normal one.
func (l Length) Top() int { return int(math.Ceil(float64(l.Mean) * (1 + l.Range))) }

func drawNormal(r *rand.Rand, mean int, stddev float64) int {
	return max(1, int(math.Round(float64(mean)+r.NormFloat64()*stddev)))
}

// randomFor returns a generator that depends only on the seed and on n.
func randomFor(seed int64, n int) *rand.Rand {
	const spread = 0x9e3779b97f4a7c15 // 2^64/φ, which sends neighbouring numbers far apart
	return rand.New(rand.NewPCG(uint64(seed), uint64(n)*spread))
}
