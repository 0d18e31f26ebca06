package spec

import (
	"github.com/wattmark/wattmark/internal/notice"
)

// The orders of a study's runs.
const (
	Shuffle     = "shuffle"
	Sequential  = "sequential"
	Interleave  = "interleave"
	Reverse     = "reverse"
	LatinSquare = "latin_square"
)

// Study is a file, expanded and checked.
type Study struct {
	Name, File, ResultsDir string
	// Cells is those that are valid, and no two alike unless the file asks for that.
	Cells   []Cell
	Skipped []Skipped
	// Merged counts the cells that came to the same experiment as an earlier one.
	Merged    int
	Execution Execution
	Cluster   *Cluster
	Notes     notice.List
}

// Cell is one experiment of a study.
type Cell struct {
	// ID follows from the settings that bear on the measurement, and are not defaults.
	ID, Engine string
	// Label is the user's name for it, or "".
	Label string
	// Settings is all that Resolve needs, and Config what of it bears on the measurement.
	Settings Settings
	Config   Document
}

// Skipped is a cell that could not run.
type Skipped struct {
	Config Document
	Reason string
}

// Execution is how a study's runs follow each other.
type Execution struct {
	Cycles int
	Order  string
	Seed   *int64 // nil to take it from the cells
	// The waits are the longest that any cell's engine has.
	GapSeconds, CycleGapSeconds, CooldownSeconds float64
	MaxFailures                                  int
	WallSeconds                                  float64
	SkipPreflight                                bool
	// A gap that the user has not given may end once the cards are steady.
	GapGiven, CycleGapGiven bool
	ReuseEngine             bool
}
