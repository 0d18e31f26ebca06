package genaiperf

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"

	"github.com/wattmark/wattmark/internal/view/report"
)

// missing is GenAI-Perf's cell for a statistic that it lacks.
const missing = "N/A"

func fixed(v float64) string {
	if !observed(v) {
		return missing
	}
	return strconv.FormatFloat(v, 'f', 2, 64)
}

// grouped is fixed, with commas between the thousands.
func grouped(v float64) string {
	if !observed(v) {
		return missing
	}
	return report.FormatFixed(v, 2)
}

// title is a metric's name in a CSV file.
func title(key, unit string) string {
	words := strings.Split(key, "_")
	for i, w := range words {
		words[i] = strings.ToUpper(w[:1]) + w[1:]
		if w == "gpu" {
			words[i] = "GPU"
		}
	}
	return strings.Join(words, " ") + " (" + unit + ")"
}

// WriteCSV puts an empty line between the sections, and ends lines as Python's csv does.
func WriteCSV(path string, sections ...[][]string) error {
	var rows [][]string
	for _, section := range sections {
		if rows != nil && section != nil {
			rows = append(rows, nil)
		}
		rows = append(rows, section...)
	}
	return Replace(path, func(w io.Writer) error {
		out := csv.NewWriter(w)
		out.UseCRLF = true
		return out.WriteAll(rows)
	})
}
