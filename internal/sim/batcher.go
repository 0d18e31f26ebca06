package sim

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Batcher is the engine: requests join and leave its batch between steps. Each
// step gives every decoding request a token, and prefills a bounded number of the
// others' input tokens.
type Batcher struct {
	card *Card
	wake chan struct{}

	mu       sync.Mutex
	waiting  []*sequence
	settings Settings
}

// A sequence is one request in the batch, or waiting for it.
type sequence struct {
	prefill   int // input tokens still to take in
	wanted    int64
	made      atomic.Int64
	abandoned atomic.Bool
	charge    Charge        // guarded by the batcher's mu
	signal    chan struct{} // so that a slow reader never holds up the batch
}

func newBatcher(card *Card) *Batcher { return &Batcher{card: card, wake: make(chan struct{}, 1)} }

func notify(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Generate runs one request, and calls onToken with the count so far for each
// token. It stops early if that returns false, or if ctx is done, and returns the
// number of tokens passed on, and the request's true energy.
func (b *Batcher) Generate(ctx context.Context, inputTokens, outputTokens int, onToken func(n int) bool) (int, Charge) {
	s := &sequence{prefill: max(inputTokens, 1), wanted: int64(outputTokens), signal: make(chan struct{}, 1)}
	made := b.follow(ctx, s, onToken)
	b.mu.Lock()
	defer b.mu.Unlock()
	return made, s.charge
}

func (b *Batcher) follow(ctx context.Context, s *sequence, onToken func(n int) bool) int {
	outputTokens := int(s.wanted)
	defer s.abandoned.Store(true)
	b.mu.Lock()
	b.waiting = append(b.waiting, s)
	b.mu.Unlock()
	notify(b.wake)
	for n := 1; n <= outputTokens; n++ {
		for s.made.Load() < int64(n) {
			select {
			case <-ctx.Done():
				return n - 1
			case <-s.signal:
			}
		}
		if !onToken(n) {
			return n
		}
	}
	return outputTokens
}

func (b *Batcher) run(ctx context.Context) {
	var batch []*sequence
	var due time.Time // steps keep to a timetable, so that oversleeping does not add up
	var billed time.Time
	for ctx.Err() == nil {
		b.mu.Lock()
		joining := min(len(b.waiting), maxBatch-len(batch))
		batch = append(batch, b.waiting[:joining]...)
		b.waiting = b.waiting[joining:]
		b.mu.Unlock()
		if len(batch) == 0 {
			select {
			case <-ctx.Done():
			case <-b.wake:
			}
			due = time.Now()
			billed = time.Time{}
			continue
		}

		next := plan(batch).under(b.Settings())
		length := next.prefill + next.decode
		b.card.Draw(next.watts)
		if billed.IsZero() {
			billed = time.Now()
		}
		if time.Since(due) > length {
			due = time.Now()
		}
		due = due.Add(length)
		time.Sleep(time.Until(due))
		b.mu.Lock()
		next.charge(batch, time.Since(billed)) // on a busy host, the card draws for longer than was planned
		billed = time.Now()
		b.mu.Unlock()

		stepped := slices.Clone(batch)
		batch = slices.DeleteFunc(batch, func(s *sequence) bool {
			return s.abandoned.Load() || s.prefill == 0 && s.made.Load()+1 >= s.wanted
		})
		if len(batch) == 0 {
			b.card.Rest() // before the last token leaves, as on a real card
		}
		for _, s := range stepped {
			if s.prefill == 0 {
				s.made.Add(1)
				notify(s.signal)
			}
		}
	}
}

// A step is one pass of the model over the batch.
type step struct {
	taken           []int // the input tokens that it takes in, for each request
	prefill, decode time.Duration
	watts           float64
	decoding        int
	// speed is its clock, and effort its power above idle, as shares of those at the fastest clock.
	speed, effort float64
}

// plan takes the next step's input tokens off the batch.
func plan(batch []*sequence) step {
	budget := maxPrefillTokens
	decoding := 0
	taken := make([]int, len(batch))
	for i, s := range batch {
		taken[i] = min(s.prefill, budget)
		s.prefill -= taken[i]
		budget -= taken[i]
		if s.prefill == 0 {
			decoding++
		}
	}
	prefill := time.Duration(maxPrefillTokens-budget) * prefillPerToken
	decode := decodeStep(decoding)
	joules := saturatedW*prefill.Seconds() + decodeW(decoding)*decode.Seconds()
	return step{taken: taken, prefill: prefill, decode: decode, watts: joules / (prefill + decode).Seconds(), decoding: decoding, speed: 1, effort: 1}
}
