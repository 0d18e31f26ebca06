package wattmark_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// dependencies lists what the library compiles, by a template of go list.
func dependencies(t *testing.T, format string) string {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", format, ".").Output()
	testbench.Must(t, err)
	if !strings.Contains(filepath.ToSlash(string(out)), "/internal/meter") {
		t.Fatalf("these are not its dependencies: %s", out)
	}
	return string(out)
}

func TestTheLibraryImportsOnlyWhatMeteringNeeds(t *testing.T) {
	t.Parallel()
	imports := dependencies(t, "{{.ImportPath}}")
	for _, banned := range []string{
		"grpc", "k8s.io", "spf13/", "parquet", "yaml",
		"/internal/bench", "/internal/cli", "/internal/job/experiment", "/internal/sim", "/internal/study", "/internal/table",
		"/internal/meter/tally\n", "/journalfile", "/scrub",
	} {
		if strings.Contains(imports, banned) {
			t.Errorf("it imports %q", banned)
		}
	}
}

func TestTheLibraryCompilesAtMostSixteenThousandLinesOfOurs(t *testing.T) {
	t.Parallel()
	const ourFiles = `{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{range .CgoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{end}}`
	total := 0
	for path := range strings.Lines(dependencies(t, ourFiles)) {
		source, err := os.ReadFile(strings.TrimSpace(path))
		testbench.Must(t, err)
		total += bytes.Count(source, []byte("\n"))
	}
	t.Logf("it compiles %d lines", total)
	if total > 16_000 {
		t.Error("that is too many; move what it does not need to a package that it does not import")
	}
}
