package spec_test

import (
	"os"
	"path/filepath"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/compat/llem"
)

// The rules are tested through files, since that is how their users write settings.

func noVariables(string) string { return "" }

// load takes a file as far as run would before it starts anything.
func load(dir, text string) (e spec.Experiment, s *spec.Study, err error) {
	path := filepath.Join(dir, "f.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		return e, nil, err
	}
	f, err := llem.ReadFile(path)
	switch {
	case err != nil:
	case f.IsStudy():
		s, err = f.Study(noVariables, func(spec.Experiment) error { return nil }, func(spec.Experiment) {})
	default:
		e, err = f.Experiment(noVariables)
	}
	return e, s, err
}
