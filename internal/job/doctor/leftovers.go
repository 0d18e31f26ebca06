package doctor

import (
	"bufio"
	"os"
	"path/filepath"
	"strings"

	"github.com/wattmark/wattmark/internal/fileio"
	"github.com/wattmark/wattmark/internal/job/launch"
)

// checkLeftovers points out LLenergyMeasure's files and variables that are not read. It shows no value.
func (r *Report) checkLeftovers(host launch.Host) {
	for _, unread := range []struct{ name, fix string }{
		{"LLEM_DOCKER_HF_CACHE", "give that folder in HF_HOME"},
		{"LLEM_DOCKER_SHM_SIZE", "a container gets 8 GB; if that is too little, run the engine as a process"},
		{"LLEM_TRT_BUILD_CACHE_ENABLED", "compiled engines are kept unless tensorrt.engine_params.enable_build_cache is false"},
		{"LLEM_TRT_BUILD_CACHE_PATH", "compiled engines are kept under WATTMARK_CACHE"},
	} {
		if host.Getenv(unread.name) != "" {
			r.problem("llem", Warn, "wattmark does not read "+unread.name, unread.fix)
		}
	}
	if file, err := os.Open(".env"); err == nil {
		defer file.Close()
		var names []string
		for lines := bufio.NewScanner(fileio.Decode(file)); lines.Scan(); {
			name, _, found := strings.Cut(strings.TrimPrefix(strings.TrimSpace(lines.Text()), "export "), "=")
			name = strings.TrimSpace(name)
			if found && (strings.HasPrefix(name, "LLEM_") || strings.HasPrefix(name, "HF_")) && host.Getenv(name) == "" {
				names = append(names, name)
			}
		}
		if len(names) > 0 {
			r.problem("llem", Warn, ".env sets "+strings.Join(names, ", ")+", but wattmark does not read that file", "export them, as with set -a; . ./.env")
		}
	}
	if dir, err := os.UserConfigDir(); err == nil {
		path := filepath.Join(dir, "llenergymeasure", "config.yaml")
		if _, err := os.Stat(path); err == nil {
			r.problem("llem", Warn, "wattmark does not read "+path, "put its runners, images and output folder in the experiment file, and give its PUE and carbon intensity as flags")
		}
	}
}
