package bill

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/wattmark/wattmark/internal/meter/store"
)

// findResults lists the result folders under some roots, each once. It follows links.
func findResults(ctx context.Context, roots []string) ([]string, error) {
	f := finder{seen: map[string]bool{}}
	for _, root := range roots {
		info, err := os.Stat(root)
		if errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
			return nil, fmt.Errorf("%s is not a folder; give the one that wattmark proxy or wattmark watch writes to", root)
		}
		if err := f.search(ctx, root); err != nil {
			return nil, fmt.Errorf("the search for periods failed (%w); mend that, or give only the folders beside it", err)
		}
	}
	return f.found, nil
}

type finder struct {
	seen  map[string]bool
	found []string
}

func (f *finder) search(ctx context.Context, dir string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	target, err := filepath.EvalSymlinks(absolute)
	if err != nil || f.seen[target] {
		return err
	}
	f.seen[target] = true
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if store.IsRun(dir) || store.HasTables(dir) {
		f.found = append(f.found, dir)
	}
	for _, entry := range entries {
		inner := filepath.Join(dir, entry.Name())
		// The second is at the top of a volume, and only root can read it.
		if inner == store.JournalDir(dir) || entry.Name() == "lost+found" || !leadsToFolder(entry, inner) {
			continue
		}
		err := f.search(ctx, inner)
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // a meter removes its old periods
			return err
		}
	}
	return nil
}

func leadsToFolder(entry fs.DirEntry, path string) bool {
	if entry.Type()&fs.ModeSymlink == 0 {
		return entry.IsDir()
	}
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
