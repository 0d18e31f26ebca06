package energy

import "time"

// Traits is what is known of a sensor before it is read.
type Traits struct {
	// Period is the longest time between updates. It is zero where that is a
	// setting that we cannot see, as with an exporter.
	Period time.Duration `json:"period_ns,omitempty"`
	// Averaging is the time that a power value may be the mean of, where that is
	// longer than one update.
	Averaging time.Duration `json:"averaging_ns,omitempty"`
	// Current says that the counter is worked out on each poll: it has no lag,
	// and a repeated value means that nothing was drawn.
	Current bool `json:"current,omitempty"`
	// ResolutionJ is the counter's step, where that is large enough to matter.
	ResolutionJ float64 `json:"resolution_j,omitempty"`
	Sensing     Sensing `json:"sensing,omitempty"`
	// Doubtful says that such counters are known to be off, so that power wins a conflict.
	Doubtful bool `json:"doubtful,omitempty"`
	// Rounded says that its power is so coarse that it may rightly sit on one value, as a plug's does.
	Rounded bool `json:"rounded,omitempty"`
	// LimitW is a GPU's power limit, or 0 if it is unknown. It is stored with the device.
	LimitW float64 `json:"-"`
	// Recorded says that the samples are the rows of another program's log: none is
	// left out, and nothing is known to be quiet beside a window.
	Recorded bool `json:"recorded,omitempty"`
}

// Sensing says how much of the time between two updates a power reading covers.
type Sensing string

// The ways of sensing. The zero value is a reading that misses nothing, or one
// that is not a GPU's.
const (
	// SensesPart is true of the A100 and H100: 25 ms of each 100 (arXiv 2312.02741).
	SensesPart   Sensing = "part"
	SensesUnsure Sensing = "unsure"
)
