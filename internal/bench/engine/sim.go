package engine

import (
	"fmt"
	"net"
	"os"
	"strconv"
)

// simulator is `wattmark sim`, run as a program of its own like any other engine.
func simulator() Engine {
	return Engine{
		Name:               "sim",
		OwnStore:           true,
		AnyName:            true,
		MetricsPath:        "/metrics",
		Server:             simulatorServer,
		ReadyPath:          "/health",
		EndpointType:       "chat",
		OtherEndpointTypes: []string{"completions"},
		Request:            asTheyAre,
		// With 100 prompts, these measure for about six seconds.
		Defaults: map[string]any{
			"serving_mode":                                     "server",
			"task.model":                                       "sim",
			"task.dataset.source":                              "synthetic",
			"task.max_output_tokens":                           128,
			"measurement.baseline.duration_seconds":            2,
			"measurement.baseline.strategy":                    "fresh",
			"offline.concurrency":                              20,
			"offline.warmup.thermal_floor_seconds":             0,
			"server.traffic.concurrency":                       20,
			"server.traffic.window_seconds":                    6,
			"server.traffic.ramp_exclusion_seconds":            0,
			"server.warmup.mode":                               "fixed",
			"server.warmup.duration_seconds":                   0.2,
			"server.warmup.timeout_seconds":                    20,
			"study_execution.experiment_gap_seconds":           1,
			"study_execution.cycle_gap_seconds":                2,
			"study_execution.circuit_breaker_cooldown_seconds": 2,
		},
	}
}

func simulatorServer(s Spec) (Launch, error) {
	self, err := os.Executable()
	if err != nil {
		return Launch{}, err
	}
	more, err := flags(s.Params, func(flag string) ([]string, error) { return []string{flag + "=false"}, nil })
	if err != nil {
		return Launch{}, err
	}
	args := []string{self, "sim", "--listen", net.JoinHostPort(s.Host, strconv.Itoa(s.Port)), "--model=" + s.Model}
	if s.PowerLimitW > 0 {
		args = append(args, fmt.Sprint("--power-limit=", s.PowerLimitW))
	}
	if s.ClockMHz > 0 {
		args = append(args, fmt.Sprint("--clock=", s.ClockMHz))
	}
	return Launch{Args: append(args, more...)}, nil
}
