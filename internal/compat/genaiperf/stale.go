package genaiperf

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// staleSuffix goes at the very end, so that no pattern such as *.json finds the file.
const staleSuffix = ".stale"

// SetAside renames earlier exports before a run, so that however it ends, no script takes
// them for its own. They are removed once it has replaced them.
func SetAside(paths ...string) error {
	for _, path := range paths {
		info, err := os.Lstat(path)
		if err != nil || info.IsDir() {
			continue
		}
		// Another run with the same settings may have been first.
		err = os.Rename(path, path+staleSuffix)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("an earlier export cannot be set aside (%w); remove it, or choose another --artifact-dir", err)
		}
	}
	return nil
}
