package model

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// No header gives a negative size, more active parameters than there are, or more weights than its file holds.
func FuzzHeaders(f *testing.F) {
	le := binary.LittleEndian
	text := func(s string) []byte { return append(le.AppendUint64(nil, uint64(len(s))), s...) }
	f.Add(slices.Concat(ggufHeader(3, 1, 2), text("general.architecture"), le.AppendUint32(nil, ggufString), text("a"),
		text("a.expert_count"), le.AppendUint32(nil, 0), []byte{2}, text("x_exps.w"), le.AppendUint32(nil, 1), le.AppendUint64(nil, 8), make([]byte, 64)))
	f.Add([]byte(safetensors("a.experts.0 F32 2 2", "b I32 1")))
	f.Add(slices.Concat(ggufHeader(3, 0, 1), text("tokenizer.ggml.tokens"), le.AppendUint32(nil, ggufArray), le.AppendUint32(nil, ggufString), le.AppendUint64(nil, 1), text("a")))
	f.Add([]byte(llama8B))
	path := filepath.Join(f.TempDir(), "model")
	f.Fuzz(func(t *testing.T, data []byte) {
		testbench.Must(t, os.WriteFile(path, data, 0o600))
		vocabulary, _ := ReadVocabulary(path)
		if len(vocabulary.Tokens)+len(vocabulary.Merges)+len(vocabulary.Scores) > len(data) {
			t.Fatalf("got %+v from %d bytes", vocabulary, len(data))
		}
		asGGUF, _ := ggufSize(path)
		asTensors, _ := safetensorsSize([]string{path}, config{})
		c, ok := parseConfig(data)
		if !ok {
			c = config{}
		}
		for _, s := range []Size{asGGUF, asTensors, c.size()} {
			if min(s.ActiveParameters, s.WeightBytes, s.KVBytesPerToken, int64(s.Context)) < 0 || s.ActiveParameters > s.Parameters {
				t.Fatalf("got %+v", s)
			}
		}
		if asGGUF.WeightBytes > int64(len(data)) {
			t.Fatalf("got %+v from %d bytes", asGGUF, len(data))
		}
	})
}
