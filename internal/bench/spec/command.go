package spec

import (
	"cmp"
	"errors"
	"path/filepath"

	"github.com/wattmark/wattmark/internal/meter"
)

const maxRepeats = 10_000

var (
	errNoResultsDir = errors.New("-o is empty; give the folder that results go in")
	errNoRequestLog = errors.New("a flag says how to read a request log, but none is named; give it with --requests FILE")
)

// Measure is the settings for measuring a command.
type Measure struct {
	Format  string `json:"format"`
	Command string `json:"command"`
	// Args is the command line. It is never stored, as any argument may be a secret.
	Args    []string `json:"-"`
	Program string   `json:"program"`
	Name    string   `json:"name"`
	Repeat  *int     `json:"repeat"` // nil for a lone run
	// Requests is the log that the command writes, or a pattern of several.
	Requests       string            `json:"requests,omitempty"`
	RequestColumns []string          `json:"request_columns,omitempty"` // each COLUMN=MEANING
	Measurement    meter.Measurement `json:"measurement"`
	ResultsDir     string            `json:"results_dir"`
}

// Check returns the first reason that it cannot run, naming the flag.
func (m Measure) Check() error {
	switch {
	case len(m.Args) == 0 || m.Args[0] == "":
		return errors.New("no command is given; write it after --, as in: wattmark measure -- python generate.py")
	case m.ResultsDir == "":
		return errNoResultsDir
	case m.Requests == "" && len(m.RequestColumns) > 0:
		return errNoRequestLog
	}
	if err := check(bound{"--repeat", float64(*cmp.Or(m.Repeat, new(1))), 1, maxRepeats}); err != nil {
		return err
	}
	return m.Measurement.Check()
}

// Redacted is the settings as config.json holds them.
func (m Measure) Redacted() Measure {
	m.Format = format
	m.Command = "measure"
	m.Measurement = m.Measurement.Redacted()
	m.Program = filepath.Base(m.Args[0])
	m.Name = cmp.Or(m.Name, m.Program)
	return m
}
