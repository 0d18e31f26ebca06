package testbench

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Only returns a folder for PATH that holds those outside programs and no others.
func Only(t testing.TB, programs ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range programs {
		Must(t, os.Symlink(Program(t, name), filepath.Join(dir, name)))
	}
	return dir
}

// emptyImage is a root folder that holds only a link to a program of this host. That
// works once the folders in borrowed are mounted, so there is nothing large to copy.
func emptyImage(t testing.TB, program string) (root string, borrowed []string) {
	t.Helper()
	path, err := filepath.EvalSymlinks(Program(t, program))
	Must(t, err)
	root = t.TempDir()
	borrowed = []string{"/usr:/usr:ro"}
	if !strings.HasPrefix(path, "/usr/") {
		prefix := filepath.Dir(filepath.Dir(path))
		borrowed = append(borrowed, prefix+":"+prefix+":ro")
	}
	for _, dir := range []string{"usr", "etc", "tmp", "var/tmp", "sbin"} {
		Must(t, os.MkdirAll(filepath.Join(root, dir), 0o755))
	}
	for link, target := range map[string]string{"bin": "usr/bin", "lib": "usr/lib", "lib64": "usr/lib64", "sbin/" + program: path} {
		Must(t, os.Symlink(target, filepath.Join(root, link)))
	}
	return root, borrowed
}

// Apptainer returns an image that has a program of this host, and the environment in
// which the real Apptainer runs it.
func Apptainer(t testing.TB, program string) (image string, env []string) {
	t.Helper()
	image, borrowed := emptyImage(t, program)
	return image, []string{"PATH=" + Only(t, "apptainer"), "APPTAINER_BIND=" + strings.Join(borrowed, ",")}
}

// Podman is the real one, with settings and a store of the test's own.
type Podman struct {
	Image string
	Env   []string
}

// NewPodman imports an image that has a program of this host. Its containers are
// removed when the test ends.
func NewPodman(t testing.TB, program string) Podman {
	t.Helper()
	path := Only(t, "podman", "runc", "conmon", "slirp4netns")
	root, borrowed := emptyImage(t, program)
	dir := shortDir(t)
	// slirp4netns publishes a port without a bridge or a firewall rule on this host.
	settings := fmt.Sprintf(`[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
netns = "slirp4netns"
volumes = ["%s"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"
tmp_dir = "%[2]s/tmp"
[network]
network_config_dir = "%[2]s/network"
`, strings.Join(borrowed, `", "`), dir)
	storage := fmt.Sprintf("[storage]\ndriver = \"vfs\"\ngraphroot = \"%s/store\"\nrunroot = \"%[1]s/run\"\n", dir)
	Must(t, os.WriteFile(dir+"/containers.conf", []byte(settings), 0o600))
	Must(t, os.WriteFile(dir+"/storage.conf", []byte(storage), 0o600))
	p := Podman{"localhost/engine:test", []string{"PATH=" + path, "CONTAINERS_CONF=" + dir + "/containers.conf", "CONTAINERS_STORAGE_CONF=" + dir + "/storage.conf"}}

	Must(t, exec.CommandContext(t.Context(), Program(t, "tar"), "-C", root, "-cf", dir+"/image.tar", ".").Run())
	p.Run(t, "import", "--quiet", dir+"/image.tar", p.Image)
	t.Cleanup(func() { p.Run(t, "rm", "--all", "--force", "--time", "0") })
	return p
}

// Run returns what one of its commands prints.
func (p Podman) Run(t testing.TB, args ...string) string {
	t.Helper()
	var complaints strings.Builder
	cmd := exec.CommandContext(context.WithoutCancel(t.Context()), Program(t, "podman"), args...)
	cmd.Env = p.Env
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("podman %v: %v\n%s", args, err, &complaints)
	}
	return strings.TrimSpace(string(out))
}
