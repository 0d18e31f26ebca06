package experiment

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/secret"
)

// This file is what a result keeps of its engine's log.

const (
	searchedBytes = 64 << 10
	keptLines     = 40
	longestLine   = 400
)

// guardLog notes all that the engine is given and may print: its credentials, and the prompts.
func (r *run) guardLog(l launch) {
	s := r.server
	s.secrets.Add(r.hub.Token())
	s.secrets.AddEnvironment(os.Environ())
	s.secrets.AddFields(l.spec.Params)
	s.secrets.AddFields(l.spec.Sampling)
	s.secrets.AddText(l.spec.Model)
	s.prompts = r.prompts
}

// explain gives the end of the engine's log, and a failure with its likely cause.
func (s *server) explain(failure error) (log string, explained error) {
	if s == nil || s.process == nil {
		return "", failure
	}
	// A request fails a moment before its server's death is known.
	dying := 300 * time.Millisecond
	if s.hasGone() {
		dying = 10 * time.Second
	}
	died := false
	select {
	case <-s.process.Exited():
		failure, died = s.death(), true
	case <-time.After(dying):
	}
	tail := s.workspace.LogTail(searchedBytes)
	lines := s.linesOf(tail)
	log = s.withoutPrompts(lines[max(0, len(lines)-keptLines):])
	message := s.secrets.Scrub(failure.Error())
	cause := engine.Diagnose(message, tail)
	switch {
	case cause != "":
		message += ". The likely cause: " + cause
	case log != "" && died: // a live engine's last line is seldom about the failure
		message += ". Its log ends with: " + strings.TrimSpace(log[strings.LastIndex(log, "\n")+1:])
	case log != "":
		message += ". The end of its log may say why"
	}
	return log, errors.New(message)
}

// noteFailure marks the place in the log at which a request failed, if it is the first to.
func (s *server) noteFailure() {
	if s != nil && s.failedAt.Load() == nil {
		s.failedAt.CompareAndSwap(nil, new(s.workspace.LogSize()))
	}
}

// logOfFailure is the log on both sides of the first request that failed, or "" if none did.
// The end of it would be about the requests that succeeded later.
func (s *server) logOfFailure() string {
	if s == nil || s.failedAt.Load() == nil {
		return ""
	}
	failedAt := *s.failedAt.Load()
	from := max(0, failedAt-searchedBytes)
	before := s.workspace.LogFrom(from, failedAt-from)
	after := s.workspace.LogFrom(failedAt, searchedBytes)
	if from > 0 {
		_, before, _ = strings.Cut(before, "\n")
	}
	lines := s.linesOf(before + after) // together, so that no secret is split
	at := min(len(s.linesOf(before)), len(lines))
	return s.withoutPrompts(lines[max(0, at-keptLines):min(len(lines), at+keptLines)])
}

// linesOf gives those that are not blank, without secrets, and then cut short.
func (s *server) linesOf(log string) (lines []string) {
	for line := range strings.Lines(s.secrets.Scrub(log)) {
		line = strings.TrimRight(line, " \n")
		if utf8.RuneCountInString(line) > longestLine {
			line = fmt.Sprintf("%.*s…", longestLine, line)
		}
		if line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func (s *server) withoutPrompts(lines []string) string {
	return secret.WithoutQuotes(strings.Join(lines, "\n"), s.prompts)
}

// scrub is for a request's error, from which the client has taken the prompt.
func (s *server) scrub(text string) string {
	if s == nil {
		return text
	}
	return s.secrets.Scrub(text)
}
