package engine

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

type named = map[string]any

func specFor(engine string, params, sampling named) Spec {
	return Spec{
		Engine: engine, Model: "org/m", Host: "127.0.0.1", Port: 81, Seed: 42, MaxOutputTokens: 8,
		Params: overDefaults(params, named{}), Sampling: overDefaults(sampling, named{}), Execution: named{},
		CacheDir: "/cache", WorkDir: "/run", Python: "py",
	}
}

func TestServerCommandLines(t *testing.T) {
	const (
		vllmStart   = "py -m vllm.entrypoints.cli.main serve org/m "
		sglangStart = "py -m sglang.launch_server "
		address     = " --host 127.0.0.1 --port 81"
		served      = " --served-model-name org/m" + address
		trtStart    = "py -m tensorrt_llm.commands.serve serve org/m --backend "
		trtEnd      = " --extra_llm_api_options /run/tensorrt-options.yaml" + address
	)
	for _, c := range []struct {
		engine     string
		params     named
		args, file string
	}{
		{"vllm", nil, vllmStart + "--disable-uvicorn-access-log --enable-prompt-tokens-details --generation-config vllm --seed 42 --no-trust-remote-code" + served, ""},
		{
			"vllm", named{"compilation_config": 3, "disable_log_stats": false, "enable_prefix_caching": false, "seed": 0, "trust_remote_code": true},
			vllmStart + `--compilation-config {"mode":3} --disable-uvicorn-access-log --no-enable-prefix-caching --enable-prompt-tokens-details --generation-config vllm --seed 0 --trust-remote-code` + served, "",
		},
		{"sglang", nil, sglangStart + "--enable-cache-report --enable-metrics --log-level-http warning --random-seed 42 --model-path org/m" + served, ""},
		{
			"sglang", named{"disable_cuda_graph": false, "disable_radix_cache": false, "dllm_fdfo": false, "fp8_gemm_runner_backend": "triton", "cuda_graph_bs_decode": []any{1, 2}, "sidecar_args": []any{"a"}},
			"py /run/wattmark_sglang_switches.py --disable-cuda-graph,--disable-radix-cache,--dllm-fdfo " +
				`--cuda-graph-bs-decode 1 2 --enable-cache-report --enable-metrics --fp8-gemm-backend triton --log-level-http warning --random-seed 42 --sidecar-args ["a"] --model-path org/m` + served, "",
		},
		{
			"tensorrt", named{"kv_cache_config": named{"enable_block_reuse": false}}, trtStart + "pytorch" + trtEnd,
			`{"kv_cache_config":{"enable_block_reuse":false},"scheduler_config":{},"trust_remote_code":false}`,
		},
		{
			"tensorrt", named{"backend": "trt", "max_input_len": 9}, trtStart + "tensorrt" + trtEnd,
			`{"build_config":{"max_input_len":9},"enable_build_cache":{},"max_input_len":9,"scheduler_config":{},"trust_remote_code":false}`,
		},
		{"tensorrt", named{"backend": "tensorrt", "enable_build_cache": false}, trtStart + "tensorrt" + trtEnd, `{"scheduler_config":{},"trust_remote_code":false}`},
	} {
		l, err := Lookup(c.engine).Server(specFor(c.engine, c.params, nil))
		testbench.Must(t, err)
		file := string(l.Files["tensorrt-options.yaml"])
		if args := strings.Join(l.Args, " "); args != c.args || file != c.file {
			t.Errorf("%s %v:\n got %s %s\nwant %s %s", c.engine, c.params, args, file, c.args, c.file)
		}
	}
}

func TestEnvironments(t *testing.T) {
	for engine, want := range map[string]map[string]string{
		"vllm":     {"VLLM_NO_USAGE_STATS": "1", "VLLM_CACHE_ROOT": "/cache"},
		"sglang":   {"SGLANG_ENABLE_HEALTH_ENDPOINT_GENERATION": "0", "SGLANG_CACHE_DIR": "/cache"},
		"tensorrt": {"TLLM_LLMAPI_BUILD_CACHE_ROOT": "/cache", "OMPI_MCA_rmaps_base_oversubscribe": "1"},
	} {
		for _, offline := range []bool{false, true} {
			l, _, err := Lookup(engine).Launch(specFor(engine, nil, nil), offline)
			testbench.Must(t, err)
			for name, value := range want {
				if l.Env[name] != value {
					t.Errorf("%s, offline %v: %s is %q, want %q", engine, offline, name, l.Env[name], value)
				}
			}
		}
	}
}

func TestServerRefusals(t *testing.T) {
	for _, c := range []struct {
		engine string
		params named
		want   string
	}{
		{"vllm", named{"port": 1}, "vllm.engine_params.port cannot be used: wattmark chooses the address"},
		{"vllm", named{"api_key": "k"}, "api_key cannot be used"},
		{"vllm", named{"hf_token": "k"}, "set HF_TOKEN"},
		{"vllm", named{"enable_log_requests": true}, "would write prompts"},
		{"vllm", named{"tensor-parallel-size": 2}, "with underscores"},
		{"vllm", named{"tensor_parallel": 2}, "such as tensor_parallel_size"},
		{"sglang", named{"tp": 2}, "such as tp_size"},
		{"sglang", named{"model_path": "m"}, "set task.model"},
		{"sglang", named{"enable_multimodal": false}, "enable_multimodal cannot be false"},
		{"sglang", named{"enable_lora": false, "lora_paths": []any{"a"}}, "remove lora_paths"},
		{"tensorrt", named{"served_model_name": "m"}, "set task.model"},
		{"tensorrt", named{"backend": "cpp"}, "use pytorch, tensorrt"},
		{"tensorrt", named{"build_config": named{}}, "set backend: tensorrt"},
		{"tensorrt", named{"backend": "trt", "enable_build_cache": named{"cache_root": "/c"}}, "cache_root cannot be used"},
	} {
		if _, err := Lookup(c.engine).Server(specFor(c.engine, c.params, nil)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %v: got %v, want %q", c.engine, c.params, err, c.want)
		}
	}
	for engine, refused := range map[string]bool{"vllm": true, "sglang": true, "tensorrt": false} {
		s := specFor(engine, nil, nil)
		s.MaxOutputTokens = 0
		if _, err := Lookup(engine).Server(s); (err != nil) != refused {
			t.Errorf("%s without an output limit: got %v", engine, err)
		}
	}
}

func TestRequestFields(t *testing.T) {
	for _, c := range []struct {
		engine   string
		sampling named
		want     string
	}{
		{"vllm", named{"top_p": 0.9, "max_tokens": 5, "extra_args": named{"a": 1}}, `{"max_tokens":5,"top_p":0.9,"vllm_xargs":{"a":1}}`},
		{"vllm", named{"detokenize": false}, "vllm.sampling_params.detokenize would not reach"},
		{"sglang", named{"max_new_tokens": 5, "min_new_tokens": 2, "sampling_seed": 1}, `{"max_tokens":5,"min_tokens":2,"seed":1}`},
		{"sglang", named{"max_new_tokens": nil}, "needs a limit"},
		{"sglang", named{"spaces_between_special_tokens": false}, "would not reach"},
		{"tensorrt", nil, `{"temperature":0}`},
		{"tensorrt", named{"top_k": 5}, `{"top_k":5}`},
		{"tensorrt", named{"no_repeat_ngram_size": 2}, "would not reach"},
	} {
		fields, err := Lookup(c.engine).Request(c.sampling)
		got := word(fields)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s %v: got %s, want %s", c.engine, c.sampling, got, c.want)
		}
	}
	if seed := Lookup("tensorrt").Fields(Spec{Seed: 7})["seed"]; seed != int64(7) {
		t.Errorf("TensorRT-LLM's server gets the seed %v", seed)
	}
}

func TestCardsUsed(t *testing.T) {
	for _, c := range []struct {
		engine string
		params named
		want   int
	}{
		{"vllm", nil, 1},
		{"vllm", named{"tensor_parallel_size": 2, "data_parallel_size": 3, "decode_context_parallel_size": 2}, 6},
		{"sglang", named{"tp_size": 2, "tensor_parallel_size": 2, "pipeline_parallel_size": 2, "dp_size": 3, "ep_size": 2}, 12},
		{"sglang", named{"tp_size": 4, "dp_size": 4, "enable_dp_attention": true}, 4},
		{"tensorrt", named{"tensor_parallel_size": 2, "context_parallel_size": 2, "moe_expert_parallel_size": 2}, 4},
	} {
		if got := Lookup(c.engine).GPUs(c.params); got != c.want {
			t.Errorf("%s %v: got %d cards, want %d", c.engine, c.params, got, c.want)
		}
	}
}

func TestBatchBackEnds(t *testing.T) {
	python := testbench.Program(t, "python3")
	const (
		single  = `"outputs":[[2,"length",1,null,null],[4,"length",1,null,null]]`
		several = `"outputs":[[6,"length",null,null,null],[12,"length",null,null,null]]`
	)
	noLimit := func(s *Spec) { s.MaxOutputTokens = 0 }
	exact := func(s *Spec) { s.ExactOutput = true }
	profiled := func(s *Spec) { s.LatencyProfiling = true }
	kept := func(s *Spec) { s.KeepReplies = true }
	replies := []string{`"replies":["2 tokens","4 tokens"]`}
	for _, c := range []struct {
		engine           string
		params, sampling named
		change           func(*Spec)
		want             []string
	}{
		{"vllm", named{"enable_prefix_caching": false}, nil, nil, []string{
			single, `"replies":[null,null]`, `"closed":true`, `"model":"org/m"`, `"text":"ab"`, `"version":"0.23.0"`, `"env":["/cache","1"]`, `"sampling":{"max_tokens":8}`,
			`"engine":{"disable_log_stats":true,"enable_prefix_caching":false,"generation_config":"vllm","seed":42,"trust_remote_code":false}`,
		}},
		{"vllm", named{"seed": 7, "generation_config": "auto"}, nil, noLimit, []string{`"seed":7`, `"sampling":{"max_tokens":null,"top_k":20}`}},
		{"vllm", nil, nil, kept, replies},
		{"sglang", nil, nil, kept, replies},
		{"tensorrt", nil, nil, kept, replies},
		{"vllm", nil, nil, profiled, []string{`[2,"length",1,5.5,6.5]`}},
		{"vllm", named{"reasoning_config": named{}}, named{"n": 3, "max_tokens": 5, "logit_bias": named{"9": 1}, "structured_outputs": named{"regex": "a"}}, profiled, []string{
			several, `"max_tokens":5`, "ReasoningConfig(", "StructuredOutputsParams(regex='a')",
		}},
		{"vllm", nil, named{"stop": "abort"}, nil, []string{"gave up on a prompt"}},
		{"vllm", named{"attention_config": named{"bakend": "FLASHINFER"}}, nil, nil, []string{"unexpected keyword argument 'bakend'"}},
		{"vllm", nil, nil, exact, []string{`"sampling":{"ignore_eos":true,"max_tokens":8}`}},
		{"vllm", named{"model": "m"}, nil, nil, []string{"set task.model"}},
		{"sglang", named{"disable_radix_cache": true}, nil, profiled, []string{
			single, `"closed":true`, `"model":"org/m"`, `"env":["/cache"]`, `"sampling":{"max_new_tokens":8}`, `"stoppable":true`,
			`"engine":{"disable_radix_cache":true,"random_seed":42,"trust_remote_code":false}`,
		}},
		{"sglang", nil, named{"n": 3}, noLimit, []string{several, `"max_new_tokens":null`}},
		{"sglang", nil, named{"stop": "abort"}, nil, []string{"gave up on a prompt"}},
		{"sglang", named{"log_requests": true}, nil, nil, []string{"would write prompts"}},
		{"tensorrt", named{"kv_cache_config": named{"enable_block_reuse": true}}, nil, nil, []string{
			single, `"closed":true`, `"model":"org/m"`, `"env":["/cache"]`, `"sampling":{"max_tokens":8,"seed":42}`,
			`"engine":{"kv_cache_config":"namespace(enable_block_reuse=True)","trust_remote_code":false}`,
		}},
		{"tensorrt", named{"backend": "trt", "quant_config": named{"quant_algo": "FP8"}}, nil, noLimit, []string{
			`[2,"length",null,null,null]`, `"enable_build_cache":"namespace()"`, "QuantAlgo.FP8", `"max_tokens":null`,
		}},
		{"tensorrt", named{"backend": "tensorrt", "enable_build_cache": false}, named{"n": 3, "guided_decoding": named{"regex": "a"}}, nil, []string{
			several, `"engine":{"trust_remote_code":false}`, "GuidedDecodingParams(regex='a')",
		}},
		{"tensorrt", named{"backend": "cpp"}, nil, nil, []string{"use pytorch, tensorrt"}},
	} {
		s := specFor(c.engine, c.params, c.sampling)
		if c.change != nil {
			c.change(&s)
		}
		spec, err := json.Marshal(s)
		testbench.Must(t, err)
		cmd := exec.CommandContext(t.Context(), python, "-B", "testdata/engines/drive.py", string(spec))
		cmd.Env = append(cmd.Environ(), "PYTHONPATH=worker")
		for name, value := range Lookup(c.engine).Env(s) {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		out, err := cmd.CombinedOutput()
		for _, want := range c.want {
			if !strings.Contains(string(out), want) {
				t.Errorf("%s %v %v: no %s in (%v)\n%s", c.engine, c.params, c.sampling, want, err, out)
			}
		}
	}
}
