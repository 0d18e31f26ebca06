package rerun

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/spec"
)

// This file is what must be settled before a folder's settings are run: whether they can be
// trusted, whether they are whole, and where their files are.

// NeedsTrust lists, as KEY: VALUE, the folder's settings that could run a command or reach an
// address, unless the user's flags replace them. remoteCode says that a model's own code may run.
func (f *Folder) NeedsTrust(remoteCode bool) []string {
	var settings []string
	for path, value := range f.File.Values() {
		_, flagged := f.File.Flags[path]
		_, isMerged := value.(map[string]any)
		if !flagged || isMerged {
			settings = append(settings, spec.NeedsTrust(path, value, remoteCode)...)
		}
	}
	if f.Profile && f.usesDefaultAddress() {
		settings = append(settings, "endpoint.url: the default of its endpoint.type, on localhost")
	}
	slices.Sort(settings)
	return slices.Compact(settings)
}

func (f *Folder) usesDefaultAddress() bool {
	cells, err := f.File.Cells()
	if err != nil { // nothing will be run
		return false
	}
	for settings := range cells {
		several, _ := settings["endpoint.urls"].Value.([]any)
		if settings["endpoint.url"].Value == nil && len(several) == 0 {
			return true
		}
	}
	return false
}

// Lost lists the settings that were masked when they were stored, and that no flag has put back.
func (f *Folder) Lost() ([]string, error) {
	cells, err := f.File.Cells()
	if err != nil {
		return nil, err
	}
	lost := map[string]bool{}
	for settings := range cells {
		for _, path := range settings.Lost() {
			lost[path] = true
		}
	}
	return slices.Sorted(maps.Keys(lost)), nil
}

// InputsDir is where a pack has the prompts, if it has them.
const InputsDir = "inputs"

// Inputs is the local files that the folder's settings name, and where they were.
func (f *Folder) Inputs() spec.Inputs { return f.inputs }

// A Moved file is one that was found elsewhere than it had been.
type Moved struct{ Name, Place string }

// FindInputs has the settings use each of their files where it now is, and lists those that it
// finds nowhere. lookIn is the user's own folders, which go first.
func (f *Folder) FindInputs(lookIn []string) (moved []Moved, missing []string, err error) {
	places := map[string]any{}
	takenBy := map[string]string{}
	for _, name := range f.namedInputs() {
		place := f.Find(name, lookIn)
		other, taken := takenBy[place]
		switch {
		case place == "":
			missing = append(missing, name)
			continue
		case taken && f.inputs[other] != f.inputs[name]:
			return nil, nil, fmt.Errorf("%s and %s were two files, and %s could be either; keep each in a folder named as its own was", other, name, place)
		case place != f.inputs[name]:
			moved = append(moved, Moved{name, place})
		}
		takenBy[place] = name
		places[name] = place
	}
	if len(places) > 0 {
		f.File.Settings[spec.RelocateKey] = spec.Setting{Value: places}
	}
	return moved, missing, nil
}

// namedInputs leaves out those that only a setting names which a flag replaces.
func (f *Folder) namedInputs() []string {
	var replaced, kept strings.Builder
	for path, value := range f.File.Values() {
		_, flagged := f.File.Flags[path]
		if flagged {
			fmt.Fprintln(&replaced, value)
		} else {
			fmt.Fprintln(&kept, value)
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.inputs)), func(name string) bool {
		return strings.Contains(replaced.String(), name) && !strings.Contains(kept.String(), name)
	})
}

// Find is the absolute path of an input here, or "". A project that was copied has its own files
// beside it, so those go before the ones that may still be at the old place.
func (f *Folder) Find(name string, lookIn []string) string {
	near := []string{".", filepath.Join(f.Dir, ".."), filepath.Join(f.Dir, "..", "..")}
	candidates := endingsIn(append(slices.Clone(lookIn), filepath.Join(f.Dir, InputsDir)), f.inputs[name])
	if !filepath.IsAbs(name) {
		for _, dir := range near {
			candidates = append(candidates, filepath.Join(dir, name))
		}
	}
	candidates = append(candidates, f.inputs[name])
	for _, path := range append(candidates, endingsIn(near, f.inputs[name])...) {
		_, err := os.Stat(path)
		if err == nil {
			absolute, _ := filepath.Abs(path) // it was just found from the working folder
			return absolute
		}
	}
	return ""
}

// endingsIn gives each ending of a path within each folder, the longest first.
func endingsIn(dirs []string, path string) (paths []string) {
	parts := strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '\\' })
	for _, dir := range dirs {
		for i := range parts {
			paths = append(paths, filepath.Join(dir, filepath.Join(parts[i:]...)))
		}
	}
	return paths
}
