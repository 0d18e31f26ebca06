package result

import (
	"io"
	"os"
)

// Replace gives a file outside a result folder new content, as durably as those inside
// get theirs, and keeps its permissions. The caller must keep other writers away.
func Replace(path string, data []byte) error {
	old, statErr := os.Stat(path)
	err := writeFile(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
	if err == nil && statErr == nil {
		_ = os.Chmod(path, old.Mode().Perm()) // not every file system has them
	}
	return err
}
