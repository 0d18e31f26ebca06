package amd

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
)

const (
	xgmiLink = "11" // CRAT_IOLINK_TYPE_XGMI
	// inPackage is the bandwidth, in MB/s, of the four 50 GB/s links that join an
	// MI250's dies. Dies of different packages have at most two.
	inPackage = "200000"
)

// A node is a GPU, or a compute partition of one, as the compute driver (KFD) lists it.
type node struct {
	number   int
	gpuID    string // names it in the folders of processes
	address  string
	uniqueID uint64
	twins    []int // the nodes joined to it as only dies of one package are
}

type topology struct {
	nodes []node // in ROCr's order
	// confined says that some GPUs are withheld from this process, as a container's
	// or a batch job's device cgroup does. ROCr leaves those out of its numbering.
	confined bool
}

func readTopology(sysRoot string) (t topology) {
	for _, dir := range list(sysRoot, "class/kfd/kfd/topology/nodes") {
		number, err := strconv.Atoi(filepath.Base(dir))
		if err != nil {
			continue
		}
		gpuID, idErr := readText(dir, "gpu_id")
		if gpuID == "0" {
			continue // a CPU
		}
		properties, err := readPairs(" ", dir, "properties")
		if idErr != nil || err != nil {
			t.confined = true
			continue
		}
		value := func(key string) uint64 {
			v, _ := strconv.ParseUint(properties[key], 10, 64)
			return v
		}
		location := value("location_id")
		n := node{
			number: number, gpuID: gpuID, uniqueID: value("unique_id"),
			address: fmt.Sprintf("%04x:%02x:%02x.%x", value("domain"), location>>8&0xff, location>>3&0x1f, location&7),
		}
		for _, linkDir := range list(dir, "io_links") {
			link, _ := readPairs(" ", linkDir, "properties")
			if to, err := strconv.Atoi(link["node_to"]); err == nil && link["type"] == xgmiLink && link["max_bandwidth"] == inPackage {
				n.twins = append(n.twins, to)
			}
		}
		t.nodes = append(t.nodes, n)
	}
	slices.SortFunc(t.nodes, func(a, b node) int { return cmp.Compare(a.number, b.number) })
	return t
}

// number gives each die its nodes and HIP's indices for them, or its place in PCI
// order if the topology names none. It drops the dies that are another tenant's.
func number(dies []die, t topology) []die {
	named := false
	for index, n := range t.nodes {
		at := func(address string) int {
			return slices.IndexFunc(dies, func(d die) bool { return d.address == address })
		}
		i := at(n.address)
		if i < 0 {
			// kfd_topology.c writes a partition's number where the function belongs.
			i = at(n.address[:len(n.address)-1] + "0")
		}
		if i < 0 {
			continue
		}
		d := &dies[i]
		d.nodes = append(d.nodes, n)
		d.indices = append(d.indices, index)
		named = true
		if n.uniqueID != 0 {
			d.uuids = append(d.uuids, uuid(n.uniqueID))
		}
	}
	if !named {
		for i := range dies {
			dies[i].indices = []int{i}
		}
	}
	return slices.DeleteFunc(dies, func(d die) bool { return t.confined && len(d.indices) == 0 })
}
