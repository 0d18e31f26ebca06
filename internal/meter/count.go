package meter

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/dcgm"
)

// This file picks which of the open devices count.

// A candidate is a device where it was first seen.
type candidate struct {
	*sensor.Device
	feed     *feed
	position int
}

// candidates lists each physical device once.
func (s *Sensors) candidates() (all []candidate) {
	seen := map[string]bool{}
	for f := range s.feeds {
		devices := s.feeds[f].source.Devices()
		for i := range devices {
			if id := strings.ToLower(devices[i].ID); !seen[id] {
				seen[id] = true
				all = append(all, candidate{&devices[i], &s.feeds[f], i})
			}
		}
	}
	// A driver or DCGM sees all of a maker's cards on its machine.
	return only(all, func(c candidate) bool { return c.Vendor == "" || !slices.ContainsFunc(all, c.mayRepeat) })
}

// mayRepeat reports whether c, from a page that gives no UUID to go by, may be a device that
// another sensor reads: one of the same sort on the same machine.
func (c candidate) mayRepeat(other candidate) bool {
	unnamed := c.Sensor == sensor.AnyPage && !strings.HasPrefix(c.ID, "GPU-")
	sameSort := c.Kind == other.Kind && (c.Vendor == "" || c.Vendor == other.Vendor)
	sameMachine := c.Host == other.Host || !c.feed.remote && !other.feed.remote
	return unnamed && other.Sensor != c.Sensor && sameSort && sameMachine
}

// isLocal reports whether the runtimes of this host know the card by the sensor's number.
func (c candidate) isLocal() bool { return !c.feed.remote && c.Sensor != sensor.AnyPage }

func only(all []candidate, keep func(candidate) bool) []candidate {
	return slices.DeleteFunc(slices.Clone(all), func(c candidate) bool { return !keep(c) })
}

func (s *Sensors) gpus() []candidate {
	return only(s.candidates(), func(c candidate) bool { return c.Kind == sensor.GPU })
}

func (s *Sensors) discreteGPUs() []candidate {
	return only(s.gpus(), func(c candidate) bool { return !c.Integrated })
}

func (s *Sensors) count() error {
	s.sortFeeds()
	all := s.candidates()
	for _, c := range all {
		if at := slices.IndexFunc(all, c.mayRepeat); at >= 0 {
			return notice.Errorf("%s names %s, which may be of %s, as %s reads that", setting.Meter, c.Name, all[at].Label(), all[at].Sensor).Fix("keep one of the two")
		}
	}
	gpus, err := s.chooseGPUs()
	if err != nil {
		return err
	}
	s.chosen = only(gpus, candidate.isLocal)
	chosen := map[string]bool{}
	coversCPU := false
	for _, c := range gpus {
		chosen[c.ID] = true
		coversCPU = coversCPU || c.Integrated
		if c.Integrated {
			s.notes.Add(notice.IntegratedGPU, "%s shares its chip with the CPU, and its reading covers both. The CPU is not counted again.", c.Label())
		}
	}
	for _, c := range all {
		if chosen[c.ID] || c.Kind != sensor.GPU && (c.Kind != sensor.CPU || !coversCPU) {
			c.feed.counted = append(c.feed.counted, c.position)
		}
	}
	return nil
}

func (s *Sensors) chooseGPUs() (chosen []candidate, err error) {
	all := s.gpus()
	for _, name := range s.choice.GPUs {
		found := s.match(all, name)
		// The card may be on an exporter that is down, which is already recorded.
		chosen = append(chosen, found...)
		if len(found) == 0 && len(s.absent) == 0 {
			return nil, noSuchGPU(all, name)
		}
		if _, err := strconv.Atoi(name); err != nil && len(found) > 1 && sensor.PCIAddress(name) == "" {
			return nil, notice.Errorf("%s names %q, which begins the UUIDs of %d cards", setting.GPUs, name, len(found)).Fix("give more of it")
		}
	}
	if len(s.choice.GPUs) > 0 {
		return chosen, nil
	}
	for _, vendor := range vendorsOf(all) {
		chosen = append(chosen, s.visible(vendor, only(all, func(c candidate) bool { return c.Vendor == vendor && c.isLocal() }))...)
	}
	chosen = append(chosen, only(all, func(c candidate) bool { return !c.isLocal() })...)
	// Most desktop processors have a GPU that nobody computes on.
	if meant := only(chosen, func(c candidate) bool { return !c.Integrated || !c.isLocal() }); len(meant) > 0 {
		return meant, nil
	}
	return chosen, nil
}

// vendorsOf lists the cards' makers. NVIDIA is first, as an engine that is given fewer cards most likely runs on those.
func vendorsOf(cards []candidate) []string {
	vendors := []string{sensor.NVIDIA}
	for _, c := range cards {
		if !slices.Contains(vendors, c.Vendor) {
			vendors = append(vendors, c.Vendor)
		}
	}
	return vendors
}

// match finds the cards that a name means, and marks the slice if it means one.
func (s *Sensors) match(cards []candidate, name string) []candidate {
	found := only(cards, func(c candidate) bool {
		slice, ok := c.Answers(name)
		if slice >= 0 {
			c.Slices[slice].Chosen = true
		}
		return ok
	})
	if unnamed := withUnnamedSlices(cards, name); len(found) == 0 && len(unnamed) == 1 {
		s.notes.Add(notice.GPUUncertain, "The exporter gives no UUIDs of MIG slices, so %s is taken to be on %s, its only MIG card. %s.", name, unnamed[0].Label(), sliceFix)
		return unnamed
	}
	return found
}

const sliceFix = "Give the exporter the file from wattmark doctor --dcgm-config, or name the card"

// withUnnamedSlices is the cards that may hold the slice, if name is that of one.
func withUnnamedSlices(cards []candidate, name string) []candidate {
	return only(cards, func(c candidate) bool {
		return strings.HasPrefix(strings.ToUpper(name), "MIG-") && len(c.Slices) > 0 && len(c.Slices[0].UUIDs) == 0
	})
}

func noSuchGPU(cards []candidate, name string) error {
	if len(cards) == 0 {
		return notice.Errorf("%s is given, but no sensor chosen reads a GPU", setting.GPUs).Fix("add one with %s", setting.Sensor).Fix("drop it")
	}
	var known []string
	for _, c := range cards {
		known = append(known, fmt.Sprintf("%s (%s)", c.Index, c.ID))
	}
	if len(withUnnamedSlices(cards, name)) > 0 {
		return notice.Errorf("%s names %q, but the exporter gives no UUIDs of MIG slices. %s: %s", setting.GPUs, name, sliceFix, notice.SomeOf(known))
	}
	return notice.Errorf("%s names %q, but the cards found are %s", setting.GPUs, name, notice.SomeOf(known)).Fix("wattmark doctor lists them with their slices")
}

// visible is those of a vendor's local cards that the measured command's runtime sees.
func (s *Sensors) visible(vendor string, cards []candidate) (seen []candidate) {
	names, variable := visibleNames(vendor, s.choice.Visible)
	if variable == "" || len(cards) == 0 {
		return cards
	}
	numbered := slices.ContainsFunc(names, func(name string) bool {
		n, err := strconv.Atoi(name)
		return err == nil && n >= 0
	})
	// CUDA numbers cards fastest first, and slices in place of their card. NVML goes by the bus.
	unlike := func(c candidate) bool {
		return len(c.Slices) > 0 || c.Name != cards[0].Name && s.choice.Visible[CUDAOrder] != "PCI_BUS_ID"
	}
	if vendor == sensor.NVIDIA && numbered && len(cards) > 1 && !s.choice.ByIndex {
		if slices.ContainsFunc(cards, unlike) {
			s.notes.Add(notice.GPUUncertain, "All NVIDIA cards are counted, because CUDA may number these ones otherwise than their sensor does. "+
				"Put UUIDs in %s%s.", variable, s.choice.Names.Advise(", or name the cards with %s", setting.GPUs))
			s.unsure = true
			return cards
		}
		if cards[0].Sensor == dcgm.Name {
			s.notes.Add(notice.GPUUncertain, "The numbers in %s are taken to be the exporter's, which in a container or a batch job they may not be. UUIDs leave no doubt.", variable)
		}
	}
	for _, name := range names {
		found := s.match(cards, name)
		if unnamed := withUnnamedSlices(cards, name); len(found) == 0 && len(unnamed) > 0 {
			s.notes.Add(notice.GPUUncertain, "Every MIG card is counted, because the exporter gives no UUIDs of slices. %s%s.", sliceFix, s.choice.Names.Advise(" with %s", setting.GPUs))
			found = unnamed
		}
		if len(found) == 0 { // the runtimes stop at the first entry that names no device
			if !slices.Contains([]string{"", "-1", "none", "void", "nodevfiles"}, strings.ToLower(name)) { // the ways to say none
				s.unmatched = name
			}
			break
		}
		seen = append(seen, found...)
	}
	return seen
}

// Unmatched is an entry of the visibility variables that names none of the cards found, or "".
func (s *Sensors) Unmatched() string { return s.unmatched }

// visibleNames reads a vendor's variables. variable is the one that decided, if any did.
func visibleNames(vendor string, environment map[string]string) (names []string, variable string) {
	// HIP numbers what ROCr lets through, and takes CUDA's variable for its own.
	layers := map[string][][]string{
		sensor.NVIDIA: {{CUDAVisible}},
		sensor.AMD:    {{ROCrVisible}, {HIPVisible, CUDAVisible}},
	}[vendor]
	for _, spellings := range layers {
		at := slices.IndexFunc(spellings, func(name string) bool {
			_, set := environment[name]
			return set
		})
		if at < 0 {
			continue
		}
		entries := strings.Split(environment[spellings[at]], ",")
		for i := range entries {
			entries[i] = strings.TrimSpace(entries[i])
			if n, err := strconv.Atoi(entries[i]); err == nil && variable != "" {
				entries[i] = ""
				if n >= 0 && n < len(names) {
					entries[i] = names[n]
				}
			}
		}
		names = entries
		variable = spellings[at]
	}
	return names, variable
}
