package amd

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

const (
	mi100  = "1002:738C"
	mi300X = "1002:74A1"
	radeon = "1002:744C"

	countsPerJoule = 65536
	hwmon          = "hwmon/hwmon3/"
)

type files map[string]any

// A tree stands in for /sys.
type tree struct {
	t    *testing.T
	root string
}

func newTree(t *testing.T) tree { return tree{t, t.TempDir()} }

func (tr tree) write(dir string, contents files) {
	tr.t.Helper()
	for name, value := range contents {
		path := filepath.Join(tr.root, dir, name)
		testbench.Must(tr.t, os.RemoveAll(path))
		testbench.Must(tr.t, os.MkdirAll(filepath.Dir(path), 0o755))
		switch value := value.(type) {
		case nil: // a file that is there and cannot be read, even by root
			testbench.Must(tr.t, os.Mkdir(path, 0o755))
		case []byte:
			testbench.Must(tr.t, os.WriteFile(path, value, 0o644))
		default:
			testbench.Must(tr.t, os.WriteFile(path, fmt.Appendln(nil, value), 0o644))
		}
	}
}

// card adds cardN on the given bus, drawing 100 W unless contents says otherwise.
func (tr tree) card(n, bus int, model string, contents files) {
	tr.set(n, files{
		"uevent":             fmt.Sprintf("DRIVER=amdgpu\nPCI_ID=%s\nPCI_SLOT_NAME=0000:%02x:00.0", model, bus),
		hwmon + averagePower: 100_000_000,
	})
	tr.set(n, contents)
}

func (tr tree) set(n int, contents files) {
	tr.write(fmt.Sprintf("class/drm/card%d/device", n), contents)
}

func nodeDir(n int) string { return fmt.Sprintf("class/kfd/kfd/topology/nodes/%d", n) }

// node adds a GPU whose gpu_id is 1000+n.
func (tr tree) node(n, location int, uniqueID uint64) {
	tr.write(nodeDir(0), files{"gpu_id": 0, "properties": "cpu_cores_count 64\nlocation_id 0"})
	tr.write(nodeDir(n), files{"gpu_id": 1000 + n, "properties": fmt.Sprintf("location_id %d\ndomain 0\nunique_id %d", location, uniqueID)})
}

func (tr tree) link(from, to, bandwidth int) {
	tr.write(nodeDir(from), files{fmt.Sprintf("io_links/%d/properties", to): fmt.Sprintf("type 11\nnode_to %d\nmax_bandwidth %d", to, bandwidth)})
}

func (tr tree) open() sensor.Source {
	tr.t.Helper()
	s, err := Open(tr.root, "host")
	testbench.Must(tr.t, err)
	return s
}

// blank is a table with nothing set.
func blank(format, content byte, size int) []byte {
	blob := bytes.Repeat([]byte{0xff}, size)
	binary.NativeEndian.PutUint16(blob, uint16(size))
	blob[2], blob[3] = format, content
	return blob
}

func with(blob []byte, offset int, value uint64) []byte {
	binary.NativeEndian.PutUint64(blob[offset:], value)
	return blob
}

func v13(counts uint64) []byte { return with(blank(1, 3, 120), 24, counts) }
