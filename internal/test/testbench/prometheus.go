package testbench

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// Prometheus starts the real one, scraping that route of a server several times a second, and
// returns its URL.
func Prometheus(t testing.TB, server, route string) string {
	t.Helper()
	program := SlowProgram(t, "prometheus")
	address := freeAddress(t)
	dir := t.TempDir()
	config := filepath.Join(dir, "prometheus.yml")
	Must(t, os.WriteFile(config, fmt.Appendf(nil,
		"scrape_configs: [{job_name: test, scrape_interval: 500ms, metrics_path: %q, static_configs: [{targets: [%q]}]}]\n", route, server), 0o600))
	serve(t, "http://"+address+"/-/ready", nil, program, "--config.file", config, "--storage.tsdb.path", filepath.Join(dir, "data"), "--web.listen-address", address)
	return "http://" + address
}
