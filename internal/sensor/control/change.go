package control

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/wattmark/wattmark/internal/fileio"
)

// The first format has no clock, and a wattmark that knows only it must not pass over one.
const firstFormat, format = "wattmark.power-limit/1", "wattmark.power-limit/2"

// A change is one that has yet to be undone. What it leaves alone is 0.
type change struct {
	Format   string `json:"format"`
	Was      uint32 `json:"was_mw"`
	Set      uint32 `json:"set_mw"`
	ClockMHz uint32 `json:"clock_mhz"`
}

// An entry is where one card's change is kept. Its lock says that the process which wrote it is alive.
type entry struct {
	uuid, path string
	lock       *flock.Flock
}

const suffix = ".json"

func folder(cacheDir string) string { return filepath.Join(cacheDir, "power-limits") }

func entryOf(cacheDir, uuid string) entry {
	base := filepath.Join(folder(cacheDir), filepath.Base(uuid))
	return entry{uuid, base + suffix, flock.New(base + ".lock")}
}

func (e entry) write(r change) error {
	data, _ := json.Marshal(r) // it holds only text and numbers
	return fileio.Replace(e.path, fileio.Bytes(data))
}

// restore undoes the change, if there is one, and removes it. own says that this process made it.
func (e entry) restore(driver Driver, own bool) (said []string, err error) {
	var c change
	data, err := os.ReadFile(e.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &c)
	}
	known := c.Format == format || c.Format == firstFormat
	if err != nil || !known || c.Was == 0 && c.ClockMHz == 0 {
		return nil, fmt.Errorf("%s is not a %s that can be read; check the card's power limit and clock with nvidia-smi, and delete the file", e.path, format)
	}
	limitSaid, limitErr := e.restoreLimit(driver, c, own)
	clockSaid, clockErr := e.resetClock(driver, c)
	said = slices.Concat(limitSaid, clockSaid)
	if err := errors.Join(limitErr, clockErr); err != nil {
		return said, err
	}
	return said, os.Remove(e.path)
}

// restoreLimit leaves another process's limit if that has changed again: a reboot or a person has
// had the last word.
func (e entry) restoreLimit(driver Driver, c change, own bool) (said []string, err error) {
	if c.Was == 0 {
		return nil, nil
	}
	now, err := driver.Limit(e.uuid)
	asItWas := err == nil && now.Milliwatts == c.Was
	asWeLeftIt := err == nil && now.Milliwatts == c.Set
	if !asItWas && (own || asWeLeftIt) {
		err = driver.SetLimit(e.uuid, c.Was)
		said = []string{fmt.Sprintf("Put the power limit of %s back to %g W, which a killed run had left at %g W", e.uuid, inWatts(c.Was), inWatts(c.Set))}
	}
	if err != nil {
		return nil, fmt.Errorf("the power limit of %s may still be %g W (%w); wattmark tries again when it next starts, or run as root: nvidia-smi -i %[1]s -pl %[4]g", e.uuid, inWatts(c.Set), err, inWatts(c.Was))
	}
	return said, nil
}

func (e entry) resetClock(driver Driver, c change) (said []string, err error) {
	if c.ClockMHz == 0 {
		return nil, nil
	}
	if err := driver.ResetClock(e.uuid); err != nil {
		return nil, fmt.Errorf("the clock of %s may still be locked at %d MHz (%w); wattmark tries again when it next starts, or run as root: nvidia-smi -i %[1]s -rgc", e.uuid, c.ClockMHz, err)
	}
	return []string{fmt.Sprintf("Reset the clock of %s, which a killed run had left locked at %d MHz", e.uuid, c.ClockMHz)}, nil
}
