package runcode

import "github.com/wattmark/wattmark/internal/notice"

// Studies, tuning and comparisons.
const (
	// SingleValue: A sweep has only one value of a setting. List several, or move it out of the sweep.
	SingleValue notice.Code = "single_value"

	// SweepOverridden: A flag goes over every cell, so a setting of the sweep is not swept. Drop the
	// flag to sweep it.
	SweepOverridden notice.Code = "sweep_overridden"

	// SlotsUnfilled: An engine's slots, or its batch, are more than the requests in flight can fill. Send
	// more at once, or drop those values.
	SlotsUnfilled notice.Code = "slots_unfilled"

	// SchedulerDecides: On a cluster the scheduler decides when each run starts, so the gaps and the
	// circuit breaker do not apply.
	SchedulerDecides notice.Code = "scheduler_decides"

	// SquareIncomplete: The Latin square is not balanced at this number of cycles. Use the number in
	// the message, or a multiple.
	SquareIncomplete notice.Code = "square_incomplete"

	// MayTimeOut: Some runs may take longer than their timeout, and would then fail. Raise it.
	MayTimeOut notice.Code = "may_time_out"

	// OverTime: The study is likely to take longer than its time limit. It would stop there, and can
	// be resumed.
	OverTime notice.Code = "over_time"

	// SingleRun: An experiment, or a side of a comparison, has only one complete run, so the spread
	// between runs is left out or assumed. Repeat it.
	SingleRun notice.Code = "single_run"

	// Drift: Energy drifts with the order of the runs. Lengthen the gaps or the warm-up, and do not
	// use the sequential order.
	Drift notice.Code = "drift"

	// MixedSetup: The weights, the engine or the prompts changed during the study. Such runs are
	// averaged apart, and a difference between experiments may be due to the change.
	MixedSetup notice.Code = "mixed_setup"

	// MixedHardware: The runs were not all on the same hardware, read in the same way. Each kind is
	// averaged and ranked apart.
	MixedHardware notice.Code = "mixed_hardware"

	// SeveralDevices: An experiment's runs were on different hosts or cards of one kind, so its spread
	// includes theirs.
	SeveralDevices notice.Code = "several_devices"

	// SetupChanged: The runner, the driver, wattmark's method, or the model's commit but not its
	// weights changed between an experiment's runs. They are averaged all the same.
	SetupChanged notice.Code = "setup_changed"

	// UnequalWork: The experiments' requests differ in their tokens in or out, so only those of like
	// work are ranked together. Give them the same lengths.
	UnequalWork notice.Code = "unequal_work"

	// RunsFailed: A setting's runs failed, so it cannot win. Read the error of its first failed run.
	RunsFailed notice.Code = "runs_failed"

	// NoSLO: The tuning has no SLO, so the least energy wins however slow it is. Set one.
	NoSLO notice.Code = "no_slo"

	// WorkDiffers: The settings of a tuning may do different work, or the sides of a comparison sent
	// different numbers of requests. Go by the figures for a token or a request.
	WorkDiffers notice.Code = "work_differs"

	// CellsSkipped: Some cells of the tuning's sweep are not valid settings, and were skipped. The
	// message has the first reason.
	CellsSkipped notice.Code = "cells_skipped"

	// OutByClient: A setting missed the SLO in a run whose pace wattmark set. It might pass if
	// wattmark had more cores.
	OutByClient notice.Code = "out_by_client"

	// FellBack: The search's first choice did not pass its repeats, so the winner is a later one.
	FellBack notice.Code = "fell_back"

	// StartOut: The starting point itself fell short or failed, so the saving is against a setting
	// that would not do.
	StartOut notice.Code = "start_out"

	// RunsUsedUp: The search used all its runs. Allow more, and it might find a better setting.
	RunsUsedUp notice.Code = "runs_used_up"

	// SecretsRemoved: A secret or a prompt is masked in the winner's file. Put it back before you run
	// that.
	SecretsRemoved notice.Code = "secrets_removed"

	// FailuresDiffer: The sides failed unevenly. A side can look faster or cheaper for failing, so no
	// gate passes.
	FailuresDiffer notice.Code = "failures_differ"

	// Unfair: B could look better than A without being so, as when it does less work or misses an SLO
	// that A keeps. No gate passes.
	Unfair notice.Code = "unfair"

	// WeightsDiffer: The sides' weights differ under one model's name, and any difference includes
	// that one.
	WeightsDiffer notice.Code = "weights_differ"

	// EngineDiffers: The sides ran different versions of one engine, and any difference includes that
	// one.
	EngineDiffers notice.Code = "engine_differs"

	// PromptsDiffer: The sides had different prompts or answers, and any difference includes that one.
	PromptsDiffer notice.Code = "prompts_differ"

	// MethodChanged: The sides' figures were worked out by different versions of wattmark's method.
	// Measure both with one release.
	MethodChanged notice.Code = "method_changed"

	// TokensCountedOtherwise: The sides' tokens were counted in different ways, which may itself
	// change the figures for a token.
	TokensCountedOtherwise notice.Code = "tokens_counted_otherwise"

	// SettingsUnread: A side's config.json cannot be read, so the list of what differs is wrong about
	// the settings.
	SettingsUnread notice.Code = "settings_unread"

	// Unmatched: Some experiments have no counterpart on the other side, and are neither compared nor
	// gated.
	Unmatched notice.Code = "unmatched"

	// ManyPairs: Each pair is judged alone, so where nothing changed, about one verdict in twenty will
	// still say that it did.
	ManyPairs notice.Code = "many_pairs"

	// RunsLeftOut: Runs that are not complete are left out of a side.
	RunsLeftOut notice.Code = "runs_left_out"
)
