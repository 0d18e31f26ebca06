package record

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/estimate"
)

// This file keeps a recording's rows in the profile file as they come, so that a kill or a
// full disk costs the last run at most.

// A draft is a recording that is not finished.
type draft struct {
	// name is the profile that holds it meanwhile, and id its recording there.
	name, id string
	// kept is how many of its rows are in the file.
	kept int
	// notBefore spaces out the writes of a large file, which is rewritten whole.
	notBefore time.Time
}

// newDraft goes into the target itself, unless that may change only once all the runs are measured.
func newDraft(p Plan, book *estimate.Book) draft {
	const longestStem = 160
	d := draft{name: p.Name, id: estimate.NewProfile(estimate.Setup{}, nil).Recordings[0].ID}
	if p.Whole || p.Reset && book.Profiles[p.Name] != nil {
		stem := strings.ToValidUTF8(p.Name[:min(len(p.Name), longestStem)], "")
		d.name = stem + ".unfinished-" + d.id[:4]
	}
	return d
}

// profile is the rows so far.
func (r *recording) profile() *estimate.Profile {
	p := estimate.NewProfile(r.setup, r.rows)
	p.Recordings[0].ID = r.draft.id
	p.AllowForIdle(*r.IdleW.Estimate, r.seconds, r.joules)
	return p
}

// keep writes the rows so far. If it cannot, the next run tries again.
func (r *recording) keep(ctx context.Context) {
	const lockWait, restPerWrite = time.Second, 10
	d := &r.draft
	began := time.Now()
	if d.kept == len(r.rows) || began.Before(d.notBefore) {
		return
	}
	p := r.profile()
	p.Doubt(slices.Concat(r.Warnings, r.doubts()))
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	_, err := estimate.Update(ctx, r.Target.File, func(b *estimate.Book) error {
		b.Withdraw(d.name, d.id)
		return b.Add(d.name, p, false)
	})
	d.notBefore = time.Now().Add(restPerWrite * time.Since(began))
	if err != nil {
		r.Progress("The rows cannot be written yet: " + err.Error())
		return
	}
	d.kept = len(r.rows)
}

// withdraw takes the draft out of the file, for a recording that ends with that failure.
func (r *recording) withdraw(ctx context.Context, failure error) error {
	d := r.draft
	if d.kept == 0 {
		return failure
	}
	_, err := estimate.Update(ctx, r.Target.File, func(b *estimate.Book) error {
		b.Withdraw(d.name, d.id)
		return nil
	})
	if err != nil {
		return fmt.Errorf("%w. The first %d runs remain in the profile %q, as %w", failure, d.kept, d.name, err)
	}
	return failure
}

// Unsaved is the error of a recording that was measured, and could not be written whole.
type Unsaved struct {
	err   error
	draft draft
	rows  []estimate.Row
}

func (u *Unsaved) Error() string {
	if u.draft.kept == 0 {
		return fmt.Sprintf("%d runs were measured, and none could be stored: %v", len(u.rows), u.err)
	}
	return fmt.Sprintf("%d runs were measured, and only the first %d are stored, in the profile %q: %v", len(u.rows), u.draft.kept, u.draft.name, u.err)
}

func (u *Unsaved) Unwrap() error { return u.err }

// WriteTable gives all the rows as the table that record --from reads.
func (u *Unsaved) WriteTable(w io.Writer) {
	if !u.rows[0].InTokens() {
		fmt.Fprintln(w, "magnitude,energy_j")
		for _, row := range u.rows {
			fmt.Fprintf(w, "%g,%g\n", row.Magnitude, *row.Joules)
		}
		return
	}
	fmt.Fprintln(w, "input_tokens,output_tokens,energy_j")
	for _, row := range u.rows {
		fmt.Fprintf(w, "%d,%d,%g\n", row.Input, row.Output, *row.Joules)
	}
}
