package model

import (
	"bufio"
	"io"
	"math"
	"strings"
)

// Vocabulary is the tokenizer that a GGUF file carries, under its keys tokenizer.ggml.NAME.
type Vocabulary struct {
	// Model is the algorithm, such as gpt2 or llama, and Pre names the way that text is split for it.
	Model, Pre     string
	Tokens, Merges []string
	// Scores and Types have an item for each token, or none.
	Scores []float32
	Types  []uint32
	// Switches has those that the file states, such as add_bos_token.
	Switches map[string]bool
}

// ReadVocabulary reads that of a GGUF file, or of its first shard.
func ReadVocabulary(path string) (Vocabulary, error) {
	file, size, err := open(Shards(path)[0])
	if err != nil {
		return Vocabulary{}, err
	}
	defer file.Close()
	return readVocabulary(path, file, size)
}

func readVocabulary(path string, file io.Reader, size int64) (Vocabulary, error) {
	r := &ggufReader{from: bufio.NewReader(io.LimitReader(file, maxHeaderBytes)), left: uint64(size)}
	_, keys, err := r.begin(path)
	if err != nil {
		return Vocabulary{}, err
	}
	v := Vocabulary{Switches: map[string]bool{}}
	for ; keys > 0 && !r.failed; keys-- {
		name, isOurs := strings.CutPrefix(r.string(), "tokenizer.ggml.")
		if !isOurs {
			name = ""
		}
		v.read(r, name, r.uint(4))
	}
	if r.failed {
		return Vocabulary{}, damaged(path, "GGUF")
	}
	return v, nil
}

// read takes the value of one key.
func (v *Vocabulary) read(r *ggufReader, name string, kind uint64) {
	const wordBytes = 4
	switch {
	case kind == ggufString && name == "model":
		v.Model = r.string()
	case kind == ggufString && name == "pre":
		v.Pre = r.string()
	case kind == ggufArray && name == "tokens":
		v.Tokens = readArray(r, 0, r.string)
	case kind == ggufArray && name == "merges":
		v.Merges = readArray(r, 0, r.string)
	case kind == ggufArray && name == "scores":
		v.Scores = readArray(r, wordBytes, func() float32 { return math.Float32frombits(uint32(r.uint(wordBytes))) })
	case kind == ggufArray && name == "token_type":
		v.Types = readArray(r, wordBytes, func() uint32 { return uint32(r.uint(wordBytes)) })
	case kind == ggufString || kind == ggufArray:
		r.skip(kind, 0)
	case kind == ggufBool && name != "":
		v.Switches[name] = r.uint(1) != 0
	default:
		r.discard(r.width(kind))
	}
}

// readArray reads items of that many bytes each, or with a width of 0 texts.
func readArray[T any](r *ggufReader, width uint64, item func() T) (items []T) {
	kind := r.uint(4)
	n := r.uint(8)
	r.failed = r.failed || r.width(kind) != width || kind == ggufArray || n > 2*maxGGUFEntries
	for ; n > 0 && !r.failed; n-- {
		items = append(items, item())
	}
	return items
}
