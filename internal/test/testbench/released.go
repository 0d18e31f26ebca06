package testbench

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Released holds names that programs rely on against their list in testdata/released. One that has
// gone fails the test. So does a new one, until WATTMARK_TEST_RELEASE=1 has added it to the list.
func Released(t testing.TB, list string, names []string) {
	t.Helper()
	path := filepath.Join(Root(), "testdata", "released", list)
	text, err := os.ReadFile(path)
	Must(t, err)
	listed := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, name := range listed {
		if !slices.Contains(names, name) {
			t.Errorf("%q is released, and has gone; keep it working", name)
		}
	}
	added := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(listed, name) })
	if os.Getenv("WATTMARK_TEST_RELEASE") == "1" {
		all := slices.Compact(slices.Sorted(slices.Values(append(listed, added...))))
		Must(t, os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o666))
	} else if len(added) > 0 {
		t.Errorf("%s lacks %q; if they are to be kept for good, run this test with WATTMARK_TEST_RELEASE=1", path, added)
	}
}
