package sensor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Label names the device in a message.
func (d Device) Label() string { return Label(d.Kind, d.ID, d.Index, d.Host) }

// Label is the short name of a device: a UUID would not fit a table.
func Label(kind Kind, id, index, host string) string {
	name := strings.ToUpper(string(kind))
	if kind == Wall {
		name = "Meter"
	}
	if kind == GPU {
		index = cmp.Or(index, id)
	}
	name = strings.TrimSpace(name + " " + index)
	if host == "" {
		return name
	}
	return fmt.Sprintf("%s on %s", name, host)
}

// Answers reports whether name, as a user or a runtime writes it, means this GPU.
// If it means one of its slices, slice is the position of that; else it is -1.
func (d Device) Answers(name string) (slice int, ok bool) {
	is := func(own string) bool {
		// CUDA takes the start of a UUID for the whole.
		isUUID := len(name) > len("GPU-") && name[3] == '-'
		return own != "" && (strings.EqualFold(own, name) || isUUID && len(own) > len(name) && strings.EqualFold(own[:len(name)], name))
	}
	if i := slices.IndexFunc(d.Slices, func(s Slice) bool { return slices.ContainsFunc(s.UUIDs, is) }); i >= 0 {
		return i, true
	}
	for i, s := range d.Slices {
		// Drivers before R470 name a slice MIG-<card's UUID>/<instance>/<compute instance>.
		if old := fmt.Sprintf("MIG-%s/%s/", d.ID, s.Instance); strings.HasPrefix(strings.ToLower(name), strings.ToLower(old)) {
			return i, true
		}
	}
	return -1, is(d.ID) || is(d.Index) || slices.ContainsFunc(d.Aliases, is) || slices.Contains(d.Aliases, PCIAddress(name))
}

// AddBus lets the device be chosen by its PCI address, if text is one.
func (d *Device) AddBus(text string) {
	if address := PCIAddress(text); address != "" {
		d.Aliases = append(d.Aliases, address)
	}
}

// PCIAddress writes a bus address as Linux does; NVIDIA's tools give the domain
// eight digits. It returns "" for text that is not one.
func PCIAddress(text string) string {
	var domain, bus, device, function int
	if strings.Count(text, ":") == 1 {
		text = "0:" + text
	}
	if _, err := fmt.Sscanf(text, "%x:%x:%x.%x", &domain, &bus, &device, &function); err != nil {
		return ""
	}
	return fmt.Sprintf("%04x:%02x:%02x.%x", domain, bus, device, function)
}
