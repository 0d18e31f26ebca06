package tune

import (
	"testing"

	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
)

func TestAMissThatMayBeTheClientsIsFound(t *testing.T) {
	bound := &result.Result{Warnings: notice.List{{Code: "client_bound"}}}
	history, results := []trial{{joules: 1}, {joules: 1, strain: []float64{2}}, {joules: 1, strain: []float64{2}}}, []*result.Result{bound, {}, bound}
	if all, some := heldBack(history, results), heldBack(history[:2], results); all != 2 || some != -1 {
		t.Errorf("got %d and %d", all, some)
	}
}
