//go:build unix

package e2e

import (
	"testing"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
)

func TestAnalyzeSearchesForTheHighestLoad(t *testing.T) {
	t.Parallel()
	url := newSpy(t, nil).url
	const search = "--highest-load --streaming --osl 2 --isl 8 --request-count 20 "
	analyze(t, url, search).wait(2).says("give --slo-ttft")
	analyze(t, url, search+"--slo-ttft 1 --sweep-type concurrency").wait(2).says("drop --sweep-type")
	analyze(t, url, search+"--slo-ttft 1 --sweep-range 4:2").wait(2).says("MIN:MAX")

	none := analyze(t, url, search+"--slo-ttft 0.001 --sweep-range 40:80").wait(3).says("keeps the SLO").study()
	wantEqual(t, none.HighestLoad.Load, nil)
	wantEqual(t, len(none.Runs), 1)

	top := analyze(t, url, search+"--slo-ttft 60000 --sweep-range 10:12.5 --request-rate 12.5").wait(0).study()
	wantEqual(t, *top.HighestLoad.Load, 12.5)
	wantEqual(t, top.HighestLoad.LimitedBy, aggregate.LimitedByRange)
	start(t, nil, "report", top.Dir).wait(0).prints("at least 12.5 requests a second")
}
