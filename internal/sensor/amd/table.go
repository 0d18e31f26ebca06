package amd

import (
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
)

// A table is what is used of a gpu_metrics file. What it lacks is nil.
type table struct {
	energy   *uint64 // the accumulator, in counts
	throttle *uint64 // the ASIC-independent bits
	// perSocket marks the layouts of the MI300 and later, which state the count's unit.
	perSocket bool
	apu       bool
}

// A layout is the size of a struct gpu_metrics_vF_C of the kernel's
// kgd_pp_interface.h, and the offsets of its fields. A field at 0 is absent.
type layout struct{ size, energy32, energy64, throttle int }

func layoutOf(format, content byte) (layout, bool) {
	l, ok := map[[2]byte]layout{
		{1, 0}: {size: 80, energy32: 36},
		{1, 1}: {size: 96, energy64: 24},
		{1, 2}: {size: 104, energy64: 24},
		{1, 3}: {size: 120, energy64: 24, throttle: 112},
		{1, 4}: {size: 288, energy64: 24},
		{1, 5}: {size: 360, energy64: 88},
		{1, 6}: {size: 1664, energy64: 16},
		{1, 7}: {size: 2208, energy64: 24},
		{1, 8}: {size: 3872, energy64: 24},
		{2, 2}: {size: 128, throttle: 120},
		{2, 3}: {size: 152, throttle: 120},
		{2, 4}: {size: 168, throttle: 120},
	}[[2]byte{format, content}]
	return l, ok
}

func (d die) table() (table, error) {
	blob, err := os.ReadFile(filepath.Join(d.dir, "gpu_metrics"))
	return parseTable(blob), err
}

// parseTable gives no field from a layout that it does not know to the byte.
func parseTable(blob []byte) table {
	const headerSize = 4
	if len(blob) < headerSize || int(binary.NativeEndian.Uint16(blob)) != len(blob) {
		return table{}
	}
	format, content := blob[2], blob[3]
	t := table{apu: format == 2 || format == 3, perSocket: format == 1 && content >= 4}
	if format == 1 && content == 9 {
		t.energy = listedEnergy(blob[headerSize:])
	}
	l, known := layoutOf(format, content)
	if !known || l.size != len(blob) {
		return t
	}
	if l.energy32 > 0 {
		if counts := binary.NativeEndian.Uint32(blob[l.energy32:]); counts != math.MaxUint32 {
			t.energy = new(uint64(counts))
		}
	}
	if l.energy64 > 0 {
		t.energy = field(blob[l.energy64:])
	}
	if l.throttle > 0 {
		t.throttle = field(blob[l.throttle:])
	}
	return t
}

// field reads 64 bits. The driver fills a table with ones before it sets any.
func field(b []byte) *uint64 {
	if v := binary.NativeEndian.Uint64(b); v != math.MaxUint64 {
		return &v
	}
	return nil
}

// listedEnergy finds the accumulator in v1.9, which is a count and then that many
// attributes, packed. Each is a 64-bit code for its type, ID and number of values,
// and then the values. The list must fill the table exactly.
func listedEnergy(b []byte) (energy *uint64) {
	const (
		countSize, codeSize = 4, 8
		energyID            = 7    // AMDGPU_METRICS_ATTR_ID_ENERGY_ACCUMULATOR
		typeU64, lastType   = 6, 7 // the types run u8, s8, u16 and so on to s64
	)
	if len(b) < countSize {
		return nil
	}
	count := binary.NativeEndian.Uint32(b)
	b = b[countSize:]
	for range count {
		if len(b) < codeSize {
			return nil
		}
		code := binary.NativeEndian.Uint64(b)
		kind := code >> 20 & 0xf
		id := code >> 10 & 0x3ff
		values := int(code & 0x3ff)
		end := codeSize + values<<(kind/2)
		if kind > lastType || end > len(b) {
			return nil
		}
		if id == energyID && kind == typeU64 && values == 1 {
			energy = field(b[codeSize:])
		}
		b = b[end:]
	}
	if len(b) > 0 {
		return nil
	}
	return energy
}
