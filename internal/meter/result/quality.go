package result

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/figures"
)

// QualityFormat names this version of scores.json. Adding a key does not change it.
const QualityFormat = "wattmark.scores/1"

// The names of the built-in scores. Those of the user's command begin with OwnScorePrefix.
const (
	Accuracy          = "accuracy"
	Agreement         = "agreement"
	JPerCorrectAnswer = "j_per_correct_answer"
	OwnScorePrefix    = "score_"
)

// Quality is scores.json: how good a run's replies were. It lies beside result.json, which is
// finished before any reply is scored.
type Quality struct {
	Format string `json:"format"`
	// Scores has accuracy and agreement (from 0 to 1), j_per_correct_answer, and the command's, each as score_NAME.
	Scores map[string]figures.Figure `json:"scores"`
	// Questions counts the distinct ones on which each score's interval rests.
	Questions map[string]int `json:"questions"`
	// Rule is how replies were matched to answers.
	Rule string `json:"rule,omitempty"`
	// Reference is a digest of the replies that these were held against.
	Reference string `json:"reference,omitempty"`
	// IsReference says that these are those replies.
	IsReference bool `json:"is_reference,omitempty"`
	// CommandDigest tells one scoring command from another.
	CommandDigest string `json:"command_digest,omitempty"`
	// CommandError says why it gave no scores.
	CommandError string `json:"command_error,omitempty"`
	// AtLeast has the lower limits, by score.
	AtLeast map[string]float64 `json:"at_least,omitempty"`
	// AtMost has the upper ones.
	AtMost map[string]float64 `json:"at_most,omitempty"`
}

// BuiltInScores are in the order to show them.
func BuiltInScores() []string { return []string{Accuracy, Agreement, JPerCorrectAnswer} }

var ownScore = regexp.MustCompile(`^` + OwnScorePrefix + `[a-z0-9_]{1,40}$`)

// IsOwnScore reports whether a score of the user's command could have that name. No such name
// ends as the columns of another's interval do.
func IsOwnScore(name string) bool {
	return ownScore.MatchString(name) && !strings.HasSuffix(name, "_low") && !strings.HasSuffix(name, "_high")
}

// IsScore reports whether any score could have that name.
func IsScore(name string) bool { return IsOwnScore(name) || slices.Contains(BuiltInScores(), name) }

// ScoreNames lists a map's keys in the order to show them.
func ScoreNames[V any](scores map[string]V) []string { return slices.Sorted(maps.Keys(scores)) }

// Has reports whether the score was asked for, whether or not it is known. q may be nil.
func (q *Quality) Has(name string) bool {
	if q == nil {
		return false
	}
	_, has := q.Scores[name]
	return has
}

// Score is null, with the reason, if there is none. q may be nil.
func (q *Quality) Score(name string) figures.Figure {
	switch {
	case q.Has(name):
		return q.Scores[name]
	case q != nil && IsOwnScore(name) && q.CommandDigest != "":
		return figures.Null(cmp.Or(q.CommandError, "the command gave no "+strings.TrimPrefix(name, OwnScorePrefix)))
	}
	return figures.Null("its replies were not scored for " + name)
}
