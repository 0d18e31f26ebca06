package store

import (
	"errors"
	"fmt"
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
	if err != nil {
		return nil, fmt.Errorf("%w, or delete that file and score the run again", err)
	}
	return &q, nil
}

// WriteQuality replaces the scores of the run in dir.
func WriteQuality(dir string, q *result.Quality) error {
	return writeJSON(filepath.Join(dir, scoresFile), q)
}
