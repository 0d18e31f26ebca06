package engine

import "testing"

func TestLlamaCppsWorkOnTheCPUIsFound(t *testing.T) {
	const (
		card0   = "0.03.5 I common_params_fit_impl:   - CUDA0 (NVIDIA GeForce RTX 4070): "
		card1   = "0.03.5 I common_params_fit_impl:   - CUDA1 (NVIDIA GeForce RTX 4070): "
		memory  = ",   9879 MiB used,   1125 MiB free\n"
		weights = "llama.cpp keeps some of the model's weights on the CPU"
		twenty  = "llama.cpp has only 20 of the model's 33 layers on a GPU"
	)
	for name, c := range map[string]struct {
		log    string
		params named
		want   string
	}{
		"it all fits, and nothing is said": {"srv main: model loaded\n", nil, ""},
		"it all fits":                      {"load_tensors: offloaded 33/33 layers to GPU\n", nil, ""},
		"more layers asked than there are": {"", named{"n_gpu_layers": 99}, ""},
		"all layers asked":                 {"", named{"n_gpu_layers": -1}, ""},
		"a trial load that did not fit":    {"offloaded 20/33 layers to GPU\noffloaded 33/33 layers to GPU\n", nil, ""},
		"spread over two cards":            {card0 + "20 layers ( 1 overflowing)" + memory + card1 + "13 layers ( 0 overflowing)" + memory, nil, ""},
		"some layers, by its count":        {"load_tensors: offloaded 20/33 layers to GPU\n", nil, twenty},
		"some layers, as asked":            {"", named{"n_gpu_layers": 20}, twenty},
		"some layers, by its plan":         {card0 + "12 layers" + memory + card1 + " 8 layers" + memory, nil, twenty},
		"experts, by its plan":             {card0 + "33 layers (22 overflowing)" + memory + "offloaded 33/33 layers to GPU\n", nil, weights},
		"experts, as asked":                {"offloaded 33/33 layers to GPU\n", named{"n_cpu_moe": 4}, weights},
		"tensors, as asked":                {"", named{"override_tensor": "exps=CPU"}, weights},
		"no card":                          {"warning: no usable GPU found\n", nil, "llama.cpp uses no GPU"},
	} {
		if got := llamaOnCPU(Loaded{Log: c.log, Params: c.params, Blocks: 32}); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
