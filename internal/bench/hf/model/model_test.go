package model

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/bench/hf/hub"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

const llama8B = `{"model_type": "llama", "vocab_size": 128256, "hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32,
	"num_attention_heads": 32, "num_key_value_heads": 8, "max_position_embeddings": 131072, "torch_dtype": "bfloat16"}`

func llama8BSize() Size {
	return Size{8_030_261_248, 8_030_261_248, 16_060_522_496, 131072, 131072, 0, false, false}
}

func folder(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		testbench.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}

func TestKnownCounts(t *testing.T) {
	for text, want := range map[string]Size{
		llama8B: llama8BSize(),
		`{"model_type": "gpt2", "vocab_size": 50257, "n_embd": 768, "n_layer": 12, "n_head": 12, "n_positions": 1024, "n_inner": null}`: {124_439_808, 124_439_808, 0, 36864, 1024, 0, false, false},
		`{"model_type": "qwen2", "vocab_size": 151936, "hidden_size": 896, "intermediate_size": 4864, "num_hidden_layers": 24,
			"num_attention_heads": 14, "num_key_value_heads": 2, "tie_word_embeddings": true}`: {494_032_768, 494_032_768, 0, 12288, 0, 0, false, false},
		`{"model_type": "mixtral", "vocab_size": 32000, "hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32,
			"num_attention_heads": 32, "num_key_value_heads": 8, "num_local_experts": 8, "num_experts_per_tok": 2}`: {46_702_792_704, 12_879_925_248, 0, 131072, 0, 0, false, false},
		strings.Replace(llama8B, "llama", "novel", 1):         {Context: 131072},
		strings.Replace(llama8B, "intermediate_size", "x", 1): {KVBytesPerToken: 131072, Context: 131072},
	} {
		if got, err := Inspect(t.Context(), nil, folder(t, map[string]string{"config.json": text}), "", false); err != nil || got != want {
			t.Errorf("%.30s: got %+v, %v, want %+v", text, got, err, want)
		}
	}
}

// safetensors takes tensors written as "name dtype rows columns".
func safetensors(specs ...string) string {
	header, end := map[string]any{"__metadata__": map[string]string{"shape": "x"}}, uint64(0)
	for _, spec := range specs {
		var name, dtype string
		var rows, columns uint64
		_, _ = fmt.Sscan(spec, &name, &dtype, &rows, &columns)
		size := rows * columns * map[string]uint64{"F32": 4, "I32": 4, "F16": 2, "U8": 1}[dtype]
		header[name] = tensor{dtype, []uint64{rows, columns}, [2]uint64{end, end + size}}
		end += size
	}
	text, _ := json.Marshal(header)
	return string(binary.LittleEndian.AppendUint64(nil, uint64(len(text)))) + string(text) + string(make([]byte, end))
}

func TestSafetensorsHeaders(t *testing.T) {
	for config, c := range map[string]struct {
		file string
		want Size
	}{
		`{"model_type": "gpt2"}`: {safetensors("wte.weight F32 4 4", "lm_head.weight F32 4 4", "h.0.attn.bias F32 8 8", "h.0.attn.c_attn.bias F32 1 4"), Size{20, 20, 80, 0, 0, 0, false, false}},
		`{"quantization_config": {"quant_method": "awq", "bits": 4}}`:                     {safetensors("a.qweight I32 2 4", "a.qzeros I32 1 1", "a.scales F16 1 4"), Size{64, 64, 44, 0, 0, 0, false, false}},
		`{"quantization_config": {"quant_method": "bitsandbytes", "load_in_4bit": true}}`: {safetensors("a.weight U8 8 1", "a.weight.absmax F32 1 2"), Size{16, 16, 16, 0, 0, 0, false, false}},
		`{"quantization_config": {"quant_method": "novel"}}`:                              {safetensors("a.codes I32 2 4", "b F16 2 2"), Size{WeightBytes: 40}},
		`{"num_experts": 4, "num_experts_per_tok": 1}`:                                    {safetensors("m.experts.up F16 4 8", "m.shared_experts.up F16 1 8"), Size{40, 16, 80, 0, 0, 0, false, false}},
	} {
		dir := folder(t, map[string]string{"config.json": config, "model.safetensors": c.file, "consolidated.safetensors": c.file})
		if got, err := Inspect(t.Context(), nil, dir, "", false); err != nil || got != c.want {
			t.Errorf("%s: got %+v, %v, want %+v", config, got, err, c.want)
		}
		if _, err := folderSize(folder(t, map[string]string{"model.safetensors": c.file[:len(c.file)-1]})); err == nil {
			t.Errorf("%s: a file that was cut short passed", config)
		}
	}
}

func TestTinyModel(t *testing.T) {
	const parameters = 2*312*256 + 256 + 2*(2*256+4*256*256+3*256*512)
	path := testbench.TinyModel(t)
	for _, name := range []string{path, filepath.Dir(path)} {
		if got, err := Inspect(t.Context(), nil, name, "", false); err != nil || got != (Size{parameters, parameters, 4 * parameters, 2048, 8192, 2, false, false}) {
			t.Errorf("got %+v, %v", got, err)
		}
	}
	data, err := os.ReadFile(path)
	testbench.Must(t, err)
	dir := folder(t, map[string]string{"m-00001-of-00002.gguf": string(data), "m-00002-of-00002.gguf": string(data)})
	if got, err := folderSize(dir); err != nil || got.Parameters != 2*parameters {
		t.Errorf("shards: got %+v, %v", got, err)
	}
}

func TestDamagedHeadersNeverPanic(t *testing.T) {
	tiny, err := os.ReadFile(testbench.TinyModel(t))
	testbench.Must(t, err)
	path := filepath.Join(t.TempDir(), "model.safetensors")
	damage := func(t *rapid.T, data []byte) []byte {
		for range rapid.IntRange(1, 6).Draw(t, "changes") {
			data[rapid.IntRange(0, len(data)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "to")
		}
		return data
	}
	testbench.Property(t, func(t *rapid.T) {
		g := gguf{numbers: map[string]float64{}}
		_ = g.read("", bytes.NewReader(damage(t, bytes.Clone(tiny[:10000]))), int64(len(tiny)))
		if err := os.WriteFile(path, damage(t, []byte(safetensors("a F32 2 2"))), 0o600); err != nil {
			t.Fatal(err)
		}
		c := config{gjson.ParseBytes(damage(t, []byte(llama8B)))}
		fromHeader, _ := safetensorsSize([]string{path}, c)
		for _, s := range []Size{g.size(), c.size(), fromHeader} {
			if min(s.Parameters, s.ActiveParameters, s.WeightBytes, s.KVBytesPerToken) < 0 {
				t.Fatalf("got %+v", s)
			}
		}
	})
}

func TestTheHubIsAskedOnlyWhenAllowedAndNeverForWeights(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasPrefix(r.URL.Path, "/api/"):
			fmt.Fprintf(w, `{"sha": %q, "siblings": [{"rfilename": "config.json"}, {"rfilename": "model.safetensors", "size": 9}]}`, strings.Repeat("a", 40))
		case strings.HasSuffix(r.URL.Path, "/config.json"):
			io.WriteString(w, llama8B)
		default:
			t.Errorf("asked for %s", r.URL)
		}
	}))
	defer server.Close()
	env := map[string]string{"HF_ENDPOINT": server.URL, "HF_HOME": t.TempDir()}
	client := hub.New(func(name string) string { return env[name] })
	if _, err := Inspect(t.Context(), client, "o/m", "", false); err == nil || !strings.Contains(err.Error(), "--prepare") {
		t.Errorf("got %v", err)
	}
	for _, network := range []bool{true, false} {
		if got, err := Inspect(t.Context(), client, "o/m", "", network); err != nil || got != llama8BSize() {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}

func TestMemoryBytes(t *testing.T) {
	half, packed := Size{Parameters: 100, WeightBytes: 200, KVBytesPerToken: 1}, Size{Parameters: 100, WeightBytes: 60, KVBytesPerToken: 1}
	for _, c := range []struct {
		size  Size
		dtype string
		want  int64
	}{
		{half, "", 206}, {half, "auto", 206}, {half, "float32", 412}, {half, "int8", 106}, {half, "novel", 0},
		{packed, "float16", 66}, {Size{WeightBytes: 9}, "", 0}, {Size{KVBytesPerToken: 1}, "bf16", 0},
	} {
		if got, ok := c.size.MemoryBytes(c.dtype, 2, 3); got != c.want || ok != (c.want > 0) {
			t.Errorf("%+v: got %d, %v", c, got, ok)
		}
	}
}
