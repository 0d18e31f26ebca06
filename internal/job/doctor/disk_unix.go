//go:build unix

package doctor

import "golang.org/x/sys/unix"

func freeGB(dir string) (gb float64, known bool) {
	var disk unix.Statfs_t
	err := unix.Statfs(dir, &disk)
	return float64(disk.Bavail) * float64(disk.Bsize) / 1e9, err == nil
}
