package report

import (
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func exactly(v float64) figures.Figure { return figures.Known(energy.Exactly(v)) }

func TestAProxysFiguresSayThatTheyIncludeIdleTime(t *testing.T) {
	r := &result.Result{Energy: figures.Energy{TotalJ: exactly(1000), JPerRequest: exactly(500), UnattributedJ: exactly(900), AboveIdleJPerRequest: exactly(40)}}
	r.Window.Seconds, r.Requests.Sent, r.Requests.OK = new(60.0), 2, 2
	for command, want := range map[string]bool{"proxy": true, "profile": false} {
		var out strings.Builder
		r.Setup.Command = command
		testbench.Must(t, Summary(&out, r, Style{Width: 200}))
		if strings.Contains(out.String(), "between requests: 900 J of the total belongs to none. Above idle, it is 40.0 J per request") != want {
			t.Errorf("%s gives:\n%s", command, &out)
		}
	}
}
