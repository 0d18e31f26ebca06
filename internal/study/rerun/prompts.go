package rerun

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/spec"
)

// PromptFiles has the local files of the folder's prompts, by where a pack must put them for Find.
func (f *Folder) PromptFiles() (map[string]string, error) {
	files := map[string]string{}
	for key, value := range f.File.Values() {
		name := strings.TrimPrefix(spec.Text(value), "payload:")
		_, isLocal := f.inputs[name]
		if !isLocal || !strings.HasPrefix(key, "task.dataset.") {
			continue
		}
		place := f.Find(name, nil)
		if place == "" {
			return nil, fmt.Errorf("the prompts of %s, %s, are no longer there; put them in the working folder", f.Dir, name)
		}
		if err := addFiles(files, place); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// addFiles adds a file, or those in a folder.
func addFiles(files map[string]string, place string) error {
	return fs.WalkDir(os.DirFS(filepath.Dir(place)), filepath.Base(place), func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		source := filepath.Join(filepath.Dir(place), name)
		packed := path.Join(InputsDir, name)
		if files[packed] != "" && files[packed] != source {
			return fmt.Errorf("%s and %s have one name, so a pack cannot hold both; pack it without prompts, and share them apart", files[packed], source)
		}
		files[packed] = source
		return nil
	})
}
