package powerlimit

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/wattmark/wattmark/internal/fileio"
)

const format = "wattmark.power-limit/1"

// A change is one that has yet to be undone.
type change struct {
	Format string `json:"format"`
	Was    uint32 `json:"was_mw"`
	Set    uint32 `json:"set_mw"`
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

// restore undoes the change, if there is one, and removes it. Unless it is this process's own,
// a limit that has changed again is left: a reboot or a person has had the last word.
func (e entry) restore(driver Driver, own bool) (said string, err error) {
	var r change
	data, err := os.ReadFile(e.path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil || json.Unmarshal(data, &r) != nil || r.Format != format || r.Was == 0 {
		return "", fmt.Errorf("%s is not a %s that can be read; check the card's power limit with nvidia-smi, and delete the file", e.path, format)
	}
	now, err := driver.Limit(e.uuid)
	asItWas := err == nil && now.Milliwatts == r.Was
	asWeLeftIt := err == nil && now.Milliwatts == r.Set
	if !asItWas && (own || asWeLeftIt) {
		err = driver.Set(e.uuid, r.Was)
		said = fmt.Sprintf("Put the power limit of %s back to %g W, which a killed run had left at %g W", e.uuid, inWatts(r.Was), inWatts(r.Set))
	}
	if err != nil {
		return "", fmt.Errorf("the power limit of %s may still be %g W (%w); wattmark tries again when it next starts, or run as root: nvidia-smi -i %[1]s -pl %[4]g", e.uuid, inWatts(r.Set), err, inWatts(r.Was))
	}
	return said, os.Remove(e.path)
}
