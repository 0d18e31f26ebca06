package quality

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"sync"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
)

// Settings is what an experiment asks to have kept and scored.
type Settings struct {
	KeepReplies bool `json:"keep_replies"`
	// Rule is one of Rules, or "" for no accuracy.
	Rule      string `json:"accuracy,omitempty"`
	Agreement bool   `json:"agreement,omitempty"`
	// Reference has, by dotted key, the settings of the cell that a study's others must agree with.
	Reference map[string]any `json:"-"`
	// Command is a line for the shell, which runs in Folder. It may hold a key, so config.json lacks it.
	Command        string  `json:"-"`
	Folder         string  `json:"-"`
	TimeoutSeconds float64 `json:"-"`

	AtLeast map[string]float64 `json:"at_least,omitempty"`
	AtMost  map[string]float64 `json:"at_most,omitempty"`
}

// Scores reports whether any score is asked for.
func (s Settings) Scores() bool { return s.Rule != "" || s.Agreement || s.Command != "" }

// A Scorer scores finished runs.
type Scorer struct {
	Settings
	// Against is nil for no agreement.
	Against *Reference
	// Afresh adds to what a run has: it scores all that is asked again, and keeps the other
	// scores and the limits. Otherwise only what is missing, failed or asked differently is scored.
	Afresh bool
	// Stderr takes the command's, and may be nil.
	Stderr io.Writer
}

// RunsCommand reports whether scoring the run would start the user's command.
func (s Scorer) RunsCommand(res *result.Result) bool {
	q := res.Quality
	return s.Command != "" && (s.Afresh || q == nil || q.CommandDigest != Digest(s.Command) || q.CommandError != "")
}

// A sheet is a run's scores as they are being made.
type sheet struct {
	result.Quality
	marks map[string]Marks
}

func (s *sheet) put(name string, score figures.Figure, marks Marks) {
	s.Scores[name] = score
	delete(s.Questions, name)
	delete(s.marks, name)
	if marks != nil {
		s.Questions[name] = len(marks)
		s.marks[name] = marks
	}
}

// Score scores the complete run in dir, stores that beside its result, and sets res.Quality.
// A score that cannot be had is null, or in CommandError. An error means that nothing was stored.
func (s Scorer) Score(ctx context.Context, dir string, res *result.Result) error {
	q := &sheet{Quality: result.Quality{Format: result.QualityFormat, Scores: map[string]figures.Figure{}, Questions: map[string]int{}}}
	if res.Quality != nil {
		q.Quality = *res.Quality
		q.Scores = maps.Clone(q.Scores)
		q.Questions = maps.Clone(q.Questions)
	}
	lacks := func(name string) bool { return s.Afresh || q.Score(name).Estimate == nil }
	needsAccuracy := s.Rule != "" && (lacks(result.Accuracy) || q.Rule != s.Rule)
	needsAgreement := s.Against != nil && (lacks(result.Agreement) || s.Against.digest != "" && q.Reference != s.Against.digest)
	newLimits := !s.Afresh && (!maps.Equal(q.AtLeast, s.AtLeast) || !maps.Equal(q.AtMost, s.AtMost))
	if !needsAccuracy && !needsAgreement && !newLimits && !s.RunsCommand(res) {
		return nil
	}
	q.marks = readMarks(dir)
	replies := sync.OnceValues(func() ([]Reply, error) {
		kept, err := ReadReplies(dir)
		return asWritten(kept), err
	})
	if newLimits {
		q.AtLeast = s.AtLeast
		q.AtMost = s.AtMost
	}
	if needsAccuracy {
		s.scoreAccuracy(q, replies, res.Energy.JPerRequest)
	}
	if needsAgreement {
		s.scoreAgreement(q, replies, dir)
	}
	if s.RunsCommand(res) {
		s.scoreByCommand(ctx, q, replies)
	}
	if ctx.Err() != nil && s.RunsCommand(res) {
		return context.Cause(ctx)
	}
	if err := writeMarks(dir, q.marks); err != nil {
		return err
	}
	if err := store.WriteQuality(dir, &q.Quality); err != nil {
		return fmt.Errorf("the scores cannot be written in %s: %w", dir, err)
	}
	res.Quality = &q.Quality
	return nil
}

func (s Scorer) scoreAccuracy(q *sheet, read func() ([]Reply, error), perRequest figures.Figure) {
	q.Rule = s.Rule
	var all, served Marks
	replies, err := read()
	if err == nil {
		all, served, err = accuracy(s.Rule, replies)
	}
	if err != nil {
		q.put(result.Accuracy, figures.Null(err.Error()), nil)
		q.put(result.JPerCorrectAnswer, figures.Null(err.Error()), nil)
		return
	}
	q.put(result.Accuracy, all.share(), all)
	q.put(result.JPerCorrectAnswer, perCorrectAnswer(perRequest, served), nil)
}

func (s Scorer) scoreAgreement(q *sheet, read func() ([]Reply, error), dir string) {
	q.Reference = s.Against.digest
	q.IsReference = sameFolder(dir, s.Against.dir)
	var marks Marks
	replies, err := read()
	if err == nil {
		marks, err = s.Against.agreement(replies)
	}
	if err != nil {
		q.put(result.Agreement, figures.Null(err.Error()), nil)
		return
	}
	score := marks.share()
	if q.IsReference && score.Estimate.Value == 1 { // on any other questions too
		score = figures.Known(energy.Exactly(1))
	}
	q.put(result.Agreement, score, marks)
}

func sameFolder(a, b string) bool {
	first, _ := filepath.Abs(a) // without a working folder, neither could have been read
	second, _ := filepath.Abs(b)
	return b != "" && first == second
}

// scoreByCommand replaces all the scores of any earlier command.
func (s Scorer) scoreByCommand(ctx context.Context, q *sheet, read func() ([]Reply, error)) {
	for name := range q.Scores {
		if result.IsOwnScore(name) {
			delete(q.Scores, name)
			delete(q.Questions, name)
			delete(q.marks, name)
		}
	}
	q.CommandDigest = Digest(s.Command)
	q.CommandError = ""
	replies, err := read()
	if err != nil {
		q.CommandError = err.Error()
		return
	}
	scores, marks, err := s.ownScores(ctx, replies)
	if err != nil {
		q.CommandError = "the scoring command " + err.Error()
	}
	for name, score := range scores {
		q.put(name, score, marks[name])
	}
}
