package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/fileio"
)

const maxConfigBytes = 16 << 20

// config is a config.json. The zero value stands for a missing one.
type config struct{ gjson.Result }

func readConfig(path string) (config, error) {
	data, err := fileio.ReadText(path, maxConfigBytes)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return config{}, nil
	case err != nil && !errors.Is(err, fileio.ErrTooLarge):
		return config{}, fmt.Errorf("%s cannot be read (%w); download or save the model again", path, err)
	}
	c, ok := parseConfig(data)
	if err != nil || !ok {
		return config{}, fmt.Errorf("%s is not a whole JSON object of at most %d MiB and 10000 deep; download or save the model again", path, maxConfigBytes>>20)
	}
	return c, nil
}

func parseConfig(data []byte) (c config, ok bool) {
	// Python writes these, which are not JSON. No size is taken from a 0.
	data = []byte(strings.NewReplacer("Infinity", "0", "NaN", "0").Replace(string(data)))
	c = config{gjson.ParseBytes(data)}
	return c, json.Valid(data) && c.IsObject()
}

// number is the first of the keys that has one, in the language model's own part if there is one.
func (c config) number(keys ...string) float64 {
	for _, key := range keys {
		n := cmp.Or(c.Get("text_config."+key).Num, c.Get(key).Num)
		if n > 0 {
			return n
		}
	}
	return 0
}

func (c config) is(types ...string) bool { return slices.Contains(types, c.Get("model_type").Str) }

func (c config) quantised() bool {
	return c.Get("quantization_config").IsObject() || c.Get("quantization").IsObject()
}

func (c config) experts() (used, of float64) {
	return c.number("num_experts_per_tok"), c.number("num_local_experts", "num_experts", "n_routed_experts")
}

func (c config) tied() bool {
	stated := c.Get("tie_word_embeddings")
	if stated.Exists() {
		return stated.Bool()
	}
	return c.is("gpt2", "gemma", "gemma2")
}

func (c config) llamaLike() bool {
	return c.is("llama", "mistral", "mixtral", "qwen2", "qwen3", "qwen3_moe", "gemma", "gemma2", "phi3", "granite")
}

// shape is that of a transformer whose layers are all alike.
type shape struct{ layers, width, heads, kvHeads, head float64 }

func (c config) shape() (s shape, ok bool) {
	s.layers = c.number("num_hidden_layers", "n_layer")
	s.width = c.number("hidden_size", "n_embd")
	s.heads = c.number("num_attention_heads", "n_head")
	s.kvHeads = cmp.Or(c.number("num_key_value_heads"), s.heads)
	s.head = c.number("head_dim")
	// These have a head size of their own, which the width does not tell.
	if s.head == 0 && s.heads > 0 && !c.is("qwen3", "gemma", "gemma2", "gemma3_text", "gpt_oss") {
		s.head = s.width / s.heads
	}
	known := c.llamaLike() || c.is("gpt2", "gpt_neox", "gpt_oss", "opt", "phi", "olmo", "olmo2", "gemma3_text", "qwen2_moe", "smollm3", "starcoder2")
	return s, known && s.layers*s.width*s.heads*s.head > 0
}

func (c config) size() (size Size) {
	size.Context = int(whole(c.number("max_position_embeddings", "n_positions")))
	size.Stretched = c.isStretched()
	size.Encoder = c.isEncoder()
	s, ok := c.shape()
	if !ok {
		return size
	}
	size.KVBytesPerToken = whole(s.layers * s.kvHeads * 2 * s.head * 2)
	vocabulary := c.number("vocab_size")
	if vocabulary > 0 {
		var t parameterCount
		if c.is("gpt2") {
			t = c.gpt2(s)
		} else if c.llamaLike() {
			t = c.llama(s)
		}
		if t.all == 0 {
			return size
		}
		t.all += vocabulary * s.width
		if !c.tied() {
			t.all += vocabulary * s.width
		}
		size.Parameters, size.ActiveParameters = t.counts(c.experts())
	}
	if !c.quantised() {
		size.WeightBytes = whole(float64(size.Parameters) * bytesOf(cmp.Or(c.Get("dtype").Str, c.Get("torch_dtype").Str)))
	}
	return size
}

// gpt2 counts all but the embeddings of tokens.
func (c config) gpt2(s shape) parameterCount {
	w := s.width
	positions := c.number("n_positions")
	if positions == 0 || c.Get("add_cross_attention").Bool() {
		return parameterCount{}
	}
	inner := cmp.Or(c.number("n_inner"), 4*w)
	attention := 4 * (w*w + w)
	feedForward := 2*w*inner + inner + w
	norm := 2 * w
	return parameterCount{all: positions*w + s.layers*(attention+feedForward+2*norm) + norm}
}

// llama counts all but the embeddings of tokens.
func (c config) llama(s shape) (t parameterCount) {
	w := s.width
	inner := c.number("intermediate_size")
	if c.is("qwen3_moe") {
		inner = c.number("moe_intermediate_size")
	}
	_, experts := c.experts()
	someDense := c.number("decoder_sparse_step") > 1 || c.Get("mlp_only_layers.#").Num > 0
	if inner == 0 || someDense || c.is("mixtral", "qwen3_moe") != (experts > 0) {
		return t
	}
	queries := s.heads * s.head
	keysAndValues := 2 * s.kvHeads * s.head
	layer := w*(2*queries+keysAndValues) + 2*w
	switch {
	case c.is("qwen2"):
		layer += queries + keysAndValues
	case c.Get("attention_bias").Bool():
		layer += queries + keysAndValues + w
	}
	switch {
	case c.is("qwen3", "qwen3_moe"): // norms of queries and keys
		layer += 2 * s.head
	case c.is("gemma2"): // norms after each block too
		layer += 2 * w
	}
	feedForward := 3 * w * inner
	if c.Get("mlp_bias").Bool() {
		feedForward += 2*inner + w
	}
	if experts > 0 {
		feedForward *= experts
		layer += w * experts // the router
		t.experts = s.layers * feedForward
	}
	t.all = s.layers*(layer+feedForward) + w
	return t
}
