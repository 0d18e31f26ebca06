package engine

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// sglangParser is the real one, by way of testdata/sglang_parser.py.
type sglangParser struct {
	Switches, Sampling, Fields []string

	questions  *json.Encoder
	answers    *json.Decoder
	cmd        *exec.Cmd
	complaints strings.Builder
}

func startSGLangParser(t *testing.T) *sglangParser {
	p := &sglangParser{cmd: exec.CommandContext(t.Context(), testbench.Python(t, "WATTMARK_TEST_SGLANG_PYTHON"), "-B", "testdata/sglang_parser.py")}
	p.cmd.Env = append(os.Environ(), "PYTHONPATH=worker")
	p.cmd.Stderr = &p.complaints
	input, err := p.cmd.StdinPipe()
	testbench.Must(t, err)
	output, err := p.cmd.StdoutPipe()
	testbench.Must(t, err)
	testbench.Must(t, p.cmd.Start())
	t.Cleanup(func() { _ = p.cmd.Wait() }) // the test's context has ended it
	p.questions = json.NewEncoder(input)
	p.answers = json.NewDecoder(output)
	p.read(t, p)
	return p
}

func (p *sglangParser) read(t *testing.T, answer any) {
	t.Helper()
	if err := p.answers.Decode(answer); err != nil {
		t.Fatalf("SGLang's parser ended (%v, %v):\n%s", err, p.cmd.Wait(), &p.complaints)
	}
}

// settings is what SGLang makes of the command line that we write for those engine_params.
func (p *sglangParser) settings(t *testing.T, params named) (parsed named) {
	t.Helper()
	launch, err := sglangServer(specFor("sglang", params, nil))
	testbench.Must(t, err)
	testbench.Must(t, p.questions.Encode(launch.Args[1:]))
	p.read(t, &parsed)
	return parsed
}

func (p *sglangParser) wantAsGiven(t *testing.T, params named) {
	t.Helper()
	parsed := p.settings(t, params)
	for name, want := range params {
		if word(parsed[name]) != word(want) {
			t.Errorf("%s reaches SGLang as %v, want %v", name, parsed[name], want)
		}
	}
}

func TestRealSGLangTakesOurArguments(t *testing.T) {
	p := startSGLangParser(t)

	t.Run("our own", func(t *testing.T) {
		parsed := p.settings(t, nil)
		for name, want := range (named{"model_path": "org/m", "served_model_name": "org/m", "port": 81, "random_seed": 42, "enable_cache_report": true}) {
			if word(parsed[name]) != word(want) {
				t.Errorf("%s is %v, want %v", name, parsed[name], want)
			}
		}
	})
	t.Run("values", func(t *testing.T) {
		p.wantAsGiven(t, named{
			"tp_size": 2, "max_running_requests": 16, "mem_fraction_static": 0.5, "dtype": "float16", "disable_radix_cache": true,
			"fp8_gemm_runner_backend": "triton", "fp4_gemm_runner_backend": "auto", "ep_join_rank_offset": 2,
			"cuda_graph_bs_decode": []any{1, 2}, "sidecar_args": []any{"--a"}, "forward_hooks": []any{named{"name": "a"}},
		})
	})
	t.Run("every switch off", func(t *testing.T) {
		params := named{}
		for _, name := range p.Switches {
			if _, err := sglangServer(specFor("sglang", named{name: false}, nil)); err == nil {
				params[name] = false
			}
		}
		if len(params) < len(p.Switches)-2 {
			t.Errorf("of %d switches, only %d can be turned off", len(p.Switches), len(params))
		}
		// SGLang leaves these two unset, which without lora_paths is off.
		maps.DeleteFunc(params, func(name string, _ any) bool { return name == "enable_lora" || name == "enable_lora_overlap_loading" })
		p.wantAsGiven(t, params)
	})
	t.Run("sampling", func(t *testing.T) {
		for _, name := range p.Sampling {
			fields, err := sglangRequest(named{name: 1})
			// Releases before 1.0 would drop a watermark without a word.
			if err != nil && slices.Contains(p.Fields, name) && name != "watermark" {
				t.Errorf("sampling_params.%s is refused, though its server takes it", name)
			}
			for field := range fields {
				if !slices.Contains(p.Fields, field) {
					t.Errorf("sampling_params.%s is sent as %s, which its server would drop", name, field)
				}
			}
		}
	})
}
