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
	mix           LengthMix // in their place, if there is one
	distinct      int
	seed, salt    int64
	firstSerial   uint32
	// The server counts overhead + tokensPerWord × words tokens in a prompt.
	overhead, tokensPerWord float64
	// exact, once a tokenizer has given it, takes the place of tokensPerWord.
	exact *costs
}

// NewSynthetic returns a source that repeats after distinct prompts, or never if
// that is 0. Until it is calibrated it takes a word to be a token.
func NewSynthetic(input, output Length, distinct int, seed int64) *Synthetic {
	return &Synthetic{
		input: input, output: output, distinct: distinct, seed: seed,
		firstSerial: randomFor(seed, math.MinInt).Uint32(), tokensPerWord: 1,
	}
}

// Salt changes the prompts' first words and their blocks, and none of their lengths.
// A salt of 0 changes nothing.
func (s *Synthetic) Salt(salt int64) { s.salt = salt }

// MixLengths has the lengths drawn from a mix. With none, it changes nothing.
func (s *Synthetic) MixLengths(mix LengthMix) { s.mix = mix }

// Item implements Source.
func (s *Synthetic) Item(n int) Item { return s.after(nil, n) }

// A block is text that several prompts may share: the same id gives the same words,
// within one pass over a trace.
type block struct{ id, tokens, pass int }

// after is item n, lengthened by the blocks that it begins with.
func (s *Synthetic) after(shared []block, n int) Item {
	if s.distinct > 0 && n >= 0 {
		n %= s.distinct
	}
	r := randomFor(s.seed, n)
	item := Item{InputTokens: s.input.draw(r), OutputTokens: s.output.draw(r)}
	if s.mix != nil {
		item.InputTokens, item.OutputTokens = s.mix.draw(r)
	}
	item.Prompt = s.compose(shared, n, item.InputTokens, r)
	for _, b := range shared {
		item.InputTokens += b.tokens
	}
	return item
}

// compose writes the blocks, and then that many tokens of prompt n's own. Its end is
// shortened by what the server adds.
func (s *Synthetic) compose(shared []block, n, tokens int, r *rand.Rand) string {
	const blockSeeds = 0x626c6f636b
	var b strings.Builder
	total := tokens
	for _, part := range shared {
		total += part.tokens
	}
	b.Grow(total * wordBytes)
	room := total
	if tokens == 0 {
		room = max(1, total-int(math.Round(s.overhead)))
	}
	owed := 0.0 // what whole words have left of the blocks so far, which adds up over many small ones
	for i := 0; i < len(shared) && room > 0; i++ {
		seed := (s.seed ^ blockSeeds ^ s.salt<<32) + int64(shared[i].pass)
		part := shared[i].tokens
		random := randomFor(seed, shared[i].id)
		if i == len(shared)-1 && tokens == 0 || part > room {
			part = room
		}
		owed += float64(part)
		s.write(&b, owed, func() int { return drawWord(random) })
		owed = s.leftOver(owed)
		room -= part
	}
	own := float64(tokens) - s.overhead
	if tokens > 0 && own >= 1 {
		s.write(&b, own, s.ownWords(n, r))
	} else if tokens > 0 { // the length cannot be met, but the prompts can still differ
		next := s.ownWords(n, r)
		for range serialWords {
			b.WriteString(word(next()))
		}
	}
	text := strings.TrimPrefix(b.String(), " ")
	if s.exact != nil && s.exact.trim != nil {
		return s.exact.trim(text, total)
	}
	return text
}

// prefix is the blocks at their full length, to go before a text that bears what the
// server adds.
func (s *Synthetic) prefix(shared []block) string {
	bare := *s
	bare.overhead = 0
	return bare.compose(shared, 0, 0, nil)
}

func (s *Synthetic) write(b *strings.Builder, tokens float64, next func() int) {
	if s.exact != nil {
		s.exact.write(b, int(tokens), next)
		return
	}
	// Words go in batches, as a write to b costs more than drawing one.
	var batch [64 * wordBytes]byte
	for left := max(1, int(math.Round(tokens/s.tokensPerWord))) * wordBytes; left > 0; left -= len(batch) {
		part := batch[:min(left, len(batch))]
		for at := 0; at < len(part); at += wordBytes {
			*(*[wordBytes]byte)(part[at:]) = [wordBytes]byte([]byte(word(next())))
		}
		b.Write(part)
	}
}

// leftOver is the tokens that write leaves out of so many, or below 0 adds.
func (s *Synthetic) leftOver(tokens float64) float64 {
	if s.exact != nil {
		return 0
	}
	return tokens - max(1, math.Round(tokens/s.tokensPerWord))*s.tokensPerWord
}

func word(i int) string { return words[i*wordBytes : (i+1)*wordBytes] }

// drawWord is r.IntN(wordCount), which is a power of two, without the calls in between.
func drawWord(r *rand.Rand) int { return int(r.Uint64() % uint64(wordCount)) }

func (s *Synthetic) wordsFor(tokens int) int {
	return max(1, int(math.Round((float64(tokens)-s.overhead)/s.tokensPerWord)))
}

const serialWords = 4

// ownWords spells a serial number in its first words, and goes on at random.
func (s *Synthetic) ownWords(n int, r *rand.Rand) func() int {
	serial := s.firstSerial + saltOffset(s.salt) + uint32(n)
	given := 0
	return func() (i int) {
		given++
		if given > serialWords {
			return drawWord(r)
		}
		i = int(serial % uint32(wordCount))
		serial /= uint32(wordCount)
		return i
	}
}

// sample is a prompt of that many words, which no request has.
func (s *Synthetic) sample(number, count int) string {
	const first = math.MinInt32 + 128 // far from both the measured and the warm-up requests
	var b strings.Builder
	next := s.ownWords(first+number, randomFor(s.seed, first+number))
	for range count {
		b.WriteString(word(next()))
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
		// No tokenizer packs more than a few of these words into one token.
		minTokensPerWord = 0.25
	)
	probes := 0
	probe := func(words int) (float64, error) {
		probes++
		tokens, err := count(s.sample(probes-1, words))
		return float64(tokens), err
	}
	short, err := probe(shortWords)
	if err != nil {
		return err
	}
	fit := *s
	fit.overhead = 0
	fit.tokensPerWord = max(short, 1) / shortWords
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
