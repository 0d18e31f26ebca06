package tally

import (
	"fmt"
	"strings"

	"github.com/wattmark/wattmark/internal/notice"
)

// A repeat is the further devices that one warning is true of.
type repeat struct {
	warning int
	devices []string
}

// warnOf gives a warning that begins with a device's name. A cluster's cards often
// earn the same one, which is then given once.
func (t *tally) warnOf(device string, code notice.Code, format string, args ...any) {
	rest := fmt.Sprintf(format, args...)
	if r := t.repeats[rest]; r != nil {
		r.devices = append(r.devices, device)
		return
	}
	if t.repeats == nil {
		t.repeats = map[string]*repeat{}
	}
	t.repeats[rest] = &repeat{warning: len(t.res.Warnings)}
	t.res.Warnings.Add(code, "%s%s", device, rest)
}

// Likewise begins the sentence that names a warning's further devices.
const Likewise = " The same is true of "

func (t *tally) nameRepeats() {
	for _, r := range t.repeats {
		if len(r.devices) > 0 {
			t.res.Warnings[r.warning].Message += Likewise + SomeOf(r.devices) + "."
		}
	}
}

// SomeOf lists as many names as a message can bear.
func SomeOf(names []string) string {
	const listed = 8
	if more := len(names) - listed; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:listed], ", "), more)
	}
	return strings.Join(names, ", ")
}
