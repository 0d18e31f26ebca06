package amd

import (
	"bytes"
	"encoding/binary"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

type knownLayout struct {
	content      byte
	size, offset int
}

func knownLayouts() []knownLayout {
	return []knownLayout{
		{0, 80, 36}, {1, 96, 24}, {2, 104, 24}, {3, 120, 24}, {4, 288, 24},
		{5, 360, 88}, {6, 1664, 16}, {7, 2208, 24}, {8, 3872, 24},
	}
}

func TestATableFromAMDsHeaderIsRead(t *testing.T) {
	cc, program := testbench.Program(t, "cc"), filepath.Join(t.TempDir(), "metrics")
	if exec.CommandContext(t.Context(), cc, "-E", "testdata/metrics.c").Run() != nil {
		testbench.Missing(t, "rocm_smi.h of ROCm 5 (Debian 12's librocm-smi-dev)")
	}
	if out, err := exec.CommandContext(t.Context(), cc, "-Wall", "-Werror", "-o", program, "testdata/metrics.c").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	blob, err := exec.CommandContext(t.Context(), program, "65536000000").Output()
	testbench.Must(t, err)
	tr := newTree(t)
	tr.card(0, 3, mi210, files{"gpu_metrics": blob})
	if r := tr.open().Read(t.Context(), []int{0})[0]; r.Joules == nil || *r.Joules != 1e6 {
		t.Errorf("got %s, want 1e6 J", show(r))
	}
}

func TestEachLayoutGivesItsAccumulator(t *testing.T) {
	for _, l := range knownLayouts() {
		blob := blank(1, l.content, l.size)
		if got := parseTable(blob); got.energy != nil || got.throttle != nil {
			t.Errorf("v1.%d: all ones gave a value", l.content)
		}
		want := uint64(0x0102030405060708)
		with(blob, l.offset, want)
		if l.content == 0 {
			want = uint64(binary.NativeEndian.Uint32(blob[l.offset:]))
		}
		if got := parseTable(blob).energy; got == nil || *got != want {
			t.Errorf("v1.%d: got %v, want %d", l.content, got, want)
		}
		if parseTable(blob[:l.size-1]).energy != nil || parseTable(with(blank(1, l.content, l.size+8), l.offset, want)).energy != nil {
			t.Errorf("v1.%d: a table of the wrong size gave a value", l.content)
		}
	}
}

func TestTheListedLayoutMustAddUp(t *testing.T) {
	attribute := func(kind, id, values uint64, data ...byte) []byte {
		return append(binary.NativeEndian.AppendUint64(nil, 2<<24|kind<<20|id<<10|values), data...)
	}
	listed := func(count uint32, attributes ...[]byte) []byte {
		body := append(binary.NativeEndian.AppendUint32(nil, count), slices.Concat(attributes...)...)
		return append(blank(1, 9, 4+len(body))[:4], body...)
	}
	counts := binary.NativeEndian.AppendUint64(nil, 12345)
	clocks, energy := attribute(2, 33, 3, 1, 2, 3, 4, 5, 6), attribute(6, 7, 1, counts...)
	if got := parseTable(listed(3, clocks, energy, clocks)).energy; got == nil || *got != 12345 {
		t.Errorf("got %v, want 12345", got)
	}
	for name, blob := range map[string][]byte{
		"too few attributes":  listed(3, clocks, energy),
		"bytes left over":     listed(2, clocks, energy, clocks),
		"an unknown type":     listed(2, energy, attribute(8, 1, 0)),
		"values past the end": listed(2, energy, attribute(6, 1, 2, counts...)),
		"another type":        listed(1, attribute(7, 7, 1, counts...)),
		"another quantity":    listed(1, attribute(6, 8, 1, counts...)),
	} {
		if parseTable(blob).energy != nil {
			t.Errorf("%s gave a value", name)
		}
	}
}

func TestNoBytesGiveAValueFromAWrongLayout(t *testing.T) {
	testbench.Property(t, func(t *rapid.T) {
		// Random bytes would hardly ever get past the header, so each part is often right.
		l := rapid.SampledFrom(knownLayouts()).Draw(t, "layout")
		size := rapid.OneOf(rapid.Just(l.size), rapid.IntRange(0, 400)).Draw(t, "size")
		blob := rapid.SliceOfN(rapid.Byte(), size, size).Draw(t, "bytes")
		stated := rapid.OneOf(rapid.Just(size), rapid.Just(l.size)).Draw(t, "stated")
		format := rapid.OneOf(rapid.Just[byte](1), rapid.ByteRange(0, 4)).Draw(t, "format")
		content := rapid.OneOf(rapid.Just(l.content), rapid.Just[byte](9), rapid.Byte()).Draw(t, "content")
		copy(blob, append(binary.NativeEndian.AppendUint16(nil, uint16(stated)), format, content))

		var want *uint64
		for _, k := range knownLayouts() {
			if format != 1 || content != k.content || size != k.size || stated != size {
				continue
			}
			v, unset := binary.NativeEndian.Uint64(blob[k.offset:]), uint64(math.MaxUint64)
			if content == 0 {
				v, unset = uint64(binary.NativeEndian.Uint32(blob[k.offset:])), math.MaxUint32
			}
			if v != unset {
				want = &v
			}
		}
		if got := parseTable(blob).energy; (got == nil) != (want == nil) || got != nil && *got != *want {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestAnAPUsTableGivesItsThrottleBits(t *testing.T) {
	for content, size := range map[byte]int{2: 128, 3: 152, 4: 168} {
		if got := parseTable(with(blank(2, content, size), 120, 5)); !got.apu || got.energy != nil || got.throttle == nil || *got.throttle != 5 {
			t.Errorf("v2.%d: got %+v", content, got)
		}
	}
}

func FuzzTable(f *testing.F) {
	f.Add(byte(1), byte(3), v13(5)[4:])
	f.Add(byte(1), byte(9), binary.NativeEndian.AppendUint64(binary.NativeEndian.AppendUint64(binary.NativeEndian.AppendUint32(nil, 1), 6<<20|7<<10|1), 5))
	f.Fuzz(func(t *testing.T, format, content byte, body []byte) {
		blob := blank(format, content, 4+len(body))
		copy(blob[4:], body)
		counts := parseTable(blob).energy
		if counts == nil {
			return
		}
		stored := binary.NativeEndian.AppendUint64(nil, *counts)
		if content == 0 {
			stored = binary.NativeEndian.AppendUint32(nil, uint32(*counts))
		}
		if format != 1 || *counts == math.MaxUint64 || !bytes.Contains(body, stored) || parseTable(blob[:len(blob)-1]).energy != nil {
			t.Errorf("got %d", *counts)
		}
	})
}
