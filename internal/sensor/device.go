package sensor

import "github.com/wattmark/wattmark/internal/energy"

// Kind is the sort of hardware that a device's energy covers.
type Kind string

// The kinds.
const (
	GPU  Kind = "gpu"
	CPU  Kind = "cpu"
	DRAM Kind = "dram"
	Wall Kind = "wall"
)

// Scope is what a GPU's readings cover.
type Scope string

// Module is a superchip: the GPU, its CPU, and the memory of both.
const Module Scope = "module"

// The makers of GPUs, whose runtimes number their cards apart.
const (
	NVIDIA = "nvidia"
	AMD    = "amd"
)

// Device is one physical thing that draws power. Journals store it as it is.
type Device struct {
	// ID is the same through every sensor that sees the device: a GPU's UUID.
	ID string `json:"id"`
	// Index is the number that the sensor's own tools show, if there is one.
	Index string `json:"index,omitempty"`
	// Aliases are the other names that choose it: its PCI address, and for a package
	// of several dies or partitions, the index and UUID of each.
	Aliases []string `json:"aliases,omitempty"`
	Host    string   `json:"host"`
	Name    string   `json:"name"`
	Kind    Kind     `json:"kind"`
	Vendor  string   `json:"vendor,omitempty"`
	// Scope is set for a GPU whose readings cover more than its board.
	Scope Scope `json:"scope,omitempty"`
	// Integrated marks a GPU whose power reading covers the CPU on its chip too.
	Integrated bool    `json:"integrated,omitempty"`
	Slices     []Slice `json:"slices,omitempty"`
	// SliceCapacity is how many of the smallest slices the card holds, if that is known.
	SliceCapacity int      `json:"slice_capacity,omitempty"`
	Sensor        string   `json:"sensor"`
	Basis         Basis    `json:"basis"`
	Driver        string   `json:"driver,omitempty"`
	PowerLimitW   *float64 `json:"power_limit_w,omitempty"`
	Accuracy      Accuracy `json:"accuracy"`
	// SlowFix tells the user how to make the sensor update more often, if they can.
	SlowFix string        `json:"slow_fix,omitempty"`
	Traits  energy.Traits `json:"traits"`
}

// Slice is a MIG instance. It has no power sensor of its own.
type Slice struct {
	// Instance is the GPU instance's number on its card: DCGM's GPU_I_ID.
	Instance string `json:"instance"`
	// UUIDs has one for each of its compute instances, if the sensor gives them.
	UUIDs   []string `json:"uuids,omitempty"`
	Profile string   `json:"profile"` // such as 3g.20gb
	// Size is in the card's compute slices: 3 for that profile. It is 0 if unknown.
	Size int `json:"size"`
	// Chosen says that the user named this slice, and not just its card.
	Chosen bool `json:"chosen,omitempty"`
}

// Accuracy is a sensor's calibration error, which no length of run averages out.
type Accuracy struct {
	Percent *float64 `json:"percent"` // nil where nobody has stated one
	Note    string   `json:"note"`
}
