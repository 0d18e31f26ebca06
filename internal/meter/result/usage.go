package result

import "github.com/wattmark/wattmark/internal/meter/figures"

// UsageKind says what a row of usage is of.
type UsageKind string

// The kinds. All that a model's own cards drew is its Work and its Idle.
const (
	Work   UsageKind = "work"   // drawn for requests
	Idle   UsageKind = "idle"   // drawn by a replica's cards with none in flight
	Unused UsageKind = "unused" // drawn by devices that serve no replica
	Shared UsageKind = "shared" // drawn for several models or pods that cannot be told apart
	Untold UsageKind = "untold" // the requests and tokens of those, with no energy
)

// Account is whose a part of the energy is. What does not apply, or is not known, is empty.
type Account struct {
	Kind      UsageKind `json:"kind"`
	Model     string    `json:"model"`
	Tenant    string    `json:"tenant"`
	Namespace string    `json:"namespace"`
	// Replica joins with + those that cannot be told apart.
	Replica string `json:"replica"`
}

// Usage is one account's part of a period. The rows that have a TotalJ add up to the period's, and
// each request and token is in one period only.
type Usage struct {
	Account
	Devices      []string `json:"devices"` // the IDs of those that it is a part of
	Requests     int      `json:"requests"`
	Failed       int      `json:"failed"` // of those
	InputTokens  int      `json:"input_tokens"`
	OutputTokens int      `json:"output_tokens"`
	// Seconds is its share of those devices' time.
	Seconds float64        `json:"seconds"`
	TotalJ  figures.Figure `json:"total_j"`
}
