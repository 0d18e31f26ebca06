package launch

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/wattmark/wattmark/internal/bench/runner"
)

// This file learns the versions of what an engine runs on.

// versionScript imports no package, which for torch would take seconds. It keeps the working folder
// off the path, where any file could pass for a module.
const versionScript = `import sys; sys.path = [p for p in sys.path if p]; import platform, importlib.metadata as m
print("version python", platform.python_version()); print("version torch", m.version("torch"))`

// versionLine finds the script's lines among those of an image's entrypoint.
var versionLine = regexp.MustCompile(`(?m)^version (python|torch) ([\w.+!-]{1,80})\s*$`)

// Software gives the versions of this host's kernel, and of the Python and torch of an engine that
// is started with them. What cannot be learnt is left out. digest is that of the engine's image.
func (p *Plan) Software(ctx context.Context, digest string) map[string]string {
	versions := map[string]string{}
	kernel := kernelVersion()
	if kernel != "" {
		versions["kernel"] = kernel
	}
	if !p.StartsEngine() || p.Engine.Module == "" {
		return versions
	}
	for _, line := range versionLine.FindAllStringSubmatch(p.askPython(ctx, digest), -1) {
		versions[line[1]] = line[2]
	}
	return versions
}

// askPython keeps an image's answer, which cannot change and takes a container to get.
func (p *Plan) askPython(ctx context.Context, digest string) string {
	path := filepath.Join(p.Host.CacheDir, "images", fmt.Sprintf("%.12x.versions", sha256.Sum256([]byte(digest))))
	kept, err := os.ReadFile(path)
	if err == nil && digest != "" {
		return string(kept)
	}
	job := runner.Job{Args: []string{p.spec(0, "").Python, "-c", versionScript}, Image: p.Config.Launch.Image}
	answer, err := runner.Try(ctx, p.Runner, job) // without torch it fails, and has still given Python's
	if err == nil && digest != "" {
		_ = os.WriteFile(path, []byte(answer), 0o600) // or else the next run asks again
	}
	return answer
}
