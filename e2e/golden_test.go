//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/net/html"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// This file holds whole reports of stored runs to the files in testdata/golden.
// After a change that is meant, run it with WATTMARK_TEST_UPDATE=1 and read the diff.

func TestGoldenReports(t *testing.T) {
	t.Parallel()
	for name, line := range map[string]string{
		"run":       "report run",
		"priced":    "report run --price 0.30 --carbon-intensity 380 --pue 1.2",
		"recovered": "report killed",
		"study":     "report study",
		"tuning":    "report tune",
		"compare":   "compare run run",
		"runs":      "export study runs",
		"profiles":  "profiles list",
		"estimate":  "estimate chat --input-tokens 100 --output-tokens 20 --any-setup",
	} {
		t.Run(name, func(t *testing.T) {
			printed, _ := onStoredRuns(t, line)
			wantGolden(t, name+".txt", printed)
		})
	}
}

func TestGoldenPages(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{"run", "study", "tune"} {
		t.Run(folder, func(t *testing.T) {
			_, dir := onStoredRuns(t, "report --html page.html "+folder)
			page, err := os.Open(filepath.Join(dir, "page.html"))
			testbench.Must(t, err)
			defer page.Close()
			document, err := html.Parse(page)
			testbench.Must(t, err)
			wantGolden(t, folder+"-page.txt", strings.ReplaceAll(wordsOf(document), dir, "DIR"))
		})
	}
}

// onStoredRuns runs a command in a copy of the first release's files.
func onStoredRuns(t *testing.T, line string) (printed, dir string) {
	t.Helper()
	dir = t.TempDir()
	testbench.Must(t, os.CopyFS(dir, os.DirFS(filepath.Join(testbench.Root(), "testdata", "released", "formats-1"))))
	r := runIn(t, dir, []string{"TZ=UTC"}, program, strings.Fields(line)...).wait(0)
	return strings.ReplaceAll(r.stdout.String(), dir, "DIR"), dir
}

// wordsOf is a page's text, charts' labels included, with a line for each row, paragraph and chart.
func wordsOf(node *html.Node) string {
	if node.Type == html.TextNode {
		return strings.Join(strings.Fields(node.Data), " ")
	}
	var parts []string
	for child := range node.ChildNodes() {
		if words := wordsOf(child); words != "" {
			parts = append(parts, words)
		}
	}
	words := strings.ReplaceAll(strings.Join(parts, " "), "\n ", "\n")
	switch node.Data {
	case "style", "script":
		return ""
	case "tr", "p", "li", "dd", "svg", "h1", "h2", "h3":
		return words + "\n"
	}
	return words
}

func wantGolden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", "golden", name)
	if os.Getenv("WATTMARK_TEST_UPDATE") == "1" {
		testbench.Must(t, os.WriteFile(path, []byte(got), 0o644))
	}
	want, err := os.ReadFile(path)
	testbench.Must(t, err)
	if changes := diff.Diff(path, want, "printed", []byte(got)); changes != nil {
		t.Errorf("%s", changes)
	}
}
