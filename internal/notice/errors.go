package notice

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// BadInput is an error in what the user gave. Nothing was run or written.
type BadInput struct{ Err error }

func (b BadInput) Error() string { return b.Err.Error() }

// Unwrap returns the cause.
func (b BadInput) Unwrap() error { return b.Err }

// An Error says what went wrong and how to mend it. It may name settings, and leaves their
// spelling to whoever shows it: see Names.Spell.
type Error struct {
	// plain is what went wrong, with no setting spelt. It wraps any causes.
	plain error
	what  phrase
	fixes []phrase
}

type phrase struct {
	format string
	args   []any
}

// Errorf is fmt.Errorf for a message whose arguments may be settings.
func Errorf(format string, args ...any) *Error {
	return &Error{plain: fmt.Errorf(format, args...), what: phrase{format, args}}
}

// Fix returns the error with one more way to mend it. A user who lacks a setting that it names is
// not shown it.
func (e *Error) Fix(format string, args ...any) *Error {
	fixes := append(slices.Clone(e.fixes), phrase{format, args})
	return &Error{plain: e.plain, what: e.what, fixes: fixes}
}

func (e *Error) Error() string {
	var fixes []string
	for _, fix := range e.fixes {
		fixes = append(fixes, fmt.Sprintf(fix.format, fix.args...))
	}
	return withFix(e.plain.Error(), strings.Join(fixes, ", or "))
}

// Unwrap leads to the causes that were given under %w.
func (e *Error) Unwrap() error { return e.plain }

func withFix(what, fix string) string {
	if fix == "" {
		return what
	}
	return what + "; " + fix
}

// Blame marks an error as the fault of a setting that its message need not name.
func Blame(s Setting, err error) error { return blamed{err, s} }

type blamed struct {
	error
	setting Setting
}

func (b blamed) Unwrap() error { return b.error }

// About is the setting that an error finds fault with: the first one named outside its fixes, or
// else the one that it blames.
func About(err error) (Setting, bool) {
	e, ok := errors.AsType[*Error](err)
	for ok {
		for _, arg := range e.what.args {
			if s, isSetting := settingOf(arg); isSetting {
				return s, true
			}
		}
		e, ok = errors.AsType[*Error](e.plain)
	}
	b, ok := errors.AsType[blamed](err)
	return b.setting, ok
}

// Spell returns err with the settings in it spelt for this user, however deeply they are wrapped.
// The first spelling of an error stands.
func (n Names) Spell(err error) error {
	if _, ok := errors.AsType[*Error](err); !ok {
		return err
	}
	return spelt{cause: err, text: n.text(err)}
}

type spelt struct {
	cause error
	text  string
}

func (s spelt) Error() string { return s.text }
func (s spelt) Unwrap() error { return s.cause }

// Split is the message of Spell in two parts. The fix is "" unless the message ends with one.
func (n Names) Split(err error) (what, fix string) {
	whole := n.text(err)
	for {
		e, ok := errors.AsType[*Error](err)
		if !ok {
			return whole, ""
		}
		fix = n.fix(e)
		what, endsWithFix := strings.CutSuffix(whole, "; "+fix)
		if endsWithFix {
			return what, fix
		}
		err = e.plain
	}
}

func (n Names) text(err error) string {
	var causes []error
	switch e := err.(type) { //nolint:errorlint // this walks the tree, one level at a time
	case spelt:
		return e.text
	case *Error:
		what := fmt.Errorf(e.what.format, n.spell(e.what.args)...)
		return withFix(n.text(what), n.fix(e))
	case interface{ Unwrap() error }:
		causes = []error{e.Unwrap()}
	case interface{ Unwrap() []error }:
		causes = e.Unwrap()
	}
	// fmt.Errorf copied each cause's text when it wrapped it, before any Names were at hand.
	text := err.Error()
	for _, cause := range causes {
		if cause != nil {
			text = strings.Replace(text, cause.Error(), n.text(cause), 1)
		}
	}
	return text
}

func (n Names) fix(e *Error) string {
	var fixes []string
	for _, fix := range e.fixes {
		if n.hasAll(fix.args) {
			fixes = append(fixes, n.Sprintf(fix.format, fix.args...))
		}
	}
	return strings.Join(fixes, ", or ")
}
