package model

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"strings"
)

// The GGUF value types that are not plain numbers.
const (
	ggufBool   = 7
	ggufString = 8
	ggufArray  = 9
)

// maxGGUFEntries is hundreds of times what the largest models have.
const maxGGUFEntries = 1_000_000

// gguf is what the headers of a model's shards say.
type gguf struct {
	architecture string
	numbers      map[string]float64 // -1 for an array: a value that differs by layer
	count        parameterCount
	bytes        int64
}

// ggufSize reads path, and the other shards beside it if it is one.
func ggufSize(path string) (Size, error) {
	g := gguf{numbers: map[string]float64{}}
	for _, shard := range Shards(path) {
		file, size, err := open(shard)
		if err != nil {
			return Size{}, err
		}
		err = g.read(shard, file, size)
		file.Close()
		if err != nil {
			return Size{}, err
		}
	}
	return g.size(), nil
}

func (g *gguf) size() Size {
	number := func(key string) float64 { return g.numbers[g.architecture+"."+key] }
	size := Size{WeightBytes: g.bytes, Context: int(whole(number("context_length")))}
	size.Encoder = g.isEncoder()
	size.Blocks = int(whole(number("block_count")))
	size.Parameters, size.ActiveParameters = g.count.counts(number("expert_used_count"), number("expert_count"))
	heads := number("attention.head_count")
	// State-space layers and latent attention keep something other than keys and values.
	if heads > 0 && number("ssm.state_size") == 0 && number("attention.kv_lora_rank") == 0 {
		head := number("embedding_length") / heads
		both := cmp.Or(number("attention.key_length"), head) + cmp.Or(number("attention.value_length"), head)
		size.KVBytesPerToken = whole(number("block_count") * cmp.Or(number("attention.head_count_kv"), heads) * both * 2)
	}
	return size
}

func (g *gguf) read(path string, file io.Reader, size int64) error {
	r := ggufReader{from: bufio.NewReader(io.LimitReader(file, maxHeaderBytes)), left: uint64(size)}
	tensors, keys, err := r.begin(path)
	if err != nil {
		return err
	}
	for ; keys > 0 && !r.failed; keys-- {
		key := r.string()
		kind := r.uint(4)
		switch {
		case kind == ggufString && key == "general.architecture":
			g.architecture = r.string()
		case kind == ggufString || kind == ggufArray:
			g.numbers[key] = -1
			r.skip(kind, 0)
		default:
			g.numbers[key] = float64(r.uint(r.width(kind))) // only whole numbers are looked up
		}
	}
	var lastOffset uint64
	for ; tensors > 0 && !r.failed; tensors-- {
		name := r.string()
		n := 1.0
		for sides := r.uint(4); sides > 0 && !r.failed; sides-- {
			n *= float64(r.uint(8)) // of parameters, however they are packed
		}
		r.uint(4)
		lastOffset = max(lastOffset, r.uint(8))
		if strings.HasPrefix(name, "rope_") {
			continue // a table, not parameters
		}
		g.count.all += n
		if strings.Contains(name, "_exps.") {
			g.count.experts += n
		}
	}
	alignment := cmp.Or(whole(g.numbers["general.alignment"]), 32)
	header := size - int64(r.left)
	g.bytes += max(0, size-(header+alignment-1)/alignment*alignment)
	if r.failed || lastOffset > r.left {
		return damaged(path, "GGUF")
	}
	return nil
}

// ggufReader gives zeros once it has failed, so that its caller checks only once.
type ggufReader struct {
	from   *bufio.Reader
	left   uint64
	failed bool
}

// begin reads what comes before the keys.
func (r *ggufReader) begin(path string) (tensors, keys uint64, err error) {
	magic := string(r.take(4))
	version := r.uint(4)
	tensors = r.uint(8)
	keys = r.uint(8)
	switch {
	case magic != "GGUF" || r.failed:
		err = damaged(path, "GGUF")
	case version < 2 || version > 3:
		err = fmt.Errorf("%s is GGUF version %d, and wattmark reads 2 and 3, little-endian; convert the model again", path, version)
	case max(tensors, keys) > maxGGUFEntries:
		err = fmt.Errorf("%s claims over the limit of %d keys or tensors; download it again", path, maxGGUFEntries)
	}
	return tensors, keys, err
}

func (r *ggufReader) discard(n uint64) {
	r.failed = r.failed || n > r.left
	if !r.failed {
		_, err := r.from.Discard(int(n))
		r.left -= n
		r.failed = err != nil
	}
}

// take is good until the next read. What is longer than the buffer is no name of ours.
func (r *ggufReader) take(n uint64) (data []byte) {
	if n <= uint64(r.from.Size()) {
		data, _ = r.from.Peek(int(n))
	}
	r.discard(n)
	if r.failed {
		return nil
	}
	return data
}

func (r *ggufReader) uint(width uint64) uint64 {
	var number [8]byte
	copy(number[:], r.take(width))
	return binary.LittleEndian.Uint64(number[:])
}

func (r *ggufReader) string() string { return string(r.take(r.uint(8))) }

func (r *ggufReader) width(kind uint64) uint64 {
	widths := [...]uint64{1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8}
	if kind >= uint64(len(widths)) {
		r.failed = true
		return 0
	}
	return widths[kind]
}

func (r *ggufReader) skip(kind uint64, depth int) {
	const maxDepth = 8
	if kind == ggufString {
		r.discard(r.uint(8))
		return
	}
	kind = r.uint(4) // of an array's items
	n := r.uint(8)
	r.failed = r.failed || n > r.left || depth > maxDepth
	width := r.width(kind)
	if width > 0 {
		r.discard(n * width)
		return
	}
	for ; n > 0 && !r.failed; n-- {
		r.skip(kind, depth+1)
	}
}
