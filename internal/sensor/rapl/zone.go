package rapl

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

// powercap is the folder that lists every zone, nested or not, side by side.
type powercap struct {
	files fs.FS
	dir   string // its path, for messages
}

// A zone is a package or a die of one, or the memory attached to either.
type zone struct {
	folder      string // such as intel-rapl:0:1
	kind        sensor.Kind
	owner       string // the kernel's name for the package or die
	socket, die int    // die is -1 for a whole package
}

func (z zone) index() string {
	if z.die < 0 {
		return strconv.Itoa(z.socket)
	}
	return fmt.Sprintf("%d.%d", z.socket, z.die)
}

// zones leaves out core and uncore, which lie within a package, and psys, which
// holds it. AMD's processors are listed as intel-rapl too.
func (p powercap) zones() ([]zone, error) {
	packages, memories, err := p.zonesOf("intel-rapl")
	if err != nil {
		return nil, err
	}
	// This is another way to the same packages, and may have memory that the first lacks.
	samePackages, moreMemories, err := p.zonesOf("intel-rapl-mmio")
	if len(packages) == 0 && err != nil {
		return nil, err
	}
	if len(packages) == 0 {
		packages = samePackages
	}
	if len(packages) == 0 {
		return nil, notice.Errorf("a CPU package's RAPL counter was %w in %s", sensor.ErrAbsent, p.dir).
			Fix("it needs Linux on Intel or AMD hardware, the intel_rapl_msr module, and usually no virtual machine")
	}
	if len(memories) == 0 {
		memories = moreMemories
	}
	slices.SortStableFunc(packages, func(a, b zone) int {
		return slices.Compare([]int{a.socket, a.die}, []int{b.socket, b.die})
	})
	return withMemories(packages, memories), nil
}

// withMemories puts after each package the memory within it. One that has none takes the next that
// lies in no package. Any more of those would be second views of memory that is counted.
func withMemories(packages, memories []zone) (zones []zone) {
	loose := slices.DeleteFunc(slices.Clone(memories), func(m zone) bool { return m.owner != "" })
	for _, z := range packages {
		zones = append(zones, z)
		z.kind = sensor.DRAM
		within := slices.IndexFunc(memories, func(m zone) bool { return m.owner == z.owner })
		switch {
		case within >= 0:
			z.folder = memories[within].folder
		case len(loose) > 0:
			z.folder = loose[0].folder
			loose = loose[1:]
		default:
			continue
		}
		zones = append(zones, z)
	}
	return zones
}

// zonesOf gives a memory's zone only its folder, and its owner if it lies within a package.
func (p powercap) zonesOf(control string) (packages, memories []zone, err error) {
	entries, err := fs.ReadDir(p.files, ".")
	if errors.Is(err, fs.ErrPermission) {
		return nil, nil, notice.Errorf("%s cannot be listed (%w)", p.dir, err).Fix("run as root")
	}
	owners := map[string]string{}
	// Entries are sorted, so a zone comes before those within it.
	for _, entry := range entries {
		folder := entry.Name()
		if !strings.HasPrefix(folder, control+":") {
			continue
		}
		name, err := p.text(folder, "name")
		if err != nil {
			return nil, nil, p.explain(err)
		}
		// A folder's number is its order of registration: only the name gives the package.
		z := zone{folder: folder, kind: sensor.CPU, owner: name, die: -1}
		numbers, _ := fmt.Sscanf(name, "package-%d-die-%d", &z.socket, &z.die)
		switch {
		case numbers > 0:
			owners[folder] = name
			packages = append(packages, z)
		case name == "dram" || strings.HasPrefix(name, "dram-"):
			parent := folder[:strings.LastIndex(folder, ":")]
			memories = append(memories, zone{folder: folder, owner: owners[parent]})
		}
	}
	return packages, memories, nil
}

// limitWatts is the zone's long-term power limit, or 0 if none is known to be in force:
// the kernel also shows a limit that the firmware has locked as not enabled.
func (p powercap) limitWatts(z zone) float64 {
	if enabled, _ := p.text(z.folder, "enabled"); enabled == "0" {
		return 0
	}
	microwatts, _ := p.number(z.folder, "constraint_0_power_limit_uw")
	return float64(microwatts) / 1e6
}

func (p powercap) text(folder, file string) (string, error) {
	text, err := fs.ReadFile(p.files, path.Join(folder, file))
	return strings.TrimSpace(string(text)), err
}

func (p powercap) number(folder, file string) (int64, error) {
	text, err := p.text(folder, file)
	if err != nil {
		return 0, err
	}
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0, fmt.Errorf("%s holds %q", path.Join(folder, file), text)
	}
	return int64(n), nil
}

func (p powercap) explain(err error) error {
	switch {
	case errors.Is(err, fs.ErrPermission):
		return notice.Errorf("only root may read RAPL's counters, as fine power readings can leak other users' secrets (%w)", err).
			Fix("run as root").Fix("open them to all until the next boot with: sudo chmod a+r %s", filepath.Join(p.dir, "intel-rapl*", "energy_uj"))
	case errors.Is(err, fs.ErrNotExist):
		return notice.Errorf("a RAPL zone is listed in %s but its files are missing (%w)", p.dir, err).
			Fix("if this is a container, which hides them, start it with --security-opt systempaths=unconfined")
	default:
		return notice.Errorf("a RAPL zone in %s cannot be read (%w)", p.dir, err).Fix("look for intel_rapl errors in dmesg")
	}
}
