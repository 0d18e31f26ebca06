package runcode

import "github.com/wattmark/wattmark/internal/notice"

// The window and the state of a run.
const (
	// ShortWindow: The window is under 5 s, too short for power to settle. Measure for longer, or
	// repeat the run.
	ShortWindow notice.Code = "short_window"

	// WindowClipped: The window is shorter than was asked for, because the run or the log was. Run for
	// longer, or ask for less.
	WindowClipped notice.Code = "window_clipped"

	// WindowEmpty: No request was in flight during the window, so its energy is that of waiting.
	// Lengthen the window, or raise the rate.
	WindowEmpty notice.Code = "window_empty"

	// TokensProrated: Over a tenth of the requests cross an edge of the window and have no token
	// times, so their tokens are taken to have come evenly. Stream the replies, or lengthen the
	// window.
	TokensProrated notice.Code = "tokens_prorated"

	// ColdStart: Some requests waited for the model to load. Warm the server up first.
	ColdStart notice.Code = "cold_start"

	// CompiledWhileMeasuring: The engine compiled kernels during the window, and that wait is in the
	// figures. Lengthen the warm-up, so that it reaches every batch shape.
	CompiledWhileMeasuring notice.Code = "compiled_while_measuring"

	// NotConverged: The latency of the warm-up's prompts still varied by more than was asked for when
	// it ended. Allow more of them.
	NotConverged notice.Code = "not_converged"

	// NotSteady: The cards' power or temperature was not seen to level off. Lengthen the warm-up, or
	// the run.
	NotSteady notice.Code = "not_steady"

	// NotStable: The last three measurement intervals differed by more than was allowed, or one had no
	// reply. Lengthen the interval.
	NotStable notice.Code = "not_stable"

	// ShortWait: A wait is under its usual floor, so the card may not have settled. Lengthen it for
	// figures that you will quote.
	ShortWait notice.Code = "short_wait"

	// ClientSuspended: wattmark itself was not running for a time, as after Ctrl-Z or in a frozen
	// container. Latency leaves out the requests of that time.
	ClientSuspended notice.Code = "client_suspended"

	// DiskOutage: The journal could not be written for a time, and its entries waited in memory. Check
	// the disk's free space.
	DiskOutage notice.Code = "disk_outage"

	// RecordingGap: Nothing could be written for a time before this period, so no result folder has
	// that traffic. Check the disk's free space.
	RecordingGap notice.Code = "recording_gap"

	// Unfinished: The run was killed, or lost its disk. The figures come from its journal, and end at
	// most a second before that.
	Unfinished notice.Code = "unfinished"

	// StillRunning: The run is still going, and these are its figures so far. Report again once it has
	// ended.
	StillRunning notice.Code = "still_running"

	// JournalDamaged: Damaged entries of the journal were left out, so requests or readings may be
	// missing. The journal is kept.
	JournalDamaged notice.Code = "journal_damaged"

	// NotSaved: A result that was recovered from its journal is shown, but could not be written. Make
	// the folder writable, and report again.
	NotSaved notice.Code = "not_saved"

	// NotReady: A dry run found that the run could not start on this machine. The message says what is
	// missing.
	NotReady notice.Code = "not_ready"

	// RequestsUnmetered: Some requests were in flight while a sensor gave no new readings. Their rows
	// have no energy, and what they drew is in `unattributed_j`.
	RequestsUnmetered notice.Code = "requests_unmetered"

	// EngineOnCPU: Energy is null, because the engine ran on the CPU and that is not counted. Count
	// the CPU, or have the engine use a GPU.
	EngineOnCPU notice.Code = "engine_on_cpu"

	// BaselineCached: Idle power is that of an earlier run of the same setup. It is checked against
	// the quiet after the run.
	BaselineCached notice.Code = "baseline_cached"
)
