package spec

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A slip in a key's path would read as a setting that is never given.
func TestTheRulesNameOnlyKeysOfTheTable(t *testing.T) {
	path := regexp.MustCompile(`["{ ]((?:task|server|request|endpoint|offline|measurement|study_execution|output)(?:\.[a-z0-9_]+)+)["} ]`)
	sources, err := filepath.Glob("resolve*.go")
	testbench.Must(t, err)
	found := 0
	for _, name := range append(sources, "keys.go", "keys_requests.go", "origin.go") {
		source, err := os.ReadFile(name)
		testbench.Must(t, err)
		// Two paths in a list share the space between them.
		for _, match := range path.FindAllStringSubmatch(strings.ReplaceAll(string(source), " ", "  "), -1) {
			found++
			if _, known := lookup(match[1]); !known {
				t.Errorf("%s names %s, which is no key", name, match[1])
			}
		}
	}
	if found < len(keysByPath())/2 {
		t.Errorf("only %d paths were found", found)
	}
}

func TestEachEntryIsSound(t *testing.T) {
	if len(keys()) != len(keysByPath()) {
		t.Error("a key is listed twice")
	}
	for _, k := range keys() {
		for _, dialect := range []Dialect{Run, Profile} {
			entry := k.of(dialect)
			if entry.kind == List {
				continue // its default is in the checked form already
			}
			if _, err := entry.check(k.path, entry.fallback); err != nil {
				t.Errorf("its own default is refused: %v", err)
			}
		}
		if k.field != nil {
			assign(k.field(&draft{}), k.fallback) // which panics at a field that it cannot fill
		}
	}
}
