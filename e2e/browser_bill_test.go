//go:build unix && browser

package e2e

import (
	"path/filepath"
	"testing"
)

func TestABillsPageInABrowser(t *testing.T) {
	t.Parallel()
	root, _ := writeFleet(t, 2, 120, "search", markup)
	path := filepath.Join(t.TempDir(), "bill.html")
	start(t, nil, "bill", root, "--by", "model,tenant", "--to", "2025-10-07", "--price", "0.3", "--carbon-intensity", "380", "--html", path).wait(0)
	b := chromium(t)
	wantText(t, view(t, b, "bill", path), "Replicas that were mostly idle", "serving/embedder-03", markup, "83.3 % of the time was metered")
	wantEqual(t, len(savedTable(t, b, "By model and tenant")), 1+3*3)

	b.Resize(phone)
	view(t, b, "bill-phone", path)
}
