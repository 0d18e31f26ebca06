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
	// ExactOutput has a batch's replies go on to their limit.
	ExactOutput bool `json:"exact_output"`
	// These hold the engine's own names. None is nil.
	Params    map[string]any `json:"engine_params"`
	Sampling  map[string]any `json:"sampling_params"`
	Execution map[string]any `json:"execution"` // Transformers' llem_execution

	TrustRemoteCode  bool `json:"trust_remote_code"`
	LatencyProfiling bool `json:"latency_profiling"`
	// KeepReplies has a worker give each reply's own text.
	KeepReplies bool `json:"keep_replies,omitempty"`
	// CacheDir is the engine's own, and is kept between runs. WorkDir holds the
	// launch's files, read-only, for this run.
	CacheDir string `json:"cache_dir"`
	WorkDir  string `json:"-"`
	// PowerLimitW and ClockMHz are for the card of an engine that brings its own, or 0.
	PowerLimitW float64 `json:"-"`
	ClockMHz    int     `json:"-"`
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
