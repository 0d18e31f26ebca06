package estimate

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/wattmark/wattmark/internal/notice"
)

// MaxRows is the most that one profile holds.
const MaxRows = 100_000

// Profile is the recordings of one task on one setup.
type Profile struct {
	Setup      Setup       `toml:"setup"`
	Recordings []Recording `toml:"recordings"`
}

// Recording is the rows that were added at one time.
type Recording struct {
	// ID tells a recording that a merge has brought before.
	ID    string    `toml:"id"`
	Taken time.Time `toml:"taken"`
	// Doubts has the codes of the warnings that its estimates repeat.
	Doubts []notice.Code `toml:"doubts,omitempty"`
	// IdleError is the share by which an error in idle power may have shifted all its rows.
	IdleError float64 `toml:"idle_error,omitempty"`
	// Concurrency is that of its rows, if it is not the setup's.
	Concurrency int   `toml:"concurrency,omitempty"`
	Rows        []Row `toml:"rows,inline,multiline"`
	// Run is the traffic that its rows are shares of, if they are.
	Run *Run `toml:"run,omitempty"`
}

// NewProfile is a profile of one new recording.
func NewProfile(setup Setup, rows []Row) *Profile {
	setup.Model = text(setup.Model)
	setup.Engine = text(setup.Engine)
	setup.Weights = text(setup.Weights)
	setup.EngineVersion = text(setup.EngineVersion)
	return &Profile{setup, []Recording{{ID: strings.ToLower(rand.Text()[:16]), Taken: time.Now().UTC().Truncate(time.Second), Rows: rows}}}
}

// Rows lists the rows of all its recordings.
func (p *Profile) Rows() (rows []Row) {
	for _, r := range p.Recordings {
		rows = append(rows, r.Rows...)
	}
	return rows
}

// InTokens reports whether its tasks are sized in tokens. It must have a row.
func (p *Profile) InTokens() bool { return p.Recordings[0].Rows[0].InTokens() }

func sizedBy(inTokens bool) string {
	if inTokens {
		return "tokens"
	}
	return "magnitude"
}

// CheckName refuses a name that could not be typed, or shown.
func CheckName(name string) error {
	const longest = 200
	if name == "" || len(name) > longest || !utf8.ValidString(name) || strings.TrimSpace(name) != name ||
		strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return fmt.Errorf("%.40q cannot name a profile; give 1 to %d bytes of printable text, with no space at either end", name, longest)
	}
	return nil
}

func (p *Profile) check() error {
	if p == nil || len(p.Recordings) == 0 {
		return errors.New("it has no recordings")
	}
	if err := p.Setup.check(); err != nil {
		return err
	}
	seen, total := map[string]bool{}, 0
	for n, r := range p.Recordings {
		if r.ID == "" || seen[r.ID] || len(r.Rows) == 0 {
			return fmt.Errorf("recording %d has no rows, or no id of its own", n+1)
		}
		if !(r.IdleError >= 0 && r.IdleError <= mostIdleError) {
			return fmt.Errorf("recording %d has an idle_error of %g; give a share from 0 to %d", n+1, r.IdleError, mostIdleError)
		}
		if r.Concurrency < 0 {
			return fmt.Errorf("recording %d has a concurrency under 0", n+1)
		}
		if r.Run != nil {
			if err := r.Run.check(); err != nil {
				return fmt.Errorf("recording %d: %w", n+1, err)
			}
		}
		seen[r.ID] = true
		total += len(r.Rows)
		for i, row := range r.Rows {
			err := row.Check()
			if err == nil && row.InTokens() != p.InTokens() {
				err = fmt.Errorf("it is sized by %s, and the first by %s; keep to one", sizedBy(row.InTokens()), sizedBy(p.InTokens()))
			}
			if err != nil {
				return fmt.Errorf("recording %d, row %d: %w", n+1, i+1, err)
			}
		}
	}
	if total > MaxRows {
		return fmt.Errorf("it comes to %d rows, and a profile holds %d; record under another name, or start anew with --reset", total, MaxRows)
	}
	return nil
}

// absorb adds the recordings of o that p lacks, unless the two were made on different setups.
func (p *Profile) absorb(name string, o *Profile) error {
	diff := p.Setup.diff(o.Setup)
	diff.note("sized by", sizedBy(p.InTokens()), sizedBy(o.InTokens()))
	if len(diff) > 0 {
		return diff.of(name)
	}
	p.Setup.learn(o.Setup)
	seen := map[string]bool{}
	for _, r := range p.Recordings {
		seen[r.ID] = true
	}
	for _, r := range o.Recordings {
		r.Concurrency = o.concurrencyOf(r)
		if Alike(r.Concurrency, p.Setup.Concurrency) {
			r.Concurrency = 0
		}
		if !seen[r.ID] {
			p.Recordings = append(p.Recordings, r)
		}
	}
	return nil
}

// Repeats reports whether another of its recordings has the same rows as its last.
func (p *Profile) Repeats() bool {
	last := len(p.Recordings) - 1
	return slices.ContainsFunc(p.Recordings[:last], func(r Recording) bool {
		return slices.EqualFunc(r.Rows, p.Recordings[last].Rows, func(a, b Row) bool { return a.Size == b.Size && *a.Joules == *b.Joules })
	})
}
