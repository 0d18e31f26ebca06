package engine

import (
	"strings"
	"testing"
)

func TestDiagnose(t *testing.T) {
	// Settings that a healthy engine prints must not be taken for causes.
	const healthy = "INFO non-default args: set trust_remote_code=False\nINFO a gated repo needs a token\nINFO No CUDA GPUs were asked for\n"
	for _, c := range []struct{ ending, log, want string }{
		{"exit status 1", "", ""},
		{"exit status 1", "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB", "it ran out of memory"},
		{"exit status 1", "RuntimeError: DefaultCPUAllocator: can't allocate memory: you tried to allocate 1 bytes", "it ran out of memory"},
		{"signal: aborted", "terminate called after throwing an instance of 'std::bad_alloc'", "it ran out of memory"},
		{"HTTP 500: model requires more system memory (9 GiB) than is available", "", "it ran out of memory"},
		{"exit status 137", "", "dmesg"},
		{"exit status 137", "Received sigquit from a child process. It usually means the child failed.", "the first error"},
		{"signal: killed", "SIGQUIT received. signum=None, frame=None. It usually means one child failed.", "the first error"},
		{"signal: killed", "ValueError: Loaded weights leave no GPU memory for the KV cache", "it ran out of memory"},
		{"exit status 125", "nvidia-container-cli: requirement error: unsatisfied condition: cuda>=13.0, please update your driver", "the driver is older"},
		{"exit status 125", "nvidia-container-cli: initialization error: load library failed", "Container Toolkit"},
		{"exit status 1", "RuntimeError: CUDA error: no kernel image is available for execution on the device", "no code for this GPU"},
		{"exit status 1", "ValueError: LLM(data_parallel_size=2) is not supported for single-process usage", "serving_mode: server"},
		{"exit status 127", "llama-server: error while loading shared libraries: libllama.so.0", "not wholly installed"},
		{"signal: segmentation fault", "", "native code"},
		{"exit status 1", "OSError: You are trying to access a gated repo.", "HF_TOKEN"},
		{"exit status 1", "OSError: We couldn't connect to 'https://huggingface.co' to load the files", "--prepare"},
		{"exit status 1", "Please pass the argument `trust_remote_code=True` to allow custom code to be run.", "TRUST_REMOTE_CODE"},
		{"exit status 1", "TypeError: EngineArgs.__init__() got an unexpected keyword argument 'dtyp'", "engine_params"},
		{"exit status 1", "ModuleNotFoundError: No module named 'accelerate'", "not wholly installed"},
		{"exit status 2", "Error: Invalid value for '--backend': 'tensorrt' is not one of 'pytorch', '_autodeploy'.", "no compiled back end"},
		{"exit status 1", "OSError: [Errno 28] No space left on device", "disk is full"},
	} {
		got := ""
		if cause := Diagnose("the engine stopped ("+c.ending+")", healthy+c.log); cause != nil {
			got = cause.Error()
		}
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s, %s: got %q, want %q", c.ending, c.log, got, c.want)
		}
	}
}
