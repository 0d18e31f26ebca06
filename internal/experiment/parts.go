package experiment

import (
	"context"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/config"
	"github.com/wattmark/wattmark/internal/load"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/protocol"
	"github.com/wattmark/wattmark/internal/workload"
)

// This file turns settings into each part's own terms.

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

func newSource(w config.Workload) (workload.Source, error) {
	if w.InputFile != "" {
		return workload.ReadFile(w.InputFile, w.Prompts, w.OutputTokens, w.Seed)
	}
	return workload.NewSynthetic(w.InputTokens, w.OutputTokens, w.Prompts, w.Seed), nil
}

func pattern(t config.Traffic) load.Pattern {
	if t.Rate > 0 {
		return load.Rate(t.Rate)
	}
	return load.Concurrency(t.Concurrency)
}

func target(cfg config.Experiment) protocol.Target {
	e := cfg.Endpoint
	return protocol.Target{
		URL: e.URL, Type: e.Type, Path: e.Path, Model: cfg.Model, Streaming: e.Streaming,
		Header: e.Headers, Extra: e.ExtraInputs, ExactOutput: cfg.Workload.ExactOutput,
		Timeout: duration(e.RequestTimeoutSeconds), Stall: duration(e.StallTimeoutSeconds),
	}
}

func sensorChoice(m config.Measurement) meter.Choice {
	return meter.Choice{
		Sensors: m.Sensors, MetricsURLs: m.MetricsURLs, GPUs: m.GPUs, CPUWatts: m.CPUWatts,
		DefaultMetricsURL: m.DefaultMetricsURL,
	}
}

// remoteHost returns the host in serverURL, or "" if that is this machine.
func remoteHost(ctx context.Context, serverURL string) string {
	u, err := url.Parse(serverURL)
	if err != nil {
		return ""
	}
	host := u.Hostname()
	if self, _ := os.Hostname(); strings.EqualFold(host, self) {
		return ""
	}
	// A name that does not resolve is not this machine's.
	resolved, _ := net.DefaultResolver.LookupIP(ctx, "ip", host)
	own, _ := net.InterfaceAddrs()
	for _, ip := range resolved {
		if ip.IsLoopback() || ip.IsUnspecified() {
			return ""
		}
		for _, address := range own {
			if network, ok := address.(*net.IPNet); ok && network.IP.Equal(ip) {
				return ""
			}
		}
	}
	return host
}
