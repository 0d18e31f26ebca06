package notice

// Energy profiles, and estimates from them.
const (
	// IdleOld: Idle power was recorded long ago. If the room or the loaded models have changed since,
	// record it again.
	IdleOld Code = "idle_old"

	// IdleRemeasured: The devices no longer draw the idle power that was recorded, so it was measured
	// again for these rows. Record it again to keep the new one.
	IdleRemeasured Code = "idle_remeasured"

	// IdleMoved: Some rows were recorded when idle power was not what its file said, and may be
	// shifted. Record the profile again.
	IdleMoved Code = "idle_moved"

	// IdleLoose: Idle power is known so loosely that it may shift the rows by over 10 %. Measure it
	// for longer, on a quiet machine.
	IdleLoose Code = "idle_loose"

	// NearIdle: The runs drew no more than idle power may be, so their rows may be only noise. Check
	// that the devices counted do the work, and give the task more of it.
	NearIdle Code = "near_idle"

	// NoAboveIdle: A window has no energy above idle. The message says why.
	NoAboveIdle Code = "no_above_idle"

	// RunsUnresolved: Some runs were too short for the sensor and are left out, which may tilt the
	// fit. Record longer tasks.
	RunsUnresolved Code = "runs_unresolved"

	// RepeatedRows: The profile already had these very rows, which now count twice. Reset it to start
	// anew.
	RepeatedRows Code = "repeated_rows"

	// EqualShare: The rows come from a run that could not tell prefill from decode, so long prompts
	// may read cheap and long replies dear. Estimates' intervals are wider for that; record a streamed
	// run.
	EqualShare Code = "equal_share"

	// AsGiven: The profile's joules came from a table. Their basis and hardware are not known, nor
	// whether they leave idle power out.
	AsGiven Code = "as_given"

	// NotMeasured: The profile's rows are themselves modelled or simulated. The interval does not
	// cover their error.
	NotMeasured Code = "not_measured"

	// SetupUnchecked: The profile's setup was not compared with any device here. The estimate holds
	// only for the hardware that it was recorded on.
	SetupUnchecked Code = "setup_unchecked"

	// ConcurrencyUnknown: The profile does not say at what concurrency it was recorded, so the one
	// asked for cannot be checked.
	ConcurrencyUnknown Code = "concurrency_unknown"

	// OtherSetup: The profile was recorded on another setup, and the interval does not cover the
	// difference. Record it on this one.
	OtherSetup Code = "other_setup"

	// Extrapolated: A task lies outside the sizes that were recorded. Record tasks of its size.
	Extrapolated Code = "extrapolated"

	// SplitUnknown: A magnitude does not say how many of its tokens are output, which cost far more
	// than input. Give the two apart for a much closer estimate.
	SplitUnknown Code = "split_unknown"

	// FewSizes: The profile has too few different sizes to show how energy grows, so the interval is
	// wide at any other. Record more sizes.
	FewSizes Code = "few_sizes"

	// FewRows: A profile of live traffic has too few requests so far to show how they scatter. Wait
	// for more before you trust its interval.
	FewRows Code = "few_rows"

	// NoisyFit: The rows scatter about the fit by more than the estimate, so it may be mostly noise.
	// Record more and longer tasks, on a quiet machine.
	NoisyFit Code = "noisy_fit"
)
