package runner

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/notice"
)

// apptainerPrefix marks the variables that Apptainer sets inside.
const apptainerPrefix = "APPTAINERENV_"

// apptainer runs jobs in a SIF file or a folder. They share the host's network and processes.
type apptainer struct {
	found bool
	store string
}

func newApptainer(cacheDir string) apptainer {
	_, found := firstOnPath("apptainer")
	return apptainer{found, cacheDir}
}

func (apptainer) Kind() string           { return InApptainer }
func (apptainer) Host() string           { return "127.0.0.1" }
func (apptainer) Remove(string) []string { return nil }

func (a apptainer) Check(context.Context) error {
	if !a.found {
		return notice.Errorf("apptainer is not on PATH").Fix("install it, or on a cluster try module load apptainer")
	}
	return nil
}

var unsafeInName = regexp.MustCompile(`[^\w.-]+`)

// path is where an image is, or will be once it is pulled from source.
func (a apptainer) path(image string) (path, source string) {
	if _, err := os.Stat(image); err == nil || strings.HasPrefix(image, "/") || strings.HasPrefix(image, ".") || strings.HasSuffix(image, ".sif") && !strings.Contains(image, "://") {
		return image, ""
	}
	source = image
	if !strings.Contains(image, "://") {
		source = "docker://" + image
	}
	return filepath.Join(a.store, unsafeInName.ReplaceAllString(source, "_")+".sif"), source
}

// Digest is that of the SIF file. A folder has none.
func (a apptainer) Digest(_ context.Context, image string) (string, bool) {
	path, _ := a.path(image)
	file, err := os.Open(path)
	if err != nil {
		return "", false
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return "", true
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil)), true
}

func (a apptainer) Pull(image string) []string {
	if path, source := a.path(image); source != "" {
		return []string{"apptainer", "pull", path, source}
	}
	return nil
}

func (a apptainer) Command(j Job) (Command, error) {
	// Its entrypoint is what run runs. Packages in the user's home must not shadow the image's.
	verb := "exec"
	env := map[string]string{apptainerPrefix + "PYTHONNOUSERSITE": "1"}
	if j.KeepEntrypoint {
		verb = "run"
	}
	// Without --no-eval, a shell expands the variables' values, such as a password with a $.
	args := []string{"apptainer", verb, "--cleanenv", "--no-eval", "--no-privs"}
	if j.NVIDIA != "" {
		args = append(args, "--nv")
	} else if j.AMD {
		args = append(args, "--rocm")
	}
	for _, variables := range []map[string]string{j.Env, j.Passed} {
		for name, value := range variables {
			if name != "HOME" { // it refuses that, and mounts the user's own
				env[apptainerPrefix+name] = value
			}
		}
	}
	mounts, err := j.mounts("--bind")
	path, _ := a.path(j.Image)
	return Command{slices.Concat(args, mounts, []string{path}, j.Args), env}, err
}
