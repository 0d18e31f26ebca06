package tokenizer

import (
	"hash/maphash"
	"strings"
	"sync/atomic"
)

// Together these keep a cache under 7 MB.
const (
	cacheSlots     = 1 << 16
	maxCachedBytes = 64
)

// cached remembers the counts of short words. A word has one slot, and evicts
// whatever was there, so no reader waits for a lock.
func cached(count counter) counter { return cachedIn(cacheSlots, count) }

// cachedIn has so many slots, a power of two.
func cachedIn(size uint64, count counter) counter {
	type entry struct {
		word  string
		count int
	}
	slots := make([]atomic.Pointer[entry], size)
	seed := maphash.MakeSeed()
	return func(word string) int {
		if len(word) > maxCachedBytes {
			return count(word)
		}
		slot := &slots[maphash.String(seed, word)&(size-1)]
		e := slot.Load()
		if e == nil || e.word != word {
			e = &entry{strings.Clone(word), count(word)} // a substring would keep its whole text alive
			slot.Store(e)
		}
		return e.count
	}
}
