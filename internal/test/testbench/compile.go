package testbench

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// compiled holds what each command line of the compiler gave, as dozens of tests need the same.
var compiled = struct {
	sync.Mutex
	files map[string][]byte
}{files: map[string][]byte{}}

// Compile builds one of the stand-ins in testdata. A library among the flags is looked for beside the output.
func Compile(t testing.TB, source, output string, flags ...string) {
	t.Helper()
	args := slices.Concat([]string{"-Wall", "-Werror", "-o", filepath.Base(output), testdata(source)}, flags)
	line := strings.Join(args, " ")
	compiled.Lock()
	defer compiled.Unlock()
	if content, done := compiled.files[line]; done {
		// A child that was forked while the file is open for writing would keep it from being run.
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
		Must(t, os.WriteFile(output, content, 0o700))
		return
	}
	cmd := exec.CommandContext(t.Context(), Program(t, "cc"), args...)
	cmd.Dir = filepath.Dir(output)
	said, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("building the stand-in %s: %v\n%s", source, err, said)
	}
	content, err := os.ReadFile(output)
	Must(t, err)
	compiled.files[line] = content
}
