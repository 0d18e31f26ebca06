package page

import (
	"maps"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/spec"
)

func settingCell(value any) cell {
	c := textCell(spec.Text(value))
	if n, ok := spec.Number(value); ok {
		c.value = n
	}
	return c
}

func settingsTable(title string, flat map[string]any) *table {
	t := &table{Title: title, Folded: true, Columns: []column{words("Setting"), words("Value")}}
	for _, key := range slices.Sorted(maps.Keys(flat)) {
		if flat[key] != nil && key != "format" && !strings.HasSuffix(key, "results_dir") {
			t.add(textCell(key), settingCell(flat[key]))
		}
	}
	return t
}
