package main

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestTheReferencesAreUpToDate(t *testing.T) {
	root := os.DirFS(testbench.Root())
	for _, p := range pages {
		want, err := p.render(root)
		testbench.Must(t, err)
		got, err := fs.ReadFile(root, p.path())
		testbench.Must(t, err)
		if string(got) != want {
			t.Errorf("%s is out of date; run: %s", p.path(), regenerate)
		}
	}
}

// A page there would escape the count of written words.
func TestNoWrittenPageIsAmongTheReferences(t *testing.T) {
	names, err := fs.Glob(os.DirFS(testbench.Root()), folder+"/*")
	testbench.Must(t, err)
	for _, name := range names {
		if !slices.ContainsFunc(pages, func(p page) bool { return p.path() == name }) {
			t.Errorf("%s is not generated; move it to docs/", name)
		}
	}
}

func TestEveryNoticeCodeIsListedWithItsMeaning(t *testing.T) {
	source := `package notice
// The sensor is in doubt.
const (
	// Stuck: It held
	// one value | or two.
	Stuck Code = "sensor_stuck"
	limit      = 3
)`
	var out markdown
	testbench.Must(t, writeNotices(&out, fstest.MapFS{"internal/notice/codes.go": {Data: []byte(source)}}))
	want := "## The sensor is in doubt\n\n| Code | Meaning |\n|---|---|\n| `sensor_stuck` | It held one value \\| or two. |\n"
	if !strings.HasSuffix(out.String(), want) {
		t.Errorf("got\n%s\nwant it to end in\n%s", &out, want)
	}
}

func TestACodeWithNoCommentIsRefused(t *testing.T) {
	source := "package notice\n// Sensors.\nconst (\n\tStuck Code = \"sensor_stuck\"\n)"
	if writeNotices(&markdown{}, fstest.MapFS{"internal/notice/codes.go": {Data: []byte(source)}}) == nil {
		t.Error("it was listed")
	}
}
