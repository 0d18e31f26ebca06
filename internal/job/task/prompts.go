package task

import (
	"fmt"
	"math"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/bench/workload"
)

// The lengths, in tokens, that a spread runs between unless the user sets its top.
const (
	DefaultMaxInput         = 1024
	DefaultMaxOutput        = 256
	leastInput, leastOutput = 16, 8
	longest                 = 1_000_000
)

// instruction follows the made-up words, since a model that is given only those soon stops.
const instruction = "\nWrite a very long story."

// Lengths is the requests to send: Runs of them, with each pair of lengths Repetitions times.
type Lengths struct {
	Runs, Repetitions   int
	MaxInput, MaxOutput int
}

// Prompts gives each run's. No two begin alike, so that no cache answers them.
type Prompts struct {
	Lengths
	words *workload.Synthetic
	file  *workload.File
	tags  *workload.Tags
}

// Verbatim has a file's prompts sent exactly as they are, even if a cache may answer them.
func (p *Prompts) Verbatim() { p.tags = nil }

// NewPrompts takes those of a file, or makes them up if path is empty.
func NewPrompts(l Lengths, path string, seed int64) (p *Prompts, err error) {
	if min(l.MaxInput, l.MaxOutput) < 1 || max(l.MaxInput, l.MaxOutput) > longest {
		return nil, fmt.Errorf("--max-input-tokens and --max-output-tokens must each be from 1 to %d", longest)
	}
	p = &Prompts{Lengths: l}
	if path == "" {
		p.words = workload.NewSynthetic(workload.Length{Mean: l.MaxInput}, workload.Length{}, 0, seed)
		return p, nil
	}
	p.tags = workload.NewTags(seed)
	p.file, err = workload.ReadFile(path, 0, workload.Length{}, seed)
	if err == nil && p.file.HasImages() {
		err = fmt.Errorf("%s names images, whose cost no count of tokens shows; remove them", path)
	}
	return p, err
}

func (p *Prompts) calibrate(count func(prompt string) (int, error)) error {
	if p.words == nil {
		return nil
	}
	return p.words.Calibrate(func(prompt string) (int, error) { return count(prompt + instruction) })
}

// spread places a batch between the least lengths and the greatest, from 0 to 1 for each.
// The corners come first, so that any number of batches from four on leaves little to
// extrapolate. The rest fill the square evenly, by the additive recurrence of the plastic number.
func spread(batch int) (input, output float64) {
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

func (p *Prompts) prompt(run int) protocol.Prompt {
	input, output := spread(run / p.Repetitions)
	return p.compose(run, input, output)
}

// warmUp is the shortest, so that it fails only where no request could succeed.
func (p *Prompts) warmUp() protocol.Prompt { return p.compose(-1, 0, 0) }

func (p *Prompts) compose(n int, input, output float64) protocol.Prompt {
	limit := between(leastOutput, p.MaxOutput, output)
	if p.file != nil {
		item := p.file.Item(n)
		if item.OutputTokens > 0 {
			limit = item.OutputTokens
		}
		return protocol.Prompt{Texts: []string{p.tags.Before(item.Prompt, n)}, Extra: item.Extra, MaxTokens: limit}
	}
	words := strings.Fields(p.words.Item(n).Prompt)
	kept := max(1, len(words)*between(leastInput, p.MaxInput, input)/p.MaxInput)
	return protocol.Prompt{Texts: []string{strings.Join(words[:kept], " ") + instruction}, MaxTokens: limit}
}
