package requestlog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/table"
)

// This file reads whether a logged request failed. The log's own text is never kept, as
// it may quote a key or a prompt.

const markedFailed = "the log marks it as failed"

// A verdict reads a cell, in lower case, and gives why its request failed, or "". ok is
// false if the cell says neither.
type verdict func(cell string) (failure string, ok bool)

// An outcomeColumn can tell of a failure.
type outcomeColumn struct {
	column  int
	verdict verdict
}

// findOutcomeColumns takes every such column, since any one of them may be the only one that tells.
func (r *tableReader) findOutcomeColumns() (all []outcomeColumn) {
	for _, kind := range []struct {
		titles  string
		verdict verdict
	}{
		{"error errors err error_message error_msg error_code error_type error_reason exception failure failure_reason fail_reason", byError},
		{"ok is_ok success is_success successful succeeded", bySuccess},
		{"failed is_failed has_failed request_failed is_error has_error errored timed_out cancelled canceled was_cancelled aborted", byFailure},
		{"finish_reason done_reason stop_reason", byFinishReason},
		{"status status_code outcome request_status response_status response.status", byStatus},
		{"http_status http_status_code http_code response_code response_status_code response.status_code http.status_code http.response.status_code", byHTTPStatus},
	} {
		for title := range strings.FieldsSeq(kind.titles) {
			column := r.find(title)
			if column >= 0 {
				all = append(all, outcomeColumn{column, kind.verdict})
			}
		}
	}
	return all
}

// outcome is why a request failed, or "". Of several reasons the last is the most exact.
func (r *tableReader) outcome(row table.Row) (failure string, err error) {
	for _, c := range r.outcomes {
		cell := row.Cell(c.column)
		reason, ok := c.verdict(strings.ToLower(cell))
		if !ok {
			return "", fmt.Errorf("%s holds %s, which says neither that it succeeded nor that it failed; write true or false", r.column(c.column), notice.Quote(cell))
		}
		if reason != "" && (failure == "" || reason != markedFailed) {
			failure = reason
		}
	}
	return failure, nil
}

func failureIf(failed bool) string {
	if failed {
		return markedFailed
	}
	return ""
}

func byWord(cell string) (failure string, ok bool) {
	if slices.Contains([]string{"", "ok", "success", "successful", "succeeded", "complete", "completed", "done", "finished"}, cell) {
		return "", true
	}
	failed := slices.Contains([]string{"error", "errored", "fail", "failed", "failure", "timeout", "timed_out", "cancelled", "canceled", "abort", "aborted", "incomplete"}, cell)
	return failureIf(failed), failed
}

// truth takes 0 and 1 with any number of decimals too.
func truth(cell string) (yes, ok bool) {
	n, isNumber := table.Mark('.').Count(cell, 1)
	if isNumber {
		return n == 1, true
	}
	return table.Truth(cell)
}

func bySuccess(cell string) (failure string, ok bool) {
	if yes, known := truth(cell); known {
		return failureIf(!yes), true
	}
	return byWord(cell)
}

func byFailure(cell string) (failure string, ok bool) {
	yes, known := truth(cell)
	return failureIf(yes), known || table.Missing(cell)
}

func byError(cell string) (failure string, ok bool) {
	yes, known := truth(cell)
	inBrackets := len(cell) > len("[n/a]") && cell[0] == '[' // a list of errors, which would pass for a missing value
	if known && !yes || table.Missing(cell) && !inBrackets || slices.Contains([]string{"{}", "ok", "200"}, cell) {
		return "", true
	}
	return "the log gives an error", true
}

func byFinishReason(cell string) (failure string, ok bool) {
	failure, _ = byWord(cell)
	return failure, true
}

// byStatus refuses 0 and 1, which mean one thing to some programs and the opposite to others.
func byStatus(cell string) (failure string, ok bool) {
	digits, _, _ := strings.Cut(cell, " ") // as in 503 Service Unavailable
	code, isCode := table.Mark('.').Count(digits, 599)
	switch {
	case !isCode:
		return bySuccess(cell)
	case code/100 == 2:
		return "", true
	}
	return fmt.Sprintf("the log gives status %d", code), code >= 300
}

// byHTTPStatus knows what clients write when no reply came.
func byHTTPStatus(cell string) (failure string, ok bool) {
	if slices.Contains([]string{"0", "0.0", "000", "-1", "-1.0"}, cell) {
		return "the log gives no reply", true
	}
	return byStatus(cell)
}
