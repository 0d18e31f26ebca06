//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// CI would pass over a name that matches nothing.
func TestTheRacedTestsExist(t *testing.T) {
	list, err := os.ReadFile(filepath.Join(testbench.Root(), ".ci", "raced.txt"))
	testbench.Must(t, err)
	sources := fmt.Sprint(files(t, "."))
	for _, name := range regexp.MustCompile(`(?m)^Test\w+`).FindAllString(string(list), -1) {
		if !strings.Contains(sources, "\nfunc "+name+"(") {
			t.Errorf(".ci/raced.txt names %s, which has gone", name)
		}
	}
}
