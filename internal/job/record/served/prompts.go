package served

import (
	"fmt"
	"math"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
)

// The lengths, in tokens, that a spread runs between unless the user sets its top.
const (
	DefaultMaxInput  = 1024
	DefaultMaxOutput = 256
	leastInput       = 16
	leastOutput      = 8
	longest          = 1_000_000
)

// instruction follows the made-up words, since a model that is given only those soon stops.
const instruction = "\nWrite a very long story."

// Spread is the requests to send: Runs of them, with each pair of lengths Repetitions times.
type Spread struct {
	Runs, Repetitions   int
	MaxInput, MaxOutput int
	// File has the prompts, or is "" for made-up ones. Verbatim sends them exactly as they
	// are, even if a cache may answer them.
	File     string
	Verbatim bool
	Seed     int64
}

// prompts gives each run's. No two begin alike, so that no cache answers them.
type prompts struct {
	Spread
	words *workload.Synthetic
	file  *workload.File
	tags  *workload.Tags
}

func newPrompts(s Spread) (*prompts, error) {
	if min(s.MaxInput, s.MaxOutput) < 1 || max(s.MaxInput, s.MaxOutput) > longest {
		return nil, notice.Errorf("%s and %s must each be from 1 to %d", runsetting.MaxInputTokens, runsetting.MaxOutputTokens, longest)
	}
	if s.File == "" {
		return &prompts{Spread: s, words: workload.NewSynthetic(workload.Length{Mean: s.MaxInput}, workload.Length{}, 0, s.Seed)}, nil
	}
	file, err := workload.ReadFile(s.File, 0, workload.Length{}, s.Seed)
	if err != nil {
		return nil, err
	}
	if file.HasImages() {
		return nil, fmt.Errorf("%s names images, whose cost no count of tokens shows; remove them", s.File)
	}
	file.JoinTexts()
	p := &prompts{Spread: s, file: file}
	if !s.Verbatim {
		p.tags = workload.NewTags(s.Seed)
	}
	return p, nil
}

// place puts a batch between the least lengths and the greatest, from 0 to 1 for each.
// The corners come first, so that any number of batches from four on leaves little to
// extrapolate. The rest fill the square evenly, by the additive recurrence of the plastic number.
func place(batch int) (input, output float64) {
	const plastic = 1.324717957244746
	corners := [][2]float64{{0, 0}, {1, 1}, {1, 0}, {0, 1}}
	if batch < len(corners) {
		return corners[batch][0], corners[batch][1]
	}
	n := float64(batch - len(corners))
	return math.Mod(0.5+n/plastic, 1), math.Mod(0.5+n/plastic/plastic, 1)
}

func between(least, most int, share float64) int {
	least = min(least, most)
	return int(math.Round(float64(least) * math.Pow(float64(most)/float64(least), share)))
}

func (p *prompts) item(run int) workload.Item {
	input, output := place(run / p.Repetitions)
	return p.compose(run, input, output)
}

// loadItem is a request of a sweep. Its reply is long enough to keep a batch together.
func (p *prompts) loadItem(n int, longPrompt bool) workload.Item {
	input, output := place(n)
	output = 0.6 + 0.4*output
	if longPrompt {
		return p.compose(n, 0.75+0.25*input, output)
	}
	return p.compose(n, 0.6*input, output)
}

// warmUp is the shortest, so that it fails only where no request could succeed.
func (p *prompts) warmUp() workload.Item { return p.compose(-1, 0, 0) }

func (p *prompts) compose(n int, input, output float64) workload.Item {
	limit := between(leastOutput, p.MaxOutput, output)
	if p.file != nil {
		item := p.file.Item(n)
		if item.OutputTokens > 0 {
			limit = item.OutputTokens
		}
		return p.tags.BeforeAll(workload.Item{Prompt: item.Prompt, Messages: item.Messages, Extra: item.Extra, OutputTokens: limit}, n)
	}
	words := strings.Fields(p.words.Item(n).Prompt)
	kept := max(1, len(words)*between(leastInput, p.MaxInput, input)/p.MaxInput)
	return workload.Item{Prompt: strings.Join(words[:kept], " ") + instruction, OutputTokens: limit}
}
