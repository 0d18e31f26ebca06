package dcgm

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/sensor"
)

func (s *source) Observe(ctx context.Context, devices []int) []sensor.State {
	cards, _ := s.scrape(ctx, s.all) // Read reports an exporter that fails
	states := make([]sensor.State, len(devices))
	for i, d := range devices {
		states[i] = cards[s.devices[d].ID].state(s.devices[d].Slices)
	}
	for id, c := range cards {
		if c.powered() && !slices.Contains(s.late, id) && !slices.ContainsFunc(s.devices, func(d sensor.Device) bool { return d.ID == id }) {
			s.late = append(s.late, id)
		}
	}
	return states
}

func (s *source) Latecomers() []string { return s.late }

func (c card) state(parts []sensor.Slice) sensor.State {
	state := sensor.State{Metrics: map[sensor.Metric]float64{}, Pods: c.pods()}
	for _, f := range Fields() {
		v, ok := c.value(f.Name)
		// A card with no sensor on its memory shows 0 °C.
		if !ok || f.metric == "" || f.metric == sensor.MemoryTemperature && v == 0 {
			continue
		}
		if len(parts) > 0 {
			v, ok = c.overSlices(f.Name, parts, v)
		}
		if ok {
			state.Metrics[f.metric] = v * f.scale
		}
	}
	if bits, ok := c.value(fieldThrottle); ok {
		state.Throttle = sensor.NVIDIAThrottle(uint64(bits))
	}
	if len(parts) > 0 {
		state.Activity = c.bySlice(fieldSMActive)
		if len(state.Activity) == 0 {
			state.Activity = c.bySlice(fieldEngine)
		}
	}
	return state
}

// pods lists those of the card's series. A shared card's are repeated for each.
func (c card) pods() (pods []sensor.Pod) {
	for _, s := range c {
		if s.pod != "" {
			pods = append(pods, sensor.Pod{Namespace: s.namespace, Name: s.pod})
		}
	}
	slices.SortFunc(pods, func(a, b sensor.Pod) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return slices.Compact(pods)
}

// overSlices makes a MIG card's value of the two kinds of field that each slice has
// of its own: memory adds up, and activity is a mean by size. Any other is repeated.
func (c card) overSlices(field string, parts []sensor.Slice, first float64) (float64, bool) {
	adds := strings.HasPrefix(field, "DCGM_FI_DEV_FB_")
	if !adds && field != fieldSMActive {
		return first, true
	}
	values := c.bySlice(field)
	if len(values) == 0 {
		return first, true
	}
	var sum, weighted, size float64
	for _, s := range parts {
		v, ok := values[s.Instance]
		if !ok {
			return 0, false
		}
		sum += v
		weighted += v * float64(s.Size)
		size += float64(s.Size)
	}
	if adds {
		return sum, true
	}
	return weighted / size, size > 0
}
