// Package model tells how large a model is, from its files' headers or its
// configuration. It reads no weights, and gives 0 rather than a guess.
package model

import (
	"math"
	"strings"
)

// Size holds 0 for whatever is unknown.
type Size struct {
	// ActiveParameters are those that one token passes through: all of them,
	// unless the model is a mixture of experts.
	Parameters, ActiveParameters int64
	// WeightBytes is the size of the weights as they are stored.
	WeightBytes int64
	// KVBytesPerToken is for a cache of 16-bit values, with no sliding window.
	KVBytesPerToken int64
	// Context is the most tokens in a sequence.
	Context int
	// Blocks is the repeating layers of a GGUF file.
	Blocks int
	// Stretched says that its positions are scaled, so that an engine may allow more than Context.
	Stretched bool
	// Encoder says that it is known not to continue text.
	Encoder bool
}

// MemoryBytes is the weights at a dtype ("" or auto: as stored) plus the key-value
// cache for so many sequences of so many tokens, without the engine's overhead.
func (s Size) MemoryBytes(dtype string, sequences, tokens int) (bytes int64, ok bool) {
	weights := float64(s.WeightBytes)
	width := 0.0
	if s.Parameters > 0 {
		width = weights / float64(s.Parameters)
	}
	// Quantised weights stay packed, whatever the dtype of the arithmetic.
	packed := width > 0 && width < 1.9
	if dtype != "" && !strings.EqualFold(dtype, "auto") {
		width = bytesOf(dtype)
		if width == 0 {
			return 0, false
		}
		if !packed {
			weights = width * float64(s.Parameters)
		}
	}
	cache := float64(s.KVBytesPerToken) * float64(sequences) * float64(tokens)
	if width > 3.9 {
		cache *= 2
	}
	if weights == 0 || sequences < 0 || tokens < 0 || cache == 0 && sequences > 0 && tokens > 0 {
		return 0, false
	}
	if weights+cache >= math.MaxInt64 {
		return math.MaxInt64, true
	}
	return int64(weights + cache), true
}

func bytesOf(dtype string) float64 {
	switch strings.TrimPrefix(strings.ToLower(dtype), "torch.") {
	case "float32", "fp32", "f32", "float":
		return 4
	case "float16", "fp16", "f16", "half", "bfloat16", "bf16":
		return 2
	case "float8", "fp8", "int8":
		return 1
	case "int4", "fp4", "nf4":
		return 0.5
	}
	return 0
}

// parameterCount counts in floats, which are exact far beyond any model and cannot wrap
// around on a damaged header.
type parameterCount struct{ all, experts float64 }

// whole gives 0 for what cannot be a count.
func whole(n float64) int64 {
	if n >= 1 && n < 1<<53 {
		return int64(n)
	}
	return 0
}

// counts takes it that a token uses so many of so many equal experts.
func (t parameterCount) counts(used, of float64) (parameters, active int64) {
	switch {
	case t.experts == 0 && of <= 1:
		active = whole(t.all)
	case t.experts > 0 && used > 0 && used <= of && whole(t.all) > 0:
		active = whole(t.all - t.experts + t.experts/of*used)
	}
	return whole(t.all), active
}
