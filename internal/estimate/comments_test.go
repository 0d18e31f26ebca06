package estimate

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

const commented = `# Energy profiles, for wattmark estimate. wattmark rewrites this file, and keeps no comments.
# Rack 4
format = 'wattmark.profiles/1'

[profiles."a # b"]
setup = {basis = 'unstated', method = 'given'}

# A fan was broken.
[[profiles."a # b".recordings]]
id = 'old'
taken = 2026-12-25T09:31:10Z
rows = [{magnitude = 1, energy_j = 1}]

# The good one
[[profiles."a # b".recordings]]
taken = 2026-12-25T09:31:10Z   # UTC
id = 'new'
rows = [ # by size
  {magnitude = 1, energy_j = 2}, # cold
  # Twice,
  # to be sure
  {magnitude = 2, energy_j = 3},
]
# The end
`

const commentedWithoutOld = `# Energy profiles, for wattmark estimate.
# Rack 4
format = 'wattmark.profiles/1'

[profiles]
[profiles.'a # b']
[profiles.'a # b'.setup]
basis = 'unstated'
method = 'given'

# The good one
[[profiles.'a # b'.recordings]]
id = 'new'
taken = 2026-12-25T09:31:10Z # UTC
rows = [ # by size
  {magnitude = 1.0, energy_j = 2.0}, # cold
  # Twice,
  # to be sure
  {magnitude = 2.0, energy_j = 3.0}
]

# A fan was broken.
# The end
`

func rewrite(t *testing.T, text string, change func(*Book)) (string, *Book) {
	t.Helper()
	path := filepath.Join(t.TempDir(), DefaultFile)
	testbench.Must(t, os.WriteFile(path, []byte(text), 0o600))
	_, err := Update(t.Context(), path, func(b *Book) error {
		change(b)
		return nil
	})
	testbench.Must(t, err)
	book, data, err := loadWithText(path)
	testbench.Must(t, err)
	return string(data), book
}

func TestCommentsStayWithWhatTheyAreOn(t *testing.T) {
	for _, text := range []string{commented, strings.ReplaceAll(commented, "\n", "\r\n"), commentedWithoutOld} {
		got, _ := rewrite(t, text, func(b *Book) { b.Withdraw("a # b", "old") })
		if got != commentedWithoutOld {
			t.Errorf("got\n%s\nwant\n%s", got, commentedWithoutOld)
		}
	}
}

func TestNoCommentIsLostOrChangesTheContent(t *testing.T) {
	released, err := os.ReadFile("../../testdata/released/formats-1/wattmark-profiles.toml")
	testbench.Must(t, err)
	testbench.Property(t, func(rt *rapid.T) {
		lines := strings.Split(string(released), "\n")
		var notes []string
		for n := range rapid.IntRange(1, 8).Draw(rt, "comments") {
			at := rapid.IntRange(1, len(lines)-1).Draw(rt, "line")
			note := fmt.Sprintf("# <%d> %s", n, rapid.StringMatching(`[\]\['"=#a]{0,5}`).Draw(rt, "text"))
			lines[at] += rapid.SampledFrom([]string{" ", "\n"}).Draw(rt, "before") + note
			notes = append(notes, note)
		}
		removes := rapid.Bool().Draw(rt, "removes")
		change := func(b *Book) {
			if removes {
				delete(b.Profiles, b.Names()[0])
			}
		}
		text, got := rewrite(t, strings.Join(lines, "\n"), change)
		for _, note := range notes {
			if strings.Count(text, note) != 1 {
				rt.Fatalf("%q is not once in\n%s", note, text)
			}
		}
		_, want := rewrite(t, string(released), change)
		got.path = want.path
		if !reflect.DeepEqual(got, want) {
			rt.Fatalf("got %+v, want %+v", got, want)
		}
	})
}
