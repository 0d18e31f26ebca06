package engine

import (
	"embed"
	"encoding/json"
	"io/fs"
	"path"
)

// Spec is what an engine is asked to serve. A container sees its paths where the host
// has them. The Python worker reads it as JSON.
type Spec struct {
	Engine string `json:"engine"`
	Model  string `json:"model"` // a hub id, or an absolute path
	Host   string `json:"host"`  // to listen on
	Port   int    `json:"port"`
	Seed   int64  `json:"seed"`
	// The most tokens in a prompt and in a reply; 0 sets no limit.
	MaxInputTokens  int `json:"max_input_tokens"`
	MaxOutputTokens int `json:"max_output_tokens"`
	// These hold the engine's own names, as the user wrote them. None is nil.
	Params    map[string]any `json:"engine_params"`
	Sampling  map[string]any `json:"sampling_params"`
	Execution map[string]any `json:"execution"` // Transformers' llem_execution

	TrustRemoteCode  bool `json:"trust_remote_code"`
	LatencyProfiling bool `json:"latency_profiling"`
	// CacheDir is the engine's own, and is kept between runs. WorkDir holds the
	// launch's files, read-only, for this run.
	CacheDir string `json:"cache_dir"`
	WorkDir  string `json:"-"`
	// InImage says that the engine runs in a container, of that Image.
	Image   string `json:"-"`
	InImage bool   `json:"-"`
	Python  string `json:"-"`
}

// Launch is how to start an engine.
type Launch struct {
	Args  []string
	Env   map[string]string
	Files map[string][]byte // by their paths within Spec.WorkDir
}

// Definition is how an engine is started and asked.
type Definition struct {
	// Image is the default one. docs/engines.md says how each was checked.
	Image string
	// KeepEntrypoint says that the image's own entrypoint sets up its environment,
	// and runs what it is given. Any other is replaced.
	KeepEntrypoint bool
	// Module is the Python module whose presence shows the engine to be installed.
	Module string
	// NeedsFullID says that it cannot find a hub's model by a bare legacy name, such as gpt2.
	NeedsFullID bool
	// Server starts its OpenAI-compatible server, which must answer to Spec.Model.
	Server func(Spec) (Launch, error)
	// Env, if set, is the environment of its server and its worker alike, in place of Launch.Env.
	Env func(Spec) map[string]string
	// ReadyPath answers 200 once the server takes requests, and generates nothing.
	ReadyPath string
	// Request turns sampling_params into further fields of a completions request.
	Request func(sampling map[string]any) (map[string]any, error)
	// Complete, if set, adds the engine_params that are assumed where none is given.
	Complete func(params map[string]any)
	// GPUs is how many cards those engine_params use; 0 is all that it is given.
	// If it is nil, the engine gets the cards that the user names, or else one.
	GPUs func(params map[string]any) int
}

//go:embed worker/*.py
var workerFiles embed.FS

// workerLaunch starts our own worker, which drives an engine's batch API.
func workerLaunch(s Spec) (Launch, error) {
	spec, err := json.Marshal(s)
	l := Launch{
		Args:  []string{s.Python, "-B", "-u", path.Join(s.WorkDir, "main.py"), path.Join(s.WorkDir, "spec.json")},
		Files: map[string][]byte{"spec.json": spec},
	}
	names, _ := fs.Glob(workerFiles, "worker/*.py")
	for _, name := range names {
		l.Files[path.Base(name)], _ = workerFiles.ReadFile(name) // it is in the binary
	}
	return l, err
}
