package workload

import "math/bits"

// shuffle orders as Python's random.Random(seed).shuffle does, so that a seed
// picks the same prompts here as in LLenergyMeasure.
func shuffle[T any](items []T, seed int64) {
	t := newTwister(seed)
	for i := len(items) - 1; i > 0; i-- {
		j := i + 1
		for j > i {
			j = int(t.next() >> (32 - bits.Len(uint(i+1))))
		}
		items[i], items[j] = items[j], items[i]
	}
}

// twister is MT19937, with the constants of Matsumoto and Nishimura.
type twister struct {
	state [twisterWords]uint32
	at    int
}

const twisterWords = 624

func newTwister(seed int64) *twister {
	size := uint64(max(seed, -seed)) // Python drops the sign
	key := []uint32{uint32(size)}
	if size>>32 != 0 {
		key = append(key, uint32(size>>32))
	}
	t := new(twister)
	s := &t.state
	spread := func(i int) uint32 { return s[i-1] ^ s[i-1]>>30 }
	s[0] = 19650218
	for i := 1; i < twisterWords; i++ {
		s[i] = 1812433253*spread(i) + uint32(i)
	}
	for step := range 2*twisterWords - 1 {
		i := 1 + step%(twisterWords-1)
		j := step % len(key)
		if step < twisterWords {
			s[i] = (s[i] ^ spread(i)*1664525) + key[j] + uint32(j)
		} else {
			s[i] = (s[i] ^ spread(i)*1566083941) - uint32(i)
		}
		if i == twisterWords-1 {
			s[0] = s[i]
		}
	}
	s[0] = 1 << 31
	return t
}

func (t *twister) next() uint32 {
	s, i := &t.state, t.at
	t.at = (i + 1) % twisterWords
	y := s[i]&(1<<31) | s[t.at]&(1<<31-1)
	s[i] = s[(i+397)%twisterWords] ^ y>>1 ^ (y&1)*0x9908b0df
	y = s[i] ^ s[i]>>11
	y ^= y << 7 & 0x9d2c5680
	y ^= y << 15 & 0xefc60000
	return y ^ y>>18
}
