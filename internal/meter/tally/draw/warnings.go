package draw

import (
	"fmt"

	"github.com/wattmark/wattmark/internal/notice"
)

// A repeat is the further devices that one warning is true of.
type repeat struct {
	warning int
	devices []string
}

// warnOf gives a warning that begins with a device's name. A cluster's cards often
// earn the same one, which is then given once.
func (m *measuring) warnOf(device string, code notice.Code, format string, args ...any) {
	rest := fmt.Sprintf(format, args...)
	r := m.repeats[rest]
	if r != nil {
		r.devices = append(r.devices, device)
		return
	}
	if m.repeats == nil {
		m.repeats = map[string]*repeat{}
	}
	m.repeats[rest] = &repeat{warning: len(m.Warnings)}
	m.Warnings.Add(code, "%s%s", device, rest)
}

// likewise begins the sentence that names a warning's further devices.
const likewise = " The same is true of "

func (m *measuring) nameRepeats() {
	for _, r := range m.repeats {
		if len(r.devices) > 0 {
			m.Warnings[r.warning].Message += likewise + notice.SomeOf(r.devices) + "."
		}
	}
}
