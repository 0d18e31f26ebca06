// Package gpulock keeps two runs on one host from measuring the same card.
package gpulock

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Hold keeps other runs, of any user, off the GPUs among the devices, until release is
// called or this process ends. what says to them what this run is.
func Hold(devices []sensor.Device, dir, what string) (release func(), err error) {
	var locks []*flock.Flock
	release = func() {
		for _, l := range locks {
			_ = l.Close() // it goes with the process at the latest
		}
	}
	if os.Mkdir(dir, 0o777) == nil {
		_ = os.Chmod(dir, 0o777|os.ModeSticky) // if it fails, so does the next user, who is told
	}
	name := "an unknown user"
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	holder := fmt.Sprintf("%s (PID %d) since %s, for %s", name, os.Getpid(), time.Now().Format(time.DateTime), what)
	for _, d := range devices {
		if d.Kind != sensor.GPU {
			continue
		}
		path := filepath.Join(dir, strings.NewReplacer("/", "_", `\`, "_", ":", "_").Replace(strings.ToLower(d.ID))+".lock")
		lock, err := hold(path, holder)
		if errors.Is(err, errHeld) {
			other, _ := os.ReadFile(path)
			err = notice.Errorf("%s is being measured by %.200s", d.Label(), cmp.Or(string(other), "another run")).
				Fix("wait for that run").Fix("choose another card with %s", setting.GPUs)
		} else if err != nil {
			err = notice.Errorf("%s cannot be locked (%w)", d.Label(), err).
				Fix("set WATTMARK_LOCK_DIR to a folder that all who measure can write").Fix("give %s", runsetting.NoLock)
		}
		if err != nil {
			release()
			return nil, err
		}
		locks = append(locks, lock)
	}
	return release, nil
}

var errHeld = errors.New("held")

func hold(path, holder string) (*flock.Flock, error) {
	created, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil {
		_ = created.Chmod(0o666) // if it fails, so does the next user, who is told
		created.Close()
	} else if !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	// Anyone can write in this folder, so a link there must not lead us to overwrite a file.
	listed, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	opened, err := file.Stat()
	if err != nil || !os.SameFile(listed, opened) {
		return nil, fmt.Errorf("%s is not a plain file", path)
	}
	lock := flock.New(path, flock.SetFlag(os.O_RDWR))
	free, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !free {
		return nil, errHeld
	}
	if file.Truncate(0) == nil {
		_, _ = file.WriteString(holder) // the lock holds without it
	}
	return lock, nil
}
