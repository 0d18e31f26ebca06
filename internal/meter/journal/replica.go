package journal

import "time"

// Replica says which devices serve a model. It holds from At until the next record with the same
// Name and Model.
type Replica struct {
	Name string `json:"name"` // its pod's, or else its address
	// Model is empty for a server that takes every model which no other replica has.
	Model     string `json:"model,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// Devices has IDs. With none, it has all the devices that no other replica has.
	Devices []string `json:"devices,omitempty"`
	// Doubt says why those may not be its own, and how to mend that. Its energy is then not known.
	Doubt string        `json:"doubt,omitempty"`
	At    time.Duration `json:"at"`
	Gone  bool          `json:"gone,omitempty"`
}

// Served is what a replica's own counters gained in a span. It counts in the window that holds its To.
type Served struct {
	Replica string `json:"replica"`
	Model   string `json:"model,omitempty"`
	Span
	Busy         bool `json:"busy,omitempty"` // it had work in some of the span
	Requests     int  `json:"requests,omitempty"`
	InputTokens  int  `json:"input,omitempty"`
	OutputTokens int  `json:"output,omitempty"`
	CachedTokens int  `json:"cached,omitempty"`
	Preemptions  int  `json:"preemptions,omitempty"`
	// Restarted says that the server did, so that what it made after the read before is lost.
	Restarted bool `json:"restarted,omitempty"`
	// Page is as it stood at To. It is nil if it could not be read, though the server may be at work.
	Page *Page `json:"page,omitempty"`
}
