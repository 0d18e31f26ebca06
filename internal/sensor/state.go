package sensor

import "context"

// Monitor is a Source that also reports what changes slowly. Observe may be slow,
// and is called from one goroutine while another calls Read.
type Monitor interface {
	// Observe returns a state for each of the devices at those positions in Devices.
	// What cannot be read is left out of it.
	Observe(ctx context.Context, devices []int) []State
}

// Growing is a Source whose devices may be joined by others, which are not read.
type Growing interface {
	// Latecomers names those that Observe has seen. It is called when that is over.
	Latecomers() []string
}

// State is a GPU's telemetry at one moment. Journals store it, but for its pods.
type State struct {
	Metrics map[Metric]float64 `json:"metrics,omitempty"`
	// Throttle is why its clocks are held down: empty if they are not, nil if unknown.
	Throttle  []string  `json:"throttle,omitzero"`
	Processes []Process `json:"processes,omitempty"`
	// Pods is those that Kubernetes has given it, or a part of it, in order.
	Pods []Pod `json:"-"`
	// Activity is the busy share of each MIG slice, from 0 to 1, by Slice.Instance.
	Activity map[string]float64 `json:"activity,omitempty"`
}

// Empty reports whether nothing could be read.
func (s State) Empty() bool {
	return len(s.Metrics)+len(s.Processes)+len(s.Pods)+len(s.Activity) == 0 && s.Throttle == nil
}

// A Pod is one of Kubernetes's.
type Pod struct{ Namespace, Name string }

// Process is a program that computes on a card. A source need give only the PID.
type Process struct {
	PID int `json:"pid" parquet:"pid"`
	// Name is the program's alone, as its arguments may hold a secret.
	Name string `json:"name,omitempty" parquet:"name"`
	// Group is its process group, which a server's workers share; 0 if unknown.
	Group int `json:"group,omitempty" parquet:"group"`
	// Own says that wattmark started it, or started its ancestor.
	Own bool `json:"own,omitempty" parquet:"own"`
}

// The reasons for throttling.
const (
	ThrottlePower    = "power_cap"
	ThrottleThermal  = "thermal"
	ThrottleHardware = "hardware_slowdown" // by heat, the power supply or a spike in power
	ThrottleBrake    = "power_brake"
	ThrottleSetting  = "clock_setting"
	ThrottleSync     = "sync_boost"
)
