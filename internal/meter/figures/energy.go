package figures

import (
	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Energy is what the counted devices drew in the window.
type Energy struct {
	Scope  []sensor.Kind          `json:"scope"`
	Basis  *sensor.Basis          `json:"basis"`
	ByKind map[sensor.Kind]Figure `json:"by_kind"`

	TotalJ     Figure `json:"total_j"`
	TotalKWh   Figure `json:"total_kwh"`
	AboveIdleJ Figure `json:"above_idle_j"`
	IdleW      Figure `json:"idle_w"`
	MeanW      Figure `json:"mean_w"`

	JPerRequest              Figure `json:"j_per_request"`
	JPerOutputToken          Figure `json:"j_per_output_token"`
	JPerToken                Figure `json:"j_per_token"`
	AboveIdleJPerRequest     Figure `json:"above_idle_j_per_request"`
	AboveIdleJPerOutputToken Figure `json:"above_idle_j_per_output_token"`
	AboveIdleJPerToken       Figure `json:"above_idle_j_per_token"`

	UnattributedJ Figure       `json:"unattributed_j"`
	Attribution   *Attribution `json:"attribution"`
	Devices       []Device     `json:"devices"`
	Wall          *Wall        `json:"wall,omitempty"`
}

// Attribution says how energy was split between requests. No sensor sees that
// split, so its basis is never measured.
type Attribution struct {
	// Method is phases, or equal-share where they cannot be told apart.
	Method string       `json:"method"`
	Basis  sensor.Basis `json:"basis"`
	// These and UnattributedJ add up to TotalJ.
	PrefillJ Figure `json:"prefill_j"`
	DecodeJ  Figure `json:"decode_j"`
}

// Device is one physical device's part.
type Device struct {
	ID    string      `json:"id"`
	Index string      `json:"index,omitempty"`
	Host  string      `json:"host"`
	Name  string      `json:"name"`
	Kind  sensor.Kind `json:"kind"`
	// Scope is module for a GPU whose figures cover its superchip's CPU and memory too.
	Scope          sensor.Scope    `json:"scope,omitempty"`
	Sensor         string          `json:"sensor"`
	Basis          sensor.Basis    `json:"basis"`
	Method         energy.Method   `json:"method"`
	UpdatePeriodMS *float64        `json:"update_period_ms"`
	SensorAccuracy sensor.Accuracy `json:"sensor_accuracy"`
	TotalJ         Figure          `json:"total_j"`
	IdleW          Figure          `json:"idle_w"`
	// UnmeasuredS is the part of the window that is filled in, if there is a total.
	UnmeasuredS *float64 `json:"unmeasured_s"`
	Slices      []Slice  `json:"slices,omitempty"`
}

// Label is the device's short name.
func (d Device) Label() string { return sensor.Label(d.Kind, d.ID, d.Index, d.Host) }

// Slice is a MIG instance's part of its card, which no sensor sees.
type Slice struct {
	sensor.Slice
	Basis sensor.Basis `json:"basis"`
	// Method is size-and-activity, or size where activity is not known.
	Method   string   `json:"method"`
	Activity *float64 `json:"activity"`
	TotalJ   Figure   `json:"total_j"`
}
