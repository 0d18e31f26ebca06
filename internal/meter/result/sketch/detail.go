package sketch

// Detail is what a timeline shows when it is zoomed into.
type Detail struct {
	Power []Series // by device
	// Sums goes with the timeline's. Its series are the mean of each Step, and are given only for
	// sums of several devices of which one is thinned, as the rest follow from Power.
	Sums []Series
	// InFlight is the number of requests, however they went.
	InFlight Series
}

// A Series is values in the order of their times. Each holds until the next, and the last is NaN.
type Series struct {
	Samples []Sample
	// Step is 0 if all are there. Otherwise the series is thinned: it has the lowest and the
	// highest value of each step of that many seconds, each at its own time.
	Step float64
}

// A Sample whose Value is NaN begins a gap.
type Sample struct{ At, Value float64 }
