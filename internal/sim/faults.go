package sim

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// The faults and quirks that can be switched on.
const (
	errorStatus  = "error-status"
	errorEvent   = "error-event"
	brokenStream = "broken-stream"
	shortStream  = "short-stream"
	stall        = "stall"
	unknownModel = "unknown-model"
	noUsage      = "no-usage"
	noTokenizer  = "no-tokenizer"
	earlyStop    = "early-stop"
	coldStart    = "cold-start"
	mergedTokens = "merged-tokens"
	reasoning    = "reasoning"
	toolCalls    = "tool-calls"
	oddFraming   = "odd-framing"

	noCounter      = "no-counter"
	noInstantPower = "no-instant-power"
	counterRestart = "counter-restart"
	blankValues    = "blank-values"
	staleExporter  = "stale-exporter"
	stuckSensor    = "stuck-sensor"
	deadExporter   = "dead-exporter"
)

// FaultHelp lists every fault's name and what it does.
func FaultHelp() [][2]string {
	return [][2]string{
		{errorStatus, "answer 500"},
		{errorEvent, "send an error halfway through the reply"},
		{brokenStream, "drop the connection halfway"},
		{shortStream, "end the reply halfway, cleanly and without a word"},
		{stall, "fall silent halfway"},
		{unknownModel, "answer 404 to any model but its own"},
		{noUsage, "report no token counts"},
		{noTokenizer, "have no /tokenize route"},
		{earlyStop, "stop at half the length asked for"},
		{coldStart, "load the model for 400 ms first"},
		{mergedTokens, "send three tokens in each event"},
		{reasoning, "send the output as reasoning"},
		{toolCalls, "send the output as a tool call's arguments"},
		{oddFraming, "use CRLF, comments and several data lines"},
		{noCounter, "export no energy counter"},
		{noInstantPower, "export only the one-second mean of power"},
		{counterRestart, "restart the energy counter from zero"},
		{blankValues, "export DCGM's marks for missing values"},
		{staleExporter, "refresh the exporter every 30 s"},
		{stuckSensor, "freeze every reading"},
		{deadExporter, "drop every scrape"},
	}
}

// Faults holds, by name, when each fault strikes.
type Faults map[string]trigger

type trigger struct {
	every int // it strikes one request, or scrape, in this many
	delay time.Duration
}

// ParseFaults reads faults written as NAME[=N][@DELAY].
func ParseFaults(specs []string) (Faults, error) {
	faults := Faults{}
	for _, spec := range specs {
		rest, delay, delayed := strings.Cut(spec, "@")
		name, every, counted := strings.Cut(rest, "=")
		if !slices.ContainsFunc(FaultHelp(), func(f [2]string) bool { return f[0] == name }) {
			return nil, fmt.Errorf("there is no fault %q; wattmark sim --help lists them", name)
		}
		t := trigger{every: 1}
		var err error
		if counted {
			t.every, err = strconv.Atoi(every)
		}
		if delayed && err == nil {
			t.delay, err = time.ParseDuration(delay)
		}
		if err != nil || t.every < 1 || t.delay < 0 {
			return nil, fmt.Errorf("the fault %q is not valid; write it like %s, %s=3 or %s@5s", spec, name, name, name)
		}
		faults[name] = t
	}
	return faults, nil
}

// A schedule is a set of faults that has been switched on.
type schedule struct {
	faults            Faults
	set               time.Time
	requests, scrapes atomic.Int64
}

// onset is when a fault starts.
func (s *schedule) onset(name string) time.Time { return s.set.Add(s.faults[name].delay) }

// striking tells which faults strike the nth request, or scrape, if it comes now.
func (s *schedule) striking(n int64) func(name string) bool {
	now := time.Now()
	return func(name string) bool {
		t, on := s.faults[name]
		return on && n%int64(t.every) == 0 && !now.Before(s.onset(name))
	}
}
