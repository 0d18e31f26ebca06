package runcode

import "github.com/wattmark/wattmark/internal/notice"

// Estimates from traces and loads.
const (
	// Sampled: The run has more requests than a profile keeps, so they were sampled evenly from first
	// to last.
	Sampled notice.Code = "sampled"

	// OtherModels: The trace has tasks of other models than the profile's. Estimate those from their
	// own profiles.
	OtherModels notice.Code = "other_models"

	// OtherLoad: The traffic's load is not one that was recorded, or its trace does not say. Record
	// such a load, or give the trace its times.
	OtherLoad notice.Code = "other_load"

	// LoadNotKept: A run could not be kept for predicting traces, so the profile lacks its load. The
	// message gives the cause.
	LoadNotKept notice.Code = "load_not_kept"
)
