package study

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

var errHeld = errors.New("another wattmark is running the study")

// hold keeps other processes from running the study in dir.
func hold(dir string) (release func(), err error) {
	// A reader takes the lock too, but only for a moment.
	lock := flock.New(filepath.Join(dir, "lock"), flock.SetPermissions(0o666))
	free := false
	for tries := 0; !free && err == nil && tries < 10; tries++ {
		free, err = lock.TryLock()
		if !free {
			time.Sleep(20 * time.Millisecond)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the study in %s cannot be locked (%w); check that its folder can be written, and that the disk is not full", dir, err)
	}
	if !free {
		return nil, fmt.Errorf("%w in %s; wait for it, or see wattmark study status %[2]s", errHeld, dir)
	}
	return func() { _ = lock.Close() }, nil // it goes with the process at the latest
}

func isHeld(dir string) bool {
	lock := flock.New(filepath.Join(dir, "lock"), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}
