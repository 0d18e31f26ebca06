package quality

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/fileio"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/process/shell"
)

// This file is the user's own scorer. It reads replies as JSON lines, and prints scores as JSON
// lines: with an id for one reply, and without for the whole run.

const (
	maxPrintedBytes = 256 << 20
	maxOwnScores    = 32
	// maxOwnScore keeps sums of squares finite.
	maxOwnScore = 1e100
	lineExample = `{"id": 0, "rouge": 0.42}`
)

// ownScores is what the command printed, by the score's full name.
type ownScores struct {
	ofReplies map[string]map[int]float64
	ofRun     map[string]float64
}

// A boundedBuffer ends the command that prints too much.
type boundedBuffer struct {
	data []byte
	full func()
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if len(b.data)+len(p) > maxPrintedBytes {
		b.full()
		return len(p), nil
	}
	b.data = append(b.data, p...)
	return len(p), nil
}

// runCommand returns what it printed. Its errors quote none of its standard error, which may hold
// a reply or a key; that goes to the user's terminal alone.
func (s Scorer) runCommand(ctx context.Context, replies []Reply) ([]byte, error) {
	var input bytes.Buffer
	if err := writeReplies(&input, replies); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if s.TimeoutSeconds > 0 {
		late := fmt.Errorf("did not end within %g s; raise quality.timeout_seconds", s.TimeoutSeconds)
		timer := time.AfterFunc(time.Duration(s.TimeoutSeconds*float64(time.Second)), func() { stop(late) })
		defer timer.Stop()
	}
	printed := &boundedBuffer{full: func() {
		stop(fmt.Errorf("printed over the limit of %d MiB; print only the scores", maxPrintedBytes>>20))
	}}
	cmd := shell.Command(ctx, s.Command)
	cmd.Dir = s.Folder
	cmd.Stdin = &input
	cmd.Stdout = printed
	cmd.Stderr = s.Stderr
	err := shell.Run(cmd)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, fmt.Errorf("failed (%w); its own message was on standard error", err)
	}
	return printed.data, nil
}

func parseOwnScores(printed []byte) (ownScores, error) {
	scores := ownScores{ofReplies: map[string]map[int]float64{}, ofRun: map[string]float64{}}
	decoder := json.NewDecoder(bufio.NewReader(fileio.Decode(bytes.NewReader(printed))))
	for number := 1; ; number++ {
		var fields map[string]any
		err := decoder.Decode(&fields)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return scores, fmt.Errorf("printed something other than a JSON object as its item %d; print only lines like %s, and no NaN, and send the rest to standard error", number, lineExample)
		}
		if err := scores.add(fields); err != nil {
			return scores, fmt.Errorf("printed, in its item %d, %w", number, err)
		}
	}
	if len(scores.ofReplies)+len(scores.ofRun) == 0 {
		return scores, fmt.Errorf("printed no score; print a line like %s for each reply", lineExample)
	}
	return scores, nil
}

func (o ownScores) add(fields map[string]any) error {
	given, ofReply := fields["id"]
	number, isNumber := given.(float64)
	id := int(number)
	if ofReply && (!isNumber || float64(id) != number) {
		return errors.New("an id that is no whole number; copy it from the reply")
	}
	delete(fields, "id")
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		name := result.OwnScorePrefix + strings.ToLower(key)
		value, isScore := scoreOf(fields[key])
		_, givenForRun := o.ofRun[name]
		_, givenForReply := o.ofReplies[name][id]
		switch {
		case !result.IsOwnScore(name):
			return errors.New("a name that no score can have; use up to 40 letters, digits and _, ending in neither _low nor _high")
		case !isScore:
			return fmt.Errorf("a value of %s that is no number; print a number, true or false", key)
		case givenForRun || givenForReply || !ofReply && o.ofReplies[name] != nil:
			return fmt.Errorf("%s a second time; print it once with each reply's id, or once with no id", key)
		case !ofReply:
			o.ofRun[name] = value
		case o.ofReplies[name] == nil:
			o.ofReplies[name] = map[int]float64{id: value}
		default:
			o.ofReplies[name][id] = value
		}
		if len(o.ofRun)+len(o.ofReplies) > maxOwnScores {
			return fmt.Errorf("more than the limit of %d scores", maxOwnScores)
		}
	}
	return nil
}

func scoreOf(value any) (score float64, ok bool) {
	switch v := value.(type) {
	case bool:
		return markOf(v), true
	case float64:
		return v, -maxOwnScore < v && v < maxOwnScore
	}
	return 0, false
}

// sumUp refuses a score that leaves replies out, as those may be the bad ones.
func (o ownScores) sumUp(replies []Reply) (scores map[string]figures.Figure, marks map[string]Marks, err error) {
	scores = map[string]figures.Figure{}
	marks = map[string]Marks{}
	for name, value := range o.ofRun {
		scores[name] = figures.Known(energy.Exactly(value))
	}
	for _, name := range result.ScoreNames(o.ofReplies) {
		given := o.ofReplies[name]
		own := strings.TrimPrefix(name, result.OwnScorePrefix)
		all := marking{}
		rightOrWrong := true
		for _, r := range replies {
			mark, marked := given[r.ID]
			if !marked {
				return nil, nil, fmt.Errorf("gave no %s for the id %d; score every reply, those with an error too", own, r.ID)
			}
			all.add(r.Question, mark)
			rightOrWrong = rightOrWrong && (mark == 0 || mark == 1)
		}
		if len(given) > len(replies) {
			return nil, nil, fmt.Errorf("gave %s for an id that no reply has; copy each id from its reply", own)
		}
		marks[name] = all.means()
		scores[name] = marks[name].mean()
		if rightOrWrong {
			scores[name] = marks[name].share()
		}
	}
	return scores, marks, nil
}

func (s Scorer) ownScores(ctx context.Context, replies []Reply) (map[string]figures.Figure, map[string]Marks, error) {
	printed, err := s.runCommand(ctx, replies)
	if err != nil {
		return nil, nil, err
	}
	scores, err := parseOwnScores(printed)
	if err != nil {
		return nil, nil, err
	}
	return scores.sumUp(replies)
}
