package loads

import (
	"cmp"
	"container/heap"
	"math"

	"github.com/wattmark/wattmark/internal/estimate"
)

// This file plays arrivals through a server of some speed.

// slower is the same server, taking so many times as long.
func (s speed) slower(factor float64) speed {
	for i := range s.coefficients {
		s.coefficients[i] *= factor
	}
	return s
}

// deal copies arrivals to replicas in turn, as a plain load balancer does. There must be no fewer of them.
func deal(arrivals []estimate.Flight, replicas int) [][]estimate.Flight {
	dealt := make([][]estimate.Flight, replicas)
	all := make([]estimate.Flight, 0, len(arrivals))
	for replica := range dealt {
		from := len(all)
		for i := replica; i < len(arrivals); i += replicas {
			all = append(all, arrivals[i])
		}
		dealt[replica] = all[from:]
	}
	return dealt
}

// replay fills in the times of requests that are in order of their start, and returns how long
// the last one waited to be taken up. It goes from one change of the batch to the next, so its
// cost does not grow with the tokens.
func (s speed) replay(flights []estimate.Flight) (behindS float64) {
	c := s.coefficients
	var decoding queue // by the number of the step that ends each
	var steps, held float64
	now := math.Inf(-1)
	for next := 0; next < len(flights) || len(decoding) > 0; {
		if len(decoding) == 0 {
			now = max(now, flights[next].StartS)
		}
		joined := next
		room := cmp.Or(s.stepInput, math.Inf(1))
		for ; next < len(flights) && flights[next].StartS <= now && len(decoding) < s.slots && room > 0; next++ {
			f := flights[next]
			room -= float64(f.Input)
			behindS = now - f.StartS
			held += contextOf(f)
			decoding.push(ticket{due: steps + float64(max(f.Output, 1)), flight: next})
		}
		stepS := c[stepTerm] + c[batchTerm]*float64(len(decoding)) + c[contextTerm]*held
		for i := joined; i < next; i++ {
			input := float64(flights[i].Input)
			now += c[promptTerm]*input + c[squareTerm]*input*input
			flights[i].TTFTS = now + stepS + c[fixedTerm] - flights[i].StartS
		}
		ahead := decoding[0].due - steps
		if next < len(flights) && len(decoding) < s.slots && stepS > 0 {
			ahead = min(ahead, max(1, math.Ceil((flights[next].StartS-now)/stepS)))
		}
		steps += ahead
		now += ahead * stepS
		for len(decoding) > 0 && decoding[0].due <= steps {
			f := &flights[decoding.pop().flight]
			f.LatencyS = now + c[fixedTerm] - f.StartS
			held -= contextOf(*f)
		}
	}
	return behindS
}

// A ticket is a request in service.
type ticket struct {
	due    float64
	flight int
}

// A queue is a heap, with the ticket that is due first at its front.
type queue []ticket

func (q *queue) push(t ticket) {
	*q = append(*q, t)
	heap.Fix(q, len(*q)-1)
}

func (q *queue) pop() ticket {
	first := (*q)[0]
	heap.Pop(q)
	return first
}

func (q *queue) Len() int           { return len(*q) }
func (q *queue) Less(i, j int) bool { return (*q)[i].due < (*q)[j].due }
func (q *queue) Swap(i, j int)      { (*q)[i], (*q)[j] = (*q)[j], (*q)[i] }
func (q *queue) Push(t any)         { *q = append(*q, t.(ticket)) }

// Pop returns nothing, which spares an allocation for each request.
func (q *queue) Pop() any {
	*q = (*q)[:len(*q)-1]
	return nil
}
