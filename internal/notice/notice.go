// Package notice is the one form of what wattmark has to say beside a figure.
package notice

import "slices"

// A Notice is a warning. Programs act on its Code. Its Message is for people, and may be
// reworded in any release, so no code reads it.
type Notice struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Add appends those of more whose codes are not yet present, so that the first of each kind stands.
func Add(notices []Notice, more ...Notice) []Notice {
	for _, n := range more {
		if !slices.ContainsFunc(notices, func(seen Notice) bool { return seen.Code == n.Code }) {
			notices = append(notices, n)
		}
	}
	return notices
}
