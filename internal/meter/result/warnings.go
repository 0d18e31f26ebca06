package result

import "slices"

// AddWarnings appends those of more whose codes are not yet present, so that the first of
// each kind stands.
func AddWarnings(warnings []Warning, more ...Warning) []Warning {
	for _, w := range more {
		if !slices.ContainsFunc(warnings, func(seen Warning) bool { return seen.Code == w.Code }) {
			warnings = append(warnings, w)
		}
	}
	return warnings
}
