package launch

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/wattmark/wattmark/internal/bench/hf/model"
)

// This file chooses what a container sees of the host's files. Each is at the host's own path.

func (p *Plan) mount(l *invocation) {
	job := &l.job
	if !p.Engine.OwnStore {
		job.Env["HF_HOME"] = p.Hub.Home
		job.Env["HF_HUB_CACHE"] = p.Hub.Cache
		job.Writable = append(job.Writable, p.cacheFolders()...)
		l.made = []string{p.Hub.Cache}
	}
	if len(l.files) > 0 {
		job.ReadOnly = append(job.ReadOnly, l.spec.WorkDir)
	}
	if filepath.IsAbs(p.Model) && !p.Engine.OwnStore && !within(p.Hub.Cache, p.Model) {
		job.ReadOnly = append(job.ReadOnly, modelFiles(p.Model)...)
	}
}

// cacheFolders is the hub's cache, wherever links have moved it, or a model in it, to another disk.
func (p *Plan) cacheFolders() []string {
	folders := []string{p.Hub.Home}
	if within(p.Hub.Home, p.Hub.Cache) {
		folders = append(folders, linkTargets(p.Hub.Cache)...)
	} else {
		folders = append(folders, p.Hub.Cache)
	}
	return append(folders, linkTargets(entries(p.Hub.Cache)...)...)
}

// modelFiles leaves out a missing shard, in whose place Docker would make a folder.
func modelFiles(path string) (paths []string) {
	for _, shard := range model.Shards(path) {
		_, err := os.Stat(shard)
		if err == nil || shard == path {
			paths = append(paths, shard)
		}
	}
	return append(paths, linkTargets(entries(path)...)...)
}

// linkTargets gives where those of the paths that are links lead. A link inside a mounted
// folder dangles unless that is mounted too.
func linkTargets(paths ...string) (targets []string) {
	for _, path := range paths {
		info, err := os.Lstat(path)
		if err != nil || info.Mode()&os.ModeSymlink == 0 {
			continue
		}
		target, err := filepath.EvalSymlinks(path)
		if err == nil && !slices.Contains(targets, target) {
			targets = append(targets, target)
		}
	}
	return targets
}

// entries is the paths in a folder, and none for anything else.
func entries(folder string) (paths []string) {
	found, _ := os.ReadDir(folder)
	for _, entry := range found {
		paths = append(paths, filepath.Join(folder, entry.Name()))
	}
	return paths
}

func within(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}
