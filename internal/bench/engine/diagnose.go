package engine

import (
	"errors"
	"regexp"
	"strings"
)

var (
	// complaint finds the lines that count. A healthy log lists its settings, and so has many of the causes' words.
	complaint = regexp.MustCompile(`(?im)^.*(error|fail|fatal|exception|invalid|unknown|unrecognized|not found|out of memory|bad_alloc|please).*$`)
	fullDisk  = regexp.MustCompile(`(?i)No space left on device|Disk quota exceeded`)
)

// ErrDiskFull is the one cause that would fail any other run too.
var ErrDiskFull = errors.New("a disk is full; free some space for the model cache")

// Diagnose gives the likely cause of an engine's failure, with its fix, from the end
// of its log and how it ended. It returns nil if it knows none.
func Diagnose(ending, log string) error {
	complaints := complaint.FindAllString(log, -1)
	evidence := ending + "\n" + strings.Join(complaints, "\n")
	if fullDisk.MatchString(evidence) {
		return ErrDiskFull
	}
	for _, c := range [][2]string{
		{`out of memory|OutOfMemory|cudaErrorMemoryAllocation|cudaMalloc failed|No available memory for the cache|less than desired GPU memory|larger than the available KV cache|Not enough (GPU )?memory|leave no GPU memory|MemoryError|bad_alloc|(failed to|can't|cannot) allocate|requires more system memory`,
			"it ran out of memory; use a smaller model, batch or context, or more GPUs, and see that nothing else is on the card"},
		{`GatedRepo|gated repo|401 (Client Error|Unauthorized)|403 (Client Error|Forbidden)`, "the model is gated or private; accept its licence on the hub, and set HF_TOKEN"},
		{`LocalEntryNotFound|OfflineModeIsEnabled|couldn't connect to|Name or service not known|Temporary failure in name resolution`,
			"the model is not in the cache, and the hub cannot be reached; fetch it with wattmark run --prepare on a connected host"},
		{`RepositoryNotFound|is not a valid model identifier|Repo id must`, "no such model was found; check task.model, and for a private one HF_TOKEN"},
		{`Unrecognized configuration class .* AutoModelForCausalLM`, "the model is not a causal language model, and only those can be run; choose one that continues text"},
		{`(pass|set|argument).{0,40}trust.remote.code`, "the model brings code of its own; if you trust it, set WATTMARK_TRUST_REMOTE_CODE=1"},
		// Before the toolkit's other complaints, as it is the one that reports this.
		{`driver (on your system )?is too old|driver version is insufficient|unsupported display driver|unsatisfied condition: cuda`,
			"the driver is older than the engine's CUDA; update it, or choose an older image"},
		{`no kernel image is available`, "its build has no code for this GPU; choose another image or version"},
		{`could not select device driver|nvidia-container-cli|unresolvable CDI devices|failed to discover GPU vendor`,
			"the container cannot be given a GPU; install the NVIDIA Container Toolkit, and see wattmark doctor"},
		{`No CUDA GPUs|no NVIDIA driver|Failed to infer device type|libcuda\.so.*cannot open`, "it found no GPU; see wattmark doctor"},
		{`No module named 'tensorrt_llm\._tensorrt_engine'|Invalid value for \S*backend\S* '?tensorrt'? is not`,
			"TensorRT-LLM has no compiled back end after 1.2; remove tensorrt.engine_params.backend, or use a release 1.2, as the default image is"},
		{`ModuleNotFoundError|ImportError|executable file not found|FATAL:.*not found|error while loading shared libraries`, "it is not wholly installed there; install what the log names, or choose another runner or image"},
		{`unexpected keyword argument|unrecognized arguments|invalid argument|unknown flag|invalid choice|not used by the model|has no setting named|Extra inputs are not permitted`,
			"it does not take one of the engine_params or sampling_params; check their names against this version of it"},
		{`failed to load model|invalid magic`, "it cannot read the model; check that the file is whole, and of a kind that it takes"},
		{`ddress already in use|port is already allocated`, "another program took its port; run it again"},
		{`data_parallel_size=\d+\) is not supported`, "vLLM's batch API cannot run data-parallel; use serving_mode: server"},
		// SGLang then ends itself with SIGKILL, which says nothing of memory.
		{`sigquit.*child failed`, "one of its processes failed; the first error in its log says why"},
		{`signal: killed|exit status 137`, "it was killed, as the kernel does when the host runs out of memory; look in dmesg"},
		{`signal: (segmentation|aborted|illegal|bus)|exit status 13[2459]`, "it crashed in native code; check that its build suits this hardware"},
	} {
		if regexp.MustCompile("(?i)" + c[0]).MatchString(evidence) {
			return errors.New(c[1])
		}
	}
	return nil
}
