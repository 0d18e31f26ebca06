// Package runner runs an engine on this host or in a container, and a user's command as a shell would.
package runner

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/process"
)

// The kinds of runner.
const (
	OnHost      = "process"
	InContainer = "container"
	InApptainer = "apptainer"
)

// Kinds lists them.
func Kinds() []string { return []string{OnHost, InContainer, InApptainer} }

// Job is a program to run, and what it must be able to reach.
type Job struct {
	Name string // unique to this run
	Args []string
	Env  map[string]string
	// Passed is variables that may be secret. A command names them, and never holds their values.
	Passed map[string]string
	// Writable and ReadOnly are paths, which a container sees where the host has them.
	Writable, ReadOnly []string
	Port               int
	Image              string
	KeepEntrypoint     bool
	// NVIDIA is what Docker's --gpus takes, or "" for none of those cards.
	NVIDIA string
	AMD    bool
}

// Command is a command line, and what it adds to the environment.
type Command struct {
	Args []string
	Env  map[string]string
}

// Runner is a place to run jobs.
type Runner interface {
	Kind() string
	// Check says what keeps it from working, within seconds.
	Check(ctx context.Context) error
	// Digest identifies an image that is on this host; found is false if it is not.
	Digest(ctx context.Context, image string) (digest string, found bool)
	// Pull is the command that fetches an image, and Remove the one that ends a job
	// which its own command has left behind. Either may be nil.
	Pull(image string) []string
	Remove(name string) []string
	// Host is the address that a job must listen on, to be reached on loopback.
	Host() string
	Command(Job) (Command, error)
}

// New returns a runner of one of the Kinds. It keeps any images of its own in cacheDir.
func New(kind, cacheDir string) Runner {
	switch kind {
	case InContainer:
		return newDocker()
	case InApptainer:
		return newApptainer(cacheDir)
	}
	return host{}
}

// Fetch pulls an image unless it is here, showing the progress on out, and returns its digest.
func Fetch(ctx context.Context, r Runner, image string, out io.Writer) (digest string, err error) {
	if digest, found := r.Digest(ctx, image); found {
		return digest, nil
	}
	pull := r.Pull(image)
	if pull == nil {
		return "", fmt.Errorf("the image %s does not exist; check the path, or write docker://NAME", image)
	}
	var said process.Tail
	cmd := exec.CommandContext(ctx, pull[0], pull[1:]...)
	cmd.Stdout = io.MultiWriter(out, &said)
	cmd.WaitDelay = time.Second
	cmd.Stderr = cmd.Stdout
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("the image %s cannot be pulled (%w: %s); check its name and the network, or load it by hand", image, err, lastWords(said.String()))
	}
	digest, _ = r.Digest(ctx, image)
	return digest, nil
}

// Try runs a short job to its end, and returns what it printed.
func Try(ctx context.Context, r Runner, j Job) (string, error) {
	const within = 30 * time.Second
	j.Name = NewWorkspace("").Name
	c, err := r.Command(j)
	if err != nil {
		return "", err
	}
	out, err := ask(ctx, within, c.Args...)
	if remove := r.Remove(j.Name); err != nil && remove != nil {
		_, _ = ask(context.WithoutCancel(ctx), answerTime, remove...) // most often it has gone by itself
	}
	return out, err
}

// mounts writes each path as SOURCE:TARGET after the flag.
func (j Job) mounts(flag string) (args []string, err error) {
	for i, path := range slices.Concat(j.Writable, j.ReadOnly) {
		if strings.ContainsAny(path, ":,") {
			return nil, fmt.Errorf("%s cannot be mounted, as its path has a colon or a comma; move it, or link to it from a plain one", path)
		}
		mount := path + ":" + path
		if i >= len(j.Writable) {
			mount += ":ro"
		}
		args = append(args, flag, mount)
	}
	return args, nil
}
