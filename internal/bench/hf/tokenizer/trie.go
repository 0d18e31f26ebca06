package tokenizer

import "iter"

// trie finds the keys with which a text begins. The zero value is empty.
type trie[V any] struct {
	// The root's edges are an array, since most searches end there. Node 0 means none.
	root  [256]uint32
	edges map[uint64]uint32
	// values holds node n's at n-1, or nil if no key ends there.
	values []*V
}

func edge(node uint32, b byte) uint64 { return uint64(node)<<8 | uint64(b) }

func (t *trie[V]) child(node uint32, b byte) uint32 {
	if node == 0 {
		return t.root[b]
	}
	return t.edges[edge(node, b)]
}

// add ignores the empty key.
func (t *trie[V]) add(key string, value V) {
	if t.edges == nil {
		t.edges = map[uint64]uint32{}
	}
	var node uint32
	for _, b := range []byte(key) {
		next := t.child(node, b)
		if next == 0 {
			t.values = append(t.values, nil)
			next = uint32(len(t.values))
			if node == 0 {
				t.root[b] = next
			} else {
				t.edges[edge(node, b)] = next
			}
		}
		node = next
	}
	if node != 0 {
		t.values[node-1] = &value
	}
}

// prefixes yields the length and value of each key that begins text, shortest first.
func (t *trie[V]) prefixes(text string) iter.Seq2[int, *V] {
	return func(yield func(int, *V) bool) {
		var node uint32
		for i := range len(text) {
			node = t.child(node, text[i])
			if node == 0 {
				return
			}
			value := t.values[node-1]
			if value != nil && !yield(i+1, value) {
				return
			}
		}
	}
}

// longest gives 0 and nil if no key begins text.
func (t *trie[V]) longest(text string) (length int, value *V) {
	for n, v := range t.prefixes(text) {
		length, value = n, v
	}
	return length, value
}
