package runcode

import "github.com/wattmark/wattmark/internal/notice"

// Settings and imported logs.
const (
	// ServingModeAssumed: The file names no serving mode, so it is read as offline. Name one.
	ServingModeAssumed notice.Code = "serving_mode_assumed"

	// TraceAssumed: Something that a trace does not say was assumed, such as a prompt's length or what
	// a key means. Check it against the message.
	TraceAssumed notice.Code = "trace_assumed"

	// OfflineOverHTTP: The engine has no batch API, so the prompts of an offline run were sent over
	// HTTP.
	OfflineOverHTTP notice.Code = "offline_over_http"

	// SettingsUnused: A setting has no effect here. Check its spelling and its place, or remove it.
	SettingsUnused notice.Code = "settings_unused"

	// DevicesInferred: The power log does not say which device a row is of, so that was worked out
	// from the rows' order. Check the number of devices.
	DevicesInferred notice.Code = "devices_inferred"

	// UnitAssumed: A column of an imported log has no unit, or can be read in two ways, and the usual
	// one was taken. If that is wrong, say what the column holds.
	UnitAssumed notice.Code = "unit_assumed"

	// TimesRounded: The log's times are rounded, so that several rows share each. Those rows are
	// spread evenly.
	TimesRounded notice.Code = "times_rounded"

	// ClocksAssumed: The requests' times lie outside the power log's, so they are taken to be seconds
	// from its first reading.
	ClocksAssumed notice.Code = "clocks_assumed"

	// RowsSkipped: Rows of an imported log were left out, because they are incomplete or out of order.
	RowsSkipped notice.Code = "rows_skipped"

	// RequestsOutside: Some requests of an imported log lie outside the window, and are not counted.
	RequestsOutside notice.Code = "requests_outside"

	// PowerMissing: The power log has no reading from the time of the requests, so their energy is null.
	// Log power for the whole run.
	PowerMissing notice.Code = "power_missing"

	// RequestLogUnread: The command failed or was interrupted, so its request log may lack requests and
	// was not read. The figures are of the command's whole life.
	RequestLogUnread notice.Code = "request_log_unread"

	// TokensRecounted: A benchmark's tokenizer and the server count its replies differently. The figures
	// go by the server, and so differ from the benchmark's own.
	TokensRecounted notice.Code = "tokens_recounted"

	// WindowBeforeCutOff: A benchmark stopped with requests in flight, whose tokens are not known. The
	// window ends before those, so that its energy and its tokens match.
	WindowBeforeCutOff notice.Code = "window_before_cut_off"
)
