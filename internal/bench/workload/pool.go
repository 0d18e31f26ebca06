package workload

import (
	"cmp"
	"context"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
)

const maxMediaBytes = 1 << 30

// A Pool is made-up images or sounds. Each request gets new ones, since servers cache
// what they have made of one. The zero Pool has none.
type Pool[T any] struct {
	// Draw makes one, with its size from shape. Bytes gives the memory that it takes.
	Draw  func(shape, content *rand.Rand) T
	Bytes func(T) int
	// The Seed chooses their sizes and, with the Salt, their content.
	Seed, Salt int64
	// Cycle, if not 0, has the measured ones repeat after that many.
	Cycle int

	ahead []T
}

// Fill makes the first count ahead, as far as memory allows, since making one takes longer
// than sending it. The others are made when they are needed.
func (p *Pool[T]) Fill(ctx context.Context, count int) error {
	const most = 100_000
	count = min(count, cmp.Or(p.Cycle, most), most)
	made := make([]T, count)
	var taken, bytes atomic.Int64
	var drawing sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		drawing.Go(func() {
			for ctx.Err() == nil && bytes.Load() < maxMediaBytes {
				i := int(taken.Add(1)) - 1
				if i >= count {
					return
				}
				made[i] = p.draw(i)
				bytes.Add(int64(p.Bytes(made[i])))
			}
		})
	}
	drawing.Wait()
	p.ahead = made[:min(count, int(taken.Load()))]
	return context.Cause(ctx)
}

func (p *Pool[T]) draw(i int) T {
	const contentSeeds = 0x636f6e74
	return p.Draw(randomFor(p.Seed, i), randomFor(p.Seed^contentSeeds^p.Salt<<32, i))
}

// take gives those of request n, which has count of them.
func (p *Pool[T]) take(n, count int) (some []T) {
	if p.Draw == nil {
		return nil
	}
	for i := n * count; i < (n+1)*count; i++ {
		some = append(some, p.one(i))
	}
	return some
}

func (p *Pool[T]) one(i int) T {
	if p.Cycle > 0 && i >= 0 {
		i %= p.Cycle
	}
	if i >= 0 && i < len(p.ahead) {
		return p.ahead[i]
	}
	return p.draw(i)
}
