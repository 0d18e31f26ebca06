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
func cached(count counter) counter {
	type entry struct {
		word  string
		count int
	}
	slots := new([cacheSlots]atomic.Pointer[entry])
	seed := maphash.MakeSeed()
	return func(word string) int {
		if len(word) > maxCachedBytes {
			return count(word)
		}
		slot := &slots[maphash.String(seed, word)%cacheSlots]
		e := slot.Load()
		if e == nil || e.word != word {
			e = &entry{strings.Clone(word), count(word)} // a substring would keep its whole text alive
			slot.Store(e)
		}
		return e.count
	}
}
