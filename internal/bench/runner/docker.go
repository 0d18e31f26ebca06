package runner

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/notice"
)

// docker runs jobs through Docker's command line, or Podman's, which is nearly the same.
type docker struct {
	program string
	found   bool
}

func newDocker() docker {
	program, found := firstOnPath("docker", "podman")
	if _, both := firstOnPath("podman"); both && isPodman(program) {
		program = "podman"
	}
	return docker{program, found}
}

var podmanShim = regexp.MustCompile(`(?m)^\s*exec\s+(\S*/)?podman\s`)

// isPodman sees through the docker that is a link to Podman, or podman-docker's script.
func isPodman(program string) bool {
	path, _ := exec.LookPath(program)
	path, _ = filepath.EvalSymlinks(path)
	if info, err := os.Stat(path); err == nil && info.Size() < 4<<10 {
		if script, _ := os.ReadFile(path); podmanShim.Match(script) {
			return true
		}
	}
	return filepath.Base(path) == "podman"
}

func (docker) Kind() string { return InContainer }

func (docker) Host() string { return "0.0.0.0" } // of the container; the host's side is loopback

func (d docker) Check(ctx context.Context) error {
	if !d.found {
		return notice.Errorf("neither docker nor podman is on PATH").Fix("install Docker and the NVIDIA Container Toolkit, or set the engine's runner to process")
	}
	switch out, err := ask(ctx, answerTime, d.program, "info"); {
	case err == nil:
		return nil
	case d.program == "podman": // which has no daemon and no group
		return notice.Errorf("podman does not work (%w: %s)", err, lastLine(out)).Fix("see what podman info says, or set the engine's runner to process")
	case strings.Contains(strings.ToLower(out), "permission denied"):
		return notice.Errorf("this user may not use docker").Fix("run sudo usermod -aG docker $USER and log in again")
	default:
		out = strings.ReplaceAll(out, "errors pretty printing info", "") // which can follow the reason
		return notice.Errorf("docker does not work (%w: %s)", err, lastLine(out)).Fix("start its daemon, as with sudo systemctl start docker, or set the engine's runner to process")
	}
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return lastWords(text[strings.LastIndex(text, "\n")+1:])
}

var digestPattern = regexp.MustCompile(`(sha256:)?([0-9a-f]{64})`)

// Digest is the registry's, or for an image that was built here its own id.
func (d docker) Digest(ctx context.Context, image string) (string, bool) {
	out, err := ask(ctx, answerTime, d.program, "image", "inspect", "--format", "{{.RepoDigests}} {{.Id}}", image)
	if m := digestPattern.FindStringSubmatch(out); m != nil && err == nil {
		return "sha256:" + m[2], true
	}
	return "", err == nil
}

// qualified names the registry that Docker would assume, as Podman assumes none.
func qualified(image string) string {
	if registry, _, found := strings.Cut(image, "/"); found && (strings.ContainsAny(registry, ".:") || registry == "localhost") {
		return image
	}
	return "docker.io/" + image
}

func (d docker) Pull(image string) []string {
	if d.program == "podman" {
		image = qualified(image)
	}
	return []string{d.program, "pull", image}
}

func (d docker) Remove(name string) []string { return []string{d.program, "rm", "-f", name} }

// bareList matches several devices without the quotes that a shell may have taken. Docker
// reads --gpus as a line of CSV, and so device=0,1 as the device 0 and a count of 1.
var bareList = regexp.MustCompile(`^device=[\w:-]+(,[\w:-]+)+$`)

func (d docker) Command(j Job) (Command, error) {
	args := []string{d.program, "run", "--rm", "--name", j.Name, "--shm-size", "8g"}
	if d.program == "podman" {
		// Under SELinux it could read neither the cards nor the mounts, short of relabelling the user's files.
		args = append(args, "--security-opt", "label=disable")
	}
	if j.Port != 0 {
		args = append(args, "-p", fmt.Sprintf("127.0.0.1:%d:%[1]d", j.Port))
	}
	switch {
	case j.NVIDIA != "" && d.program == "podman": // before version 5 it ignores --gpus
		for _, device := range Devices(j.NVIDIA) {
			args = append(args, "--device", "nvidia.com/gpu="+device)
		}
	case bareList.MatchString(j.NVIDIA):
		args = append(args, "--gpus", `"`+j.NVIDIA+`"`)
	case j.NVIDIA != "":
		args = append(args, "--gpus", j.NVIDIA)
	case j.AMD:
		args = append(args, "--device", "/dev/kfd", "--device", "/dev/dri", "--group-add", "video")
	}
	mounts, err := j.mounts("-v")
	args = append(args, mounts...)
	for _, name := range slices.Sorted(maps.Keys(j.Env)) {
		args = append(args, "-e", name+"="+j.Env[name])
	}
	for _, name := range slices.Sorted(maps.Keys(j.Passed)) {
		args = append(args, "-e", name)
	}
	if j.KeepEntrypoint {
		return Command{Args: slices.Concat(args, []string{j.Image}, j.Args)}, err
	}
	return Command{Args: slices.Concat(args, []string{"--entrypoint", j.Args[0], j.Image}, j.Args[1:])}, err
}

// Devices lists what a value of Docker's --gpus gives: names of devices, or just "all".
func Devices(gpus string) (devices []string) {
	listing := false
	for part := range strings.SplitSeq(strings.NewReplacer(`"`, "", "'", "", " ", "").Replace(gpus), ",") {
		option, value, isOption := strings.Cut(part, "=")
		if !isOption {
			value = part
		} else {
			listing = option == "device"
		}
		var count int
		if _, err := fmt.Sscanf(value, "%d", &count); listing {
			devices = append(devices, value)
		} else if err == nil && (!isOption || option == "count") {
			for i := range min(count, 64) {
				devices = append(devices, fmt.Sprint(i))
			}
		}
	}
	if len(devices) == 0 {
		return []string{"all"}
	}
	return devices
}
