package store

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/wattmark/wattmark/internal/meter/result"
)

const (
	// RepliesFile holds a run's prompts and replies, if they were asked for.
	RepliesFile = "replies.jsonl"
	scoresFile  = "scores.json"
)

// readQuality gives nil for a run that was not scored.
func readQuality(dir string) (*result.Quality, error) {
	var q result.Quality
	err := ReadJSON(filepath.Join(dir, scoresFile), result.QualityFormat, &q, func() error {
		if q.Scores == nil || q.Questions == nil {
			return ErrKeysMissing
		}
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return &q, err
}

// WriteQuality replaces the scores of the run in dir.
func WriteQuality(dir string, q *result.Quality) error {
	return writeJSON(filepath.Join(dir, scoresFile), q)
}
