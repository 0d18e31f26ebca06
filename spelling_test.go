//go:build linux

package wattmark_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wattmark/wattmark"
)

func TestErrorsNameOptionsAsTheCommandsFlags(t *testing.T) {
	for want, options := range map[string]wattmark.Options{
		"--cpu-watts is -1":                 {CPUWatts: -1},
		"the rating for --sensor cpu-model": {CPUWatts: 100},
		"--server-metrics-urls number 1":    {MetricsURLs: []string{"ftp://127.0.0.1"}},
		"--gpus is given":                   {Sensors: []string{"cpu-model"}, GPUs: []string{"0"}},
	} {
		_, err := wattmark.Open(t.Context(), options)
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}
