package testbench

import (
	"os"
	"path/filepath"
	"testing"
)

// EmptyPrometheus starts the real one, which scrapes nothing, and returns its URL. It takes remote
// writes of any time, as long as none is over half a day before the latest.
func EmptyPrometheus(t testing.TB, flags ...string) string {
	t.Helper()
	program := SlowProgram(t, "prometheus")
	address := freeAddress(t)
	dir := t.TempDir()
	config := filepath.Join(dir, "prometheus.yml")
	Must(t, os.WriteFile(config, nil, 0o600))
	serve(t, "http://"+address+"/-/ready", nil, program, append(flags,
		"--config.file", config, "--storage.tsdb.path", filepath.Join(dir, "data"), "--web.listen-address", address,
		"--web.enable-remote-write-receiver", "--storage.tsdb.retention.time=1y", "--storage.tsdb.min-block-duration=1d")...)
	return "http://" + address
}
