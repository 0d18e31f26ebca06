package launch

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/secret/scrub"
)

// This file is what a result keeps of its engine's log.

const (
	searchedBytes = 64 << 10
	keptLines     = 40
	longestLine   = 400
	// logWindow is the most of a healthy log that is searched.
	logWindow = 4 << 20
)

// guardLog notes all that the engine is given and may print: its credentials, and the prompts.
func (s *Server) guardLog(prompts []string) {
	given := s.invocation.spec
	s.secrets.Add(s.plan.Hub.Token())
	s.secrets.AddEnvironment(os.Environ())
	s.secrets.AddFields(given.Params)
	s.secrets.AddFields(given.Sampling)
	s.secrets.AddText(given.Model)
	s.prompts = prompts
}

// Explain gives the end of the engine's log, and a failure with its likely cause.
func (s *Server) Explain(failure error) (log string, explained error) {
	if s == nil || s.process == nil {
		return "", failure
	}
	// A request fails a moment before its server's death is known.
	dying := 300 * time.Millisecond
	if s.HasGone() {
		dying = 10 * time.Second
	}
	died := false
	select {
	case <-s.process.Exited():
		failure = s.death()
		died = true
	case <-time.After(dying):
	}
	tail := s.workspace.LogTail(searchedBytes)
	lines := s.linesOf(tail)
	log = s.withoutPrompts(lines[max(0, len(lines)-keptLines):])
	message := s.secrets.Scrub(s.plan.Config.Names().Spell(failure).Error())
	cause := engine.Diagnose(message, tail)
	switch {
	case cause != nil:
		return log, fmt.Errorf("%s. The likely cause: %w", message, cause)
	case log != "" && died: // a live engine's last line is seldom about the failure
		message += ". Its log ends with: " + strings.TrimSpace(log[strings.LastIndex(log, "\n")+1:])
	case log != "":
		message += ". The end of its log may say why"
	}
	return log, errors.New(message)
}

// NoteFailure marks the place in the log at which a request failed, if it is the first to.
func (s *Server) NoteFailure() {
	if s != nil && s.failedAt.Load() == nil {
		s.failedAt.CompareAndSwap(nil, new(s.workspace.LogSize()))
	}
}

// LogOfFailure is the log on both sides of the first request that failed, or "" if none did.
// The end of it would be about the requests that succeeded later.
func (s *Server) LogOfFailure() string {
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
func (s *Server) linesOf(log string) (lines []string) {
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

func (s *Server) withoutPrompts(lines []string) string {
	return scrub.WithoutQuotes(strings.Join(lines, "\n"), s.prompts)
}

// Scrub is for a request's error, from which the client has taken the prompt.
func (s *Server) Scrub(text string) string {
	if s == nil {
		return text
	}
	return s.secrets.Scrub(text)
}

// OnCPU says in a clause that the log shows the CPU to run some or all of a model of that many
// blocks, or else "".
func (s *Server) OnCPU(blocks int) string {
	if s == nil || s.plan.Engine.OnCPU == nil {
		return ""
	}
	return s.plan.Engine.OnCPU(engine.Loaded{Log: s.workspace.LogFrom(0, logWindow), Params: s.plan.Config.Launch.Params, Blocks: blocks})
}

// WatchCompiling returns a function that reports whether the engine has since compiled a kernel.
func (s *Server) WatchCompiling() (compiled func() bool) {
	if s == nil || s.plan.Engine.CompileMark == "" {
		return func() bool { return false }
	}
	from := s.workspace.LogSize()
	return func() bool { return strings.Contains(s.workspace.LogFrom(from, logWindow), s.plan.Engine.CompileMark) }
}
