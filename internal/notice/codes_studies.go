package notice

// Studies, tuning and comparisons.
const (
	// SingleValue: A sweep has only one value of a setting. List several, or move it out of the sweep.
	SingleValue Code = "single_value"

	// SweepOverridden: A flag goes over every cell, so a setting of the sweep is not swept. Drop the
	// flag to sweep it.
	SweepOverridden Code = "sweep_overridden"

	// SlotsUnfilled: An engine's slots are swept higher than the requests in flight can fill. Send
	// more at once, or drop those values.
	SlotsUnfilled Code = "slots_unfilled"

	// SchedulerDecides: On a cluster the scheduler decides when each run starts, so the gaps and the
	// circuit breaker do not apply.
	SchedulerDecides Code = "scheduler_decides"

	// SquareIncomplete: The Latin square is not balanced at this number of cycles. Use the number in
	// the message, or a multiple.
	SquareIncomplete Code = "square_incomplete"

	// MayTimeOut: Some runs may take longer than their timeout, and would then fail. Raise it.
	MayTimeOut Code = "may_time_out"

	// OverTime: The study is likely to take longer than its time limit. It would stop there, and can
	// be resumed.
	OverTime Code = "over_time"

	// SingleRun: An experiment, or a side of a comparison, has only one complete run, so the spread
	// between runs is left out or assumed. Repeat it.
	SingleRun Code = "single_run"

	// Drift: Energy drifts with the order of the runs. Lengthen the gaps or the warm-up, and do not
	// use the sequential order.
	Drift Code = "drift"

	// MixedSetup: The weights, the engine or the prompts changed during the study. Such runs are
	// averaged apart, and a difference between experiments may be due to the change.
	MixedSetup Code = "mixed_setup"

	// MixedHardware: The runs were not all on the same hardware, read in the same way. Each kind is
	// averaged and ranked apart.
	MixedHardware Code = "mixed_hardware"

	// SeveralDevices: An experiment's runs were on different hosts or cards of one kind, so its spread
	// includes theirs.
	SeveralDevices Code = "several_devices"

	// SetupChanged: The runner, the driver, wattmark's method, or the model's commit but not its
	// weights changed between an experiment's runs. They are averaged all the same.
	SetupChanged Code = "setup_changed"

	// UnequalWork: The experiments' requests differ in their tokens in or out, so only those of like
	// work are ranked together. Give them the same lengths.
	UnequalWork Code = "unequal_work"

	// RunsFailed: A setting's runs failed, so it cannot win. Read the error of its first failed run.
	RunsFailed Code = "runs_failed"

	// NoSLO: The tuning has no SLO, so the least energy wins however slow it is. Set one.
	NoSLO Code = "no_slo"

	// WorkDiffers: The settings of a tuning may do different work, or the sides of a comparison sent
	// different numbers of requests. Go by the figures for a token or a request.
	WorkDiffers Code = "work_differs"

	// CellsSkipped: Some cells of the tuning's sweep are not valid settings, and were skipped. The
	// message has the first reason.
	CellsSkipped Code = "cells_skipped"

	// OutByClient: A setting missed the SLO in a run whose pace wattmark set. It might pass if
	// wattmark had more cores.
	OutByClient Code = "out_by_client"

	// FellBack: The search's first choice did not pass its repeats, so the winner is a later one.
	FellBack Code = "fell_back"

	// StartOut: The starting point itself fell short or failed, so the saving is against a setting
	// that would not do.
	StartOut Code = "start_out"

	// RunsUsedUp: The search used all its runs. Allow more, and it might find a better setting.
	RunsUsedUp Code = "runs_used_up"

	// SecretsRemoved: A secret or a prompt is masked in the winner's file. Put it back before you run
	// that.
	SecretsRemoved Code = "secrets_removed"

	// FailuresDiffer: The sides failed unevenly. A side can look faster or cheaper for failing, so no
	// gate passes.
	FailuresDiffer Code = "failures_differ"

	// Unfair: B could look better than A without being so, as when it does less work or misses an SLO
	// that A keeps. No gate passes.
	Unfair Code = "unfair"

	// WeightsDiffer: The sides' weights differ under one model's name, and any difference includes
	// that one.
	WeightsDiffer Code = "weights_differ"

	// EngineDiffers: The sides ran different versions of one engine, and any difference includes that
	// one.
	EngineDiffers Code = "engine_differs"

	// PromptsDiffer: The sides were sent different prompts, and any difference includes that one.
	PromptsDiffer Code = "prompts_differ"

	// MethodChanged: The sides' figures were worked out by different versions of wattmark's method.
	// Measure both with one release.
	MethodChanged Code = "method_changed"

	// TokensCountedOtherwise: The sides' tokens were counted in different ways, which may itself
	// change the figures for a token.
	TokensCountedOtherwise Code = "tokens_counted_otherwise"

	// SettingsUnread: A side's config.json cannot be read, so the list of what differs is wrong about
	// the settings.
	SettingsUnread Code = "settings_unread"

	// Unmatched: Some experiments have no counterpart on the other side, and are neither compared nor
	// gated.
	Unmatched Code = "unmatched"

	// ManyPairs: Each pair is judged alone, so where nothing changed, about one verdict in twenty will
	// still say that it did.
	ManyPairs Code = "many_pairs"

	// RunsLeftOut: Runs that are not complete are left out of a side.
	RunsLeftOut Code = "runs_left_out"
)
