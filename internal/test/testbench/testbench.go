// Package testbench gives tests the things that we did not write: outside data,
// real engines, and NVIDIA's header. Only tests import it, and nearly all do, so
// what needs a large library belongs beside the tests that use it.
package testbench

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Thorough says whether WATTMARK_TEST_ALL=1 asks for every test, in full.
func Thorough() bool { return os.Getenv("WATTMARK_TEST_ALL") == "1" }

// OnlyThorough leaves a test out of the plain run, and says why.
func OnlyThorough(t testing.TB, why string) {
	t.Helper()
	if !Thorough() {
		t.Skipf("%s; set WATTMARK_TEST_ALL=1", why)
	}
}

// Missing skips the test for want of something outside the repository, or fails
// it if WATTMARK_TEST_ALL=1 says that everything should be there.
func Missing(t testing.TB, what string) {
	t.Helper()
	if Thorough() {
		t.Fatalf("%s is missing, and WATTMARK_TEST_ALL=1", what)
	}
	t.Skipf("%s is missing", what)
}

// root is found before any test can change the working folder.
var root = findRoot()

func findRoot() string {
	dir, _ := os.Getwd()
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

// Root is the repository's folder.
func Root() string { return root }

func testdata(name string) string {
	return filepath.Join(root, "internal", "test", "testbench", "testdata", name)
}

// Data is the path of a file of outside data, which is kept beside the repository
// in shared/data unless WATTMARK_TEST_DATA names another folder.
func Data(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(cmp.Or(os.Getenv("WATTMARK_TEST_DATA"), filepath.Join(Root(), "..", "shared", "data")), name)
	if _, err := os.Stat(path); err != nil {
		Missing(t, "the data file "+path)
	}
	return path
}

// Program is the path of an outside program.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "the program "+name)
	}
	return path
}

// SlowProgram is Program for one that takes many seconds to use. The plain tests leave it alone even where it is installed.
func SlowProgram(t testing.TB, name string) string {
	t.Helper()
	OnlyThorough(t, name+" is slow")
	return Program(t, name)
}

// Must stops the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Costly skips a test of much arithmetic or data under -short, which is how the race detector runs.
func Costly(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("it is too costly for -short")
	}
}

// Cases is how many seeded cases a costly test takes: a fifth of all, unless WATTMARK_TEST_ALL=1.
func Cases(t testing.TB, all uint64) uint64 {
	t.Helper()
	Costly(t)
	return share(all)
}

func share(all uint64) uint64 {
	if Thorough() {
		return all
	}
	return all / 5
}
