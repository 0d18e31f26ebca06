package workload

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// File sends given prompts in order, starting over at their end.
type File struct {
	// Digest identifies what ReadFile read, as a Dataset's origin does.
	Digest string

	prompts []string
	images  []string // nil, or one for each prompt, which may be ""
	lengths []int    // nil, or that of each prompt's reply, which is 0 to leave it to output
	used    int      // the measured requests keep to this many
	output  Length
	seed    int64

	questions []Question // nil, or one for each measured prompt at least
}

// ReadFile loads and checks the whole file, or a folder's JSONL files, so that a bad line
// is found before the run. Only the first limit prompts are measured, or all if limit is 0.
func ReadFile(path string, limit int, output Length, seed int64) (*File, error) {
	var rows []promptRow
	var images []string
	bytes := 0
	for _, file := range filesAt(path) {
		more, err := readRows(file)
		if err != nil {
			return nil, err
		}
		for _, r := range more {
			bytes += len(r.prompt) + len(r.image)
			images = append(images, locateImage(r.image, file))
		}
		rows = append(rows, more...)
		if bytes > maxUnpackedBytes || len(rows) > maxPrompts {
			return nil, fmt.Errorf("%s is over the limit of %d MiB or %d prompts in all; give some of its files", path, maxUnpackedBytes>>20, maxPrompts)
		}
	}
	f := NewFile(promptsOf(rows), limit, output, seed)
	f.Digest = digestOf(rows, true)
	f.questions = questionsOf(rows)
	if slices.ContainsFunc(rows, func(r promptRow) bool { return r.image != "" }) {
		f.images = images
	}
	if slices.ContainsFunc(rows, func(r promptRow) bool { return r.output > 0 }) {
		for _, r := range rows {
			f.lengths = append(f.lengths, r.output)
		}
	}
	return f, nil
}

// filesAt gives a folder's JSONL files, or else the path itself.
func filesAt(path string) []string {
	names, _ := fs.Glob(os.DirFS(path), "*.jsonl")
	if len(names) == 0 {
		return []string{path}
	}
	for i, name := range names {
		names[i] = filepath.Join(path, name)
	}
	return names
}

func isURL(image string) bool {
	return strings.Contains(image, "://") || strings.HasPrefix(image, "data:")
}

// locateImage looks for a relative path in the working folder, and then beside the file that names it.
func locateImage(image, file string) string {
	if image == "" || isURL(image) || filepath.IsAbs(image) {
		return image
	}
	if _, err := os.Stat(image); err == nil {
		return image
	}
	return filepath.Join(filepath.Dir(file), image)
}

// HasLengths reports whether any line gives the length of its reply.
func (f *File) HasLengths() bool { return f.lengths != nil }

// HasEveryLength reports whether all lines do.
func (f *File) HasEveryLength() bool { return f.HasLengths() && !slices.Contains(f.lengths, 0) }

// SetLengths gives each prompt the length of its reply, or with nil sets aside those of the lines.
func (f *File) SetLengths(lengths []int) { f.lengths = lengths }

// HasImages reports whether any line names one.
func (f *File) HasImages() bool { return f.images != nil }

// LoadImages has load turn the images' paths into URLs.
func (f *File) LoadImages(load func(path string) (url string, err error)) (err error) {
	loaded := map[string]string{}
	bytes := 0
	for i, image := range f.images {
		if image == "" || isURL(image) {
			continue
		}
		if loaded[image] == "" {
			loaded[image], err = load(image)
			if err != nil {
				return err
			}
			bytes += len(loaded[image])
			if bytes > maxMediaBytes {
				return fmt.Errorf("the images come to over the limit of %d MiB; use fewer", maxMediaBytes>>20)
			}
		}
		f.images[i] = loaded[image]
	}
	return nil
}

// NewFile is ReadFile for prompts at hand, of which there must be at least one.
func NewFile(prompts []string, limit int, output Length, seed int64) *File {
	f := &File{prompts: prompts, used: len(prompts), output: output, seed: seed}
	if limit > 0 {
		f.used = min(limit, f.used)
	}
	return f
}

// Len is the number of prompts before they repeat.
func (f *File) Len() int { return f.used }

// Item implements Source. Unmeasured requests take prompts from the file's end.
func (f *File) Item(n int) Item {
	i := n % f.used
	if n < 0 {
		// They keep to the spare ones, if there are any, or the measured would be in the server's cache.
		i = len(f.prompts) - 1 - (-n-1)%cmp.Or(len(f.prompts)-f.used, f.used)
	}
	item := Item{Prompt: f.prompts[i], OutputTokens: f.output.draw(randomFor(f.seed, n))}
	if f.lengths != nil && f.lengths[i] > 0 {
		item.OutputTokens = f.lengths[i]
	}
	if i < len(f.questions) {
		item.Question = &f.questions[i]
	}
	if f.images != nil && f.images[i] != "" {
		item.Images = f.images[i : i+1 : i+1]
	}
	return item
}
