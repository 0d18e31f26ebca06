package engine

import (
	"strings"
	"testing"
)

func TestEachEngineGetsAModelThatItReads(t *testing.T) {
	for _, c := range []struct{ models, engines, want string }{
		{"m.gguf org/m", "vllm llamacpp ollama", `{"llamacpp":"m.gguf","ollama":"m.gguf","vllm":"org/m"}`},
		{"org/m-GGUF:Q4_K_M", "llamacpp ollama", `{"llamacpp":"org/m-GGUF:Q4_K_M","ollama":"hf.co/org/m-GGUF:Q4_K_M"}`},
		{"m:1b models/m.gguf gpt2", "transformers llamacpp ollama", `{"llamacpp":"models/m.gguf","ollama":"m:1b","transformers":"gpt2"}`},
		{"gpt2 ollama=mine", "vllm ollama", `{"ollama":"mine","vllm":"gpt2"}`},
		{"llama3.2", "ollama", `{"ollama":"llama3.2"}`},
		{"", "llamacpp", `{"llamacpp":"Qwen/Qwen2.5-0.5B-Instruct-GGUF:fp16"}`},
		{"gpt2", "vllm llamacpp", "none of the models is one that llamacpp reads"},
		{"gpt2", "vllm ollama", "none of the models is one that ollama reads"},
		{"gpt2 org/m", "vllm", "no engine is left for org/m"},
		{"ollama=m", "vllm", "not among the engines"},
	} {
		assigned, err := AssignModels(strings.Fields(c.models), strings.Fields(c.engines))
		got := word(assigned)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s on %s: got %s, want %s", c.models, c.engines, got, c.want)
		}
	}
}
