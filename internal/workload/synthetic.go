package workload

import (
	"errors"
	"math"
	"math/rand/v2"
	"strings"
)

// Synthetic makes prompts of random words. They differ from their first words on,
// so that no server can answer one from the cache of another.
type Synthetic struct {
	input, output Length
	distinct      int
	seed          int64
	firstSerial   uint32
	// The server counts overhead + tokensPerWord × words tokens in a prompt.
	overhead, tokensPerWord float64
}

// NewSynthetic returns a source that repeats after distinct prompts, or never if
// that is 0. Until it is calibrated it takes a word to be a token.
func NewSynthetic(input, output Length, distinct int, seed int64) *Synthetic {
	return &Synthetic{
		input: input, output: output, distinct: distinct, seed: seed,
		firstSerial: randomFor(seed, math.MinInt).Uint32(), tokensPerWord: 1,
	}
}

// Item implements Source.
func (s *Synthetic) Item(n int) Item {
	if s.distinct > 0 && n >= 0 {
		n %= s.distinct
	}
	r := randomFor(s.seed, n)
	item := Item{InputTokens: s.input.draw(r), OutputTokens: s.output.draw(r)}
	item.Prompt = s.text(n, s.wordsFor(item.InputTokens), r)
	return item
}

func (s *Synthetic) wordsFor(tokens int) int {
	return max(1, int(math.Round((float64(tokens)-s.overhead)/s.tokensPerWord)))
}

// text spells a serial number in its first words, and fills the rest at random.
func (s *Synthetic) text(n, count int, r *rand.Rand) string {
	const serialWords = 4
	serial := s.firstSerial + uint32(n)
	var b strings.Builder
	b.Grow(count * wordBytes)
	for i := range count {
		word := int(serial % uint32(wordCount))
		if serial /= uint32(wordCount); i >= serialWords {
			word = r.IntN(wordCount)
		}
		b.WriteString(words[word*wordBytes : (word+1)*wordBytes])
	}
	return b.String()[1:]
}

// Calibrate fits prompt lengths to a server's own count, chat template included,
// by passing two or three prompts to count. The probes grow towards the length
// asked for, and so stay inside any context that the real prompts fit. It must
// not run beside Item. After an error the source is as it was.
func (s *Synthetic) Calibrate(count func(prompt string) (tokens int, err error)) error {
	const (
		shortWords = 4
		// Probes are numbered far from both the measured and the warm-up requests.
		firstProbe = math.MinInt32 + 128
		// No tokenizer packs more than a few of these words into one token.
		minTokensPerWord = 0.25
	)
	probes := 0
	probe := func(words int) (float64, error) {
		n := firstProbe + probes
		probes++
		tokens, err := count(s.text(n, words, randomFor(s.seed, n)))
		return float64(tokens), err
	}
	short, err := probe(shortWords)
	if err != nil {
		return err
	}
	fit := *s
	fit.overhead, fit.tokensPerWord = 0, max(short, 1)/shortWords
	for longest := 0; probes < 3; {
		words := max(fit.wordsFor(s.input.Mean), 2*shortWords)
		if float64(words) < 1.25*float64(longest) {
			break
		}
		long, err := probe(words)
		if err != nil {
			return err
		}
		longest = words
		fit.tokensPerWord = (long - short) / float64(words-shortWords)
		fit.overhead = short - shortWords*fit.tokensPerWord
		if fit.tokensPerWord < minTokensPerWord {
			return errors.New("the server's token count does not grow with the prompt")
		}
	}
	*s = fit
	return nil
}
