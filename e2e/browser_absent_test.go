//go:build unix && !browser

package e2e

import (
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// The tests in Chromium are behind a build tag, as their driver is slow to compile.
func TestThePagesInABrowser(t *testing.T) {
	testbench.Missing(t, "the flag -tags browser, for the tests in Chromium,")
}
