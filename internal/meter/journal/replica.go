package journal

import (
	"slices"
	"time"
)

// Replica says which devices serve a model. It holds from At until the next record with the same
// Name and Model.
type Replica struct {
	Name string `json:"name"` // its pod's, or else its address
	// Model is empty for a server that takes every model which no other replica has.
	Model     string `json:"model,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// Devices has IDs. With none, it has all the devices that no other replica has.
	Devices []string `json:"devices,omitempty"`
	// Inferred says that the user did not name it, so that it may be a gateway to several on those devices.
	Inferred bool `json:"inferred,omitempty"`
	// Doubt says why those may not be its own, and how to mend that. Its energy is then not known.
	Doubt  string        `json:"doubt,omitempty"`
	Lately Lately        `json:"lately,omitzero"`
	At     time.Duration `json:"at"`
	Gone   bool          `json:"gone,omitempty"`
}

// Lately is what a replica's last work showed of it, for a stretch in which it has none.
type Lately struct {
	Model   string   `json:"model,omitempty"`
	Devices []string `json:"devices,omitempty"`
}

// Is reports whether two records are of the same replica and model.
func (r Replica) Is(o Replica) bool { return r.Name == o.Name && r.Model == o.Model }

// SamePlace reports whether they also agree on where it is.
func (r Replica) SamePlace(o Replica) bool {
	return r.Is(o) && r.Namespace == o.Namespace && r.Doubt == o.Doubt && r.Inferred == o.Inferred && slices.Equal(r.Devices, o.Devices)
}

// Applied returns the replicas that there are after this record, and leaves those from before as they were.
func (r Replica) Applied(before []Replica) []Replica {
	after := slices.DeleteFunc(slices.Clone(before), r.Is)
	if r.Gone {
		return after
	}
	return append(after, r)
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
