package runner

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/wattmark/wattmark/internal/process"
)

// marker is the variable by which a job's processes are known, however they were spawned.
const marker = "WATTMARK_JOB"

const (
	lockFile, removeFile, logFile, filesDir = "lock", "remove.json", "log", "files"
	// removeTime allows for Podman, which waits ten seconds before it kills.
	removeTime = 30 * time.Second
)

// Workspace is a job's private folder: its files, its log, and what a later run needs
// to end it, should this one be killed. Its lock says that its run is alive.
type Workspace struct {
	Name    string
	dir     string
	lock    *flock.Flock
	process *process.Process
}

// rootOf is per host, since a cluster's nodes share a home.
func rootOf(cacheDir string) string {
	host, _ := os.Hostname()
	return filepath.Join(cacheDir, "running", unsafeInName.ReplaceAllString(host, "_"))
}

// NewWorkspace names a workspace under cacheDir. Nothing exists until Start.
func NewWorkspace(cacheDir string) *Workspace {
	name := "wattmark-" + strings.ToLower(rand.Text()[:12])
	return &Workspace{Name: name, dir: filepath.Join(rootOf(cacheDir), name)}
}

// Files is the folder that holds the files given to Start.
func (w *Workspace) Files() string { return filepath.Join(w.dir, filesDir) }

// Start runs the command, which the remove command, if there is one, can end from outside.
func (w *Workspace) Start(c Command, files map[string][]byte, remove []string) (*process.Process, error) {
	err := os.MkdirAll(filepath.Dir(w.dir), 0o700)
	if err == nil {
		// Locked before the folder is made, so that no sweep takes it for a dead run's.
		w.lock = flock.New(w.dir + "." + lockFile)
		err = w.lock.Lock()
	}
	if err == nil {
		err = os.MkdirAll(w.Files(), 0o755) // a container may run as another user
	}
	for name, content := range files {
		if err == nil {
			err = os.WriteFile(filepath.Join(w.Files(), name), content, 0o644)
		}
	}
	if record, _ := json.Marshal(remove); err == nil {
		err = os.WriteFile(filepath.Join(w.dir, removeFile), record, 0o600)
	}
	var log *os.File
	if err == nil {
		log, err = os.OpenFile(filepath.Join(w.dir, logFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; set WATTMARK_CACHE to a folder that can be written", err)
	}
	defer log.Close()
	env := append(os.Environ(), marker+"="+w.Name)
	for name, value := range c.Env {
		env = append(env, name+"="+value)
	}
	w.process, err = process.StartWith(c.Args, env, log, log)
	return w.process, err
}

// LogSize is how much the job has printed.
func (w *Workspace) LogSize() int64 {
	if info, err := os.Stat(filepath.Join(w.dir, logFile)); err == nil {
		return info.Size()
	}
	return 0
}

// LogTail is the end of what the job has printed, from the start of a line.
func (w *Workspace) LogTail(size int64) string {
	from := max(0, w.LogSize()-size)
	lines := w.LogFrom(from, size)
	if from > 0 {
		_, lines, _ = strings.Cut(lines, "\n")
	}
	return lines
}

// LogFrom is at most size bytes of what the job has printed, from an offset.
func (w *Workspace) LogFrom(from, size int64) string {
	file, err := os.Open(filepath.Join(w.dir, logFile))
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.NewSectionReader(file, from, size)) // whatever was read will do
	return strings.ReplaceAll(strings.ToValidUTF8(string(text), "?"), "\r", "\n")
}

// Close ends the job and all that it started, and removes the folder.
func (w *Workspace) Close() {
	if w.lock == nil {
		return
	}
	if w.process != nil {
		w.process.Stop()
	}
	w.clear()
}

func (w *Workspace) clear() (cleared bool) {
	defer w.lock.Close()
	var remove []string
	if record, err := os.ReadFile(filepath.Join(w.dir, removeFile)); err == nil && json.Unmarshal(record, &remove) == nil && len(remove) > 0 {
		// The record stays for a later run if the daemon is down.
		if out, err := ask(context.Background(), removeTime, remove...); err != nil && !strings.Contains(strings.ToLower(out), "no such container") && !strings.Contains(out, "in progress") {
			return false
		}
	}
	endStragglers(marker+"="+w.Name, filepath.Join(w.dir, logFile))
	if os.RemoveAll(w.dir) == nil {
		_ = os.Remove(w.lock.Path()) // or else the next sweep does
	}
	return true
}

// Sweep ends what killed runs of this user have left on this host, and counts them.
func Sweep(cacheDir string) (swept int) {
	entries, _ := os.ReadDir(rootOf(cacheDir)) // with none, nothing is left
	for _, entry := range entries {
		w := &Workspace{Name: entry.Name(), dir: filepath.Join(rootOf(cacheDir), entry.Name())}
		w.lock = flock.New(w.dir + "." + lockFile)
		if entry.IsDir() {
			if free, err := w.lock.TryLock(); err == nil && free && w.clear() {
				swept++
			}
		}
	}
	return swept
}
