package tokenizer

type merge struct{ rank, result int32 }

type mergeTable map[[2]int32]merge

// symbol is a token in a linked list. One that was merged away has the id noToken.
type symbol struct{ id, previous, next int32 }

// reduce merges the pair of lowest rank, leftmost first, until none is left, and counts
// what remains. The queue keeps a word of n characters to n log n steps.
func (m mergeTable) reduce(symbols []symbol) int {
	end := int32(len(symbols))
	find := func(left int32) (merge, bool) {
		if left < 0 || symbols[left].id == noToken || symbols[left].next == end {
			return merge{}, false
		}
		found, ok := m[[2]int32{symbols[left].id, symbols[symbols[left].next].id}]
		return found, ok
	}
	queue := make(mergeQueue, 0, len(symbols))
	offer := func(left int32) {
		if found, ok := find(left); ok {
			queue.push(candidate{found, left})
		}
	}
	for i := range end {
		symbols[i].previous, symbols[i].next = i-1, i+1
	}
	for i := range end {
		offer(i)
	}
	n := len(symbols)
	for len(queue) > 0 {
		c := queue.pop()
		now, ok := find(c.left)
		if !ok || now.result != c.result {
			continue
		}
		left := &symbols[c.left]
		right := &symbols[left.next]
		left.id = c.result
		left.next = right.next
		right.id = noToken
		if left.next != end {
			symbols[left.next].previous = c.left
		}
		n--
		offer(left.previous)
		offer(c.left)
	}
	return n
}

type candidate struct {
	merge
	left int32
}

func (c candidate) before(d candidate) bool {
	return c.rank < d.rank || c.rank == d.rank && c.left < d.left
}

// mergeQueue is a binary heap. container/heap would allocate for every candidate.
type mergeQueue []candidate

func (q *mergeQueue) push(c candidate) {
	h := append(*q, c)
	for i := len(h) - 1; i > 0 && h[i].before(h[(i-1)/2]); i = (i - 1) / 2 {
		h[i], h[(i-1)/2] = h[(i-1)/2], h[i]
	}
	*q = h
}

func (q *mergeQueue) pop() candidate {
	h := *q
	top := h[0]
	h[0], h = h[len(h)-1], h[:len(h)-1]
	for i, child := 0, 1; child < len(h); i, child = child, 2*child+1 {
		if child+1 < len(h) && h[child+1].before(h[child]) {
			child++
		}
		if !h[child].before(h[i]) {
			break
		}
		h[i], h[child] = h[child], h[i]
	}
	*q = h
	return top
}
