package control

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A machine is a driver with two cards, which take limits from 200 to 700 W.
type machine struct {
	milliwatts map[string]uint32
	refuses    string // the card that may not be changed
	ignores    string // the card that accepts a limit, and keeps its own
	opened     int
	locked     map[string]uint32
}

func (m *machine) Limit(uuid string) (Limit, error) {
	now, here := m.milliwatts[uuid]
	if !here {
		return Limit{}, fmt.Errorf("the card was %w", sensor.ErrAbsent)
	}
	return Limit{Milliwatts: now, Least: 200_000, Most: 700_000}, nil
}

func (m *machine) SetLimit(uuid string, milliwatts uint32) error {
	if uuid == m.refuses {
		return errors.New("only root may")
	}
	if uuid != m.ignores {
		m.milliwatts[uuid] = milliwatts
	}
	return nil
}

func (m *machine) FastestClock(string) (uint32, error) { return 1980, nil }

func (m *machine) LockClock(uuid string, mhz uint32) error {
	if uuid == m.refuses {
		return errors.New("only root may")
	}
	m.locked[uuid] = mhz
	return nil
}

func (m *machine) ResetClock(uuid string) error {
	if uuid == m.refuses {
		return errors.New("only root may")
	}
	delete(m.locked, uuid)
	return nil
}

func (m *machine) wantLocked(t *testing.T, want map[string]uint32) {
	t.Helper()
	if !maps.Equal(m.locked, want) {
		t.Errorf("the locked clocks are %v; want %v", m.locked, want)
	}
}

func (m *machine) Close() {}

func (m *machine) want(t *testing.T, a, b uint32) {
	t.Helper()
	want := map[string]uint32{"GPU-a": a, "GPU-b": b}
	if !maps.Equal(m.milliwatts, want) {
		t.Errorf("the limits are %v; want %v", m.milliwatts, want)
	}
}

func setUp(t *testing.T) (*machine, Keeper, []sensor.Device) {
	m := &machine{milliwatts: map[string]uint32{"GPU-a": 700_000, "GPU-b": 500_000}, locked: map[string]uint32{}}
	keeper := Keeper{CacheDir: t.TempDir(), OpenDriver: func() (Driver, error) {
		m.opened++
		return m, nil
	}}
	return m, keeper, []sensor.Device{
		{ID: "GPU-a", Index: "0", Kind: sensor.GPU, Vendor: sensor.NVIDIA},
		{ID: "GPU-b", Index: "1", Kind: sensor.GPU, Vendor: sensor.NVIDIA},
	}
}

// crash leaves what a killed run would: the first card at 300 W, and its change on disk.
func crash(t *testing.T, m *machine, keeper Keeper) entry {
	t.Helper()
	e := entryOf(keeper.CacheDir, "GPU-a")
	testbench.Must(t, os.MkdirAll(folder(keeper.CacheDir), 0o700))
	testbench.Must(t, e.write(change{Format: firstFormat, Was: 700_000, Set: 300_000}))
	m.milliwatts["GPU-a"] = 300_000
	return e
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(err), text) {
		t.Errorf("got %v; want an error with %q", err, text)
	}
}

func TestEachCardGetsItsOwnLimitBack(t *testing.T) {
	m, keeper, cards := setUp(t)
	restore, err := keeper.Set(t.Context(), cards, Settings{PowerLimitW: 300})
	testbench.Must(t, err)
	m.want(t, 300_000, 300_000)
	testbench.Must(t, restore())
	m.want(t, 700_000, 500_000)

	m.opened = 0
	_, err = keeper.Recover()
	testbench.Must(t, err)
	if m.opened != 0 {
		t.Error("the driver was loaded, with nothing left to put back")
	}
}

func TestAFailureOnOneCardPutsTheOthersBack(t *testing.T) {
	for says, spoil := range map[string]func(*machine){
		"GPU 1 cannot be set: only root may":                    func(m *machine) { m.refuses = "GPU-b" },
		"GPU 1 was given a power limit of 300 W, and has 500 W": func(m *machine) { m.ignores = "GPU-b" },
	} {
		m, keeper, cards := setUp(t)
		spoil(m)
		_, err := keeper.Set(t.Context(), cards, Settings{PowerLimitW: 300})
		wantError(t, err, says)
		m.want(t, 700_000, 500_000)
	}
}

func TestCheckRefusesWhatCannotBeSet(t *testing.T) {
	m, keeper, cards := setUp(t)
	testbench.Must(t, keeper.Check(cards, Settings{PowerLimitW: 200}, Settings{PowerLimitW: 700, ClockMHz: 1980}))
	wantError(t, keeper.Check(cards, Settings{ClockMHz: 1981}), "up to 1980 MHz; leave out 1981")
	own, err := keeper.LimitOf(cards[0])
	testbench.Must(t, err)
	if own != 700 {
		t.Errorf("the first card's own limit is %g W; want 700", own)
	}
	err = keeper.Check(cards, Settings{PowerLimitW: 300}, Settings{PowerLimitW: 199})
	wantError(t, err, "from 200 to 700 W; leave out 199")
	err = keeper.Check(nil, Settings{PowerLimitW: 300})
	wantError(t, err, "no GPU")
	cards[1].Slices = []sensor.Slice{{}}
	err = keeper.Check(cards, Settings{PowerLimitW: 300})
	wantError(t, err, "split by MIG")
	cards[0].Vendor = sensor.AMD
	err = keeper.Check(cards, Settings{PowerLimitW: 300})
	wantError(t, err, "not an NVIDIA card")
	m.want(t, 700_000, 500_000)
}

func TestRecoverUndoesACrash(t *testing.T) {
	m, keeper, _ := setUp(t)
	crash(t, m, keeper)
	done, err := keeper.Recover()
	testbench.Must(t, err)
	m.want(t, 700_000, 500_000)
	if len(done) != 1 {
		t.Errorf("it says %q; want one line", done)
	}
}

func TestRecoverLeavesALimitThatSomeoneHasSetSince(t *testing.T) {
	m, keeper, _ := setUp(t)
	crash(t, m, keeper)
	m.milliwatts["GPU-a"] = 450_000
	_, err := keeper.Recover()
	testbench.Must(t, err)
	m.want(t, 450_000, 500_000)
}

func TestRecoverTriesAgainAfterARefusal(t *testing.T) {
	m, keeper, _ := setUp(t)
	crash(t, m, keeper)
	m.refuses = "GPU-a"
	_, err := keeper.Recover()
	wantError(t, err, "nvidia-smi -i GPU-a -pl 700")
	m.refuses = ""
	_, err = keeper.Recover()
	testbench.Must(t, err)
	m.want(t, 700_000, 500_000)
}

func TestRecoverKeepsTheChangeOfAnotherHostsCard(t *testing.T) {
	m, keeper, _ := setUp(t)
	e := crash(t, m, keeper)
	delete(m.milliwatts, "GPU-a")
	_, err := keeper.Recover()
	testbench.Must(t, err)
	_, err = os.Stat(e.path)
	testbench.Must(t, err)
}

func TestADamagedChangeIsNamedAndNothingIsSet(t *testing.T) {
	m, keeper, _ := setUp(t)
	e := crash(t, m, keeper)
	testbench.Must(t, os.WriteFile(e.path, []byte(`{"format":"wattmark.power-limit/9","was_mw":1}`), 0o600))
	_, err := keeper.Recover()
	wantError(t, err, e.path)
	m.want(t, 300_000, 500_000)
}

func TestARunAfterACrashRestoresTheLimitFromBeforeIt(t *testing.T) {
	m, keeper, cards := setUp(t)
	crash(t, m, keeper)
	restore, err := keeper.Set(t.Context(), cards, Settings{PowerLimitW: 400})
	testbench.Must(t, err)
	testbench.Must(t, restore())
	m.want(t, 700_000, 500_000)
}

func TestALiveRunsLimitIsLeftToIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, keeper, cards := setUp(t)
		restore, err := keeper.Set(t.Context(), cards, Settings{PowerLimitW: 300})
		testbench.Must(t, err)
		_, err = keeper.Recover()
		testbench.Must(t, err)
		_, err = keeper.Set(t.Context(), cards, Settings{PowerLimitW: 400})
		wantError(t, err, "another wattmark has changed")
		m.want(t, 300_000, 300_000)
		testbench.Must(t, restore())
	})
}

func TestALimitSurvivesBeingWrittenInWatts(t *testing.T) {
	for milliwatts := uint32(100_000); milliwatts <= 700_000; milliwatts += 100 {
		if got := inMilliwatts(inWatts(milliwatts)); got != milliwatts {
			t.Fatalf("%d mW became %d", milliwatts, got)
		}
	}
}

func TestAClockIsLockedAndResetWithALimit(t *testing.T) {
	m, keeper, cards := setUp(t)
	restore, err := keeper.Set(t.Context(), cards, Settings{PowerLimitW: 300, ClockMHz: 1200})
	testbench.Must(t, err)
	m.want(t, 300_000, 300_000)
	m.wantLocked(t, map[string]uint32{"GPU-a": 1200, "GPU-b": 1200})
	testbench.Must(t, restore())
	m.want(t, 700_000, 500_000)
	m.wantLocked(t, nil)
}

func TestALimitAloneLeavesSomeoneElsesClock(t *testing.T) {
	m, keeper, cards := setUp(t)
	m.locked["GPU-a"] = 900
	restore, err := keeper.Set(t.Context(), cards, Settings{PowerLimitW: 300})
	testbench.Must(t, err)
	testbench.Must(t, restore())
	m.wantLocked(t, map[string]uint32{"GPU-a": 900})
}

func TestARefusedClockLeavesNothingToUndo(t *testing.T) {
	m, keeper, cards := setUp(t)
	m.refuses = "GPU-b"
	_, err := keeper.Set(t.Context(), cards, Settings{ClockMHz: 1200})
	wantError(t, err, "GPU 1 cannot be locked: only root may")
	m.wantLocked(t, nil)
	_, err = keeper.Recover()
	testbench.Must(t, err)
}

func TestRecoverResetsAClockOnceItMay(t *testing.T) {
	m, keeper, _ := setUp(t)
	e := crash(t, m, keeper)
	testbench.Must(t, e.write(change{Format: format, Was: 700_000, Set: 300_000, ClockMHz: 1200}))
	m.locked["GPU-a"] = 1200
	m.refuses = "GPU-a"
	_, err := keeper.Recover()
	wantError(t, err, "nvidia-smi -i GPU-a -rgc")
	m.refuses = ""
	_, err = keeper.Recover()
	testbench.Must(t, err)
	m.want(t, 700_000, 500_000)
	m.wantLocked(t, nil)
}
