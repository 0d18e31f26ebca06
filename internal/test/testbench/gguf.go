package testbench

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

// The GGUF value types that the model needs.
const (
	ggufUint32  uint32 = 4
	ggufInt32   uint32 = 5
	ggufFloat32 uint32 = 6
	ggufString  uint32 = 8
	ggufArray   uint32 = 9

	ggufAlignment = 32
)

// gguf collects the three sections of a GGUF file.
type gguf struct {
	metadata, index, data bytes.Buffer
	keys, tensors         uint64
}

func put(to *bytes.Buffer, values ...any) {
	for _, v := range values {
		if s, ok := v.(string); ok {
			put(to, uint64(len(s)))
			to.WriteString(s)
		} else if err := binary.Write(to, binary.LittleEndian, v); err != nil {
			panic(err)
		}
	}
}

func align(b *bytes.Buffer) {
	b.Write(make([]byte, (ggufAlignment-b.Len()%ggufAlignment)%ggufAlignment))
}

func (g *gguf) set(key string, typeAndValue ...any) {
	g.keys++
	put(&g.metadata, append([]any{key}, typeAndValue...)...)
}

// tensor adds F32 weights; weight gives the value for each element of a row.
func (g *gguf) tensor(name string, weight func(row int) float32, width int, rows ...int) {
	g.tensors++
	put(&g.index, name+".weight", uint32(1+len(rows)), uint64(width))
	count := width
	for _, n := range rows {
		put(&g.index, uint64(n))
		count *= n
	}
	put(&g.index, uint32(0), uint64(g.data.Len()))
	values := make([]float32, count)
	for i := range values {
		values[i] = weight(i / width)
	}
	put(&g.data, values)
	align(&g.data)
}

// vocabulary sets the tokenizer, and returns its size and its first letter token.
func (g *gguf) vocabulary() (size, firstLetter int) {
	const normal, unknown, control, rawByte = 1, 2, 3, 6
	tokens := []any{"<unk>", "<s>", "</s>"}
	kinds := []int32{unknown, control, control}
	for b := range 256 {
		tokens = append(tokens, fmt.Sprintf("<0x%02X>", b))
		kinds = append(kinds, rawByte)
	}
	firstLetter = len(tokens)
	tokens = append(tokens, "▁")
	kinds = append(kinds, normal)
	for letter := 'a'; letter <= 'z'; letter++ {
		tokens = append(tokens, string(letter), "▁"+string(letter))
		kinds = append(kinds, normal, normal)
	}
	n := uint64(len(tokens))
	g.set("tokenizer.ggml.model", ggufString, "llama")
	g.set("tokenizer.ggml.tokens", append([]any{ggufArray, ggufString, n}, tokens...)...)
	g.set("tokenizer.ggml.scores", ggufArray, ggufFloat32, n, make([]float32, n))
	g.set("tokenizer.ggml.token_type", ggufArray, ggufInt32, n, kinds)
	for id, name := range []string{"unknown", "bos", "eos"} {
		g.set("tokenizer.ggml."+name+"_token_id", ggufUint32, uint32(id))
	}
	return len(tokens), firstLetter
}

// TinyModel writes a 6 MB llama of random weights, which llama.cpp and Ollama both
// load, and returns its path. It writes only letters, and never stops by itself.
func TinyModel(t testing.TB) string {
	t.Helper()
	const blocks, width, heads, hidden = 2, 256, 4, 512
	var g gguf
	g.set("general.architecture", ggufString, "llama")
	g.set("general.file_type", ggufUint32, uint32(0))
	g.set("llama.attention.layer_norm_rms_epsilon", ggufFloat32, float32(1e-5))
	for key, n := range map[string]uint32{
		"context_length": 8192, "block_count": blocks, "embedding_length": width, "feed_forward_length": hidden,
		"attention.head_count": heads, "attention.head_count_kv": heads, "rope.dimension_count": width / heads,
	} {
		g.set("llama."+key, ggufUint32, n)
	}
	vocabulary, firstLetter := g.vocabulary()

	r := rand.New(rand.NewPCG(1, 2))
	random := func(int) float32 { return float32(r.NormFloat64()) * 0.02 }
	one := func(int) float32 { return 1 }
	g.tensor("token_embd", random, width, vocabulary)
	g.tensor("output_norm", one, width)
	// Logits this large put the zeroed special and byte tokens out of any sampler's reach.
	g.tensor("output", func(row int) float32 {
		if row < firstLetter {
			return 0
		}
		return 25 * random(row)
	}, width, vocabulary)
	for b := range blocks {
		block := fmt.Sprintf("blk.%d.", b)
		g.tensor(block+"attn_norm", one, width)
		g.tensor(block+"ffn_norm", one, width)
		for _, name := range []string{"attn_q", "attn_k", "attn_v", "attn_output"} {
			g.tensor(block+name, random, width, width)
		}
		g.tensor(block+"ffn_gate", random, width, hidden)
		g.tensor(block+"ffn_up", random, width, hidden)
		g.tensor(block+"ffn_down", random, hidden, width)
	}

	var file bytes.Buffer
	put(&file, []byte("GGUF"), uint32(3), g.tensors, g.keys, g.metadata.Bytes(), g.index.Bytes())
	align(&file)
	file.Write(g.data.Bytes())
	path := filepath.Join(t.TempDir(), "tiny.gguf")
	Must(t, os.WriteFile(path, file.Bytes(), 0o600))
	return path
}
