package cluster

import (
	"os"
	"path/filepath"
)

// Install copies the program at self into dir, where a pod's next container finds it.
func Install(self, dir string) error {
	program, err := os.Open(self)
	if err != nil {
		return err
	}
	defer program.Close()
	path := filepath.Join(dir, installedName)
	if err := writeSynced(path, program, 0o755); err != nil {
		return err
	}
	return os.Chmod(path, 0o755) // whatever the umask, as that container may be another user's
}
