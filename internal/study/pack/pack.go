// Package pack puts a result or a study in one ZIP file, to be shared. It changes nothing in the folder.
package pack

import (
	"archive/zip"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/fileio"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/study/rerun"
)

// Format names this version of what pack --json prints.
const Format = "wattmark.pack/1"

// clusterTask matches what a cluster's node is told of its run.
var clusterTask = regexp.MustCompile(`^cluster/array-\d+/\d+\.json$`)

// holdsPrompts is true of the files that go in only on request, and then as they are, so that their
// digests and scores still hold.
func holdsPrompts(name string) bool {
	return path.Base(name) == store.RepliesFile || strings.HasPrefix(name, rerun.InputsDir+"/")
}

// Options says what a pack holds.
type Options struct {
	// Anonymous replaces the names of hosts and users, and the folders of paths.
	Anonymous bool
	// Known is names to replace besides those that the files show.
	Known Names
	// Prompts adds the kept replies, and Extra, which has local files by their paths in the pack.
	Prompts bool
	Extra   map[string]string
}

// Summary is what was packed.
type Summary struct {
	Format string `json:"format"`
	File   string `json:"file"`
	// Folder is the one that it unpacks to.
	Folder    string `json:"folder"`
	Files     int    `json:"files"`
	Anonymous bool   `json:"anonymous"`
	// LeftOut has each file that it lacks, by its path in the folder, with the reason.
	LeftOut map[string]string `json:"left_out"`
}

// Write packs dir into a new file, which for "" is named after it.
func Write(file, dir string, o Options) (*Summary, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	dir, err = filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	p := &packer{dir: dir, Options: o, verbatim: map[string]string{}, summary: Summary{Format: Format, Folder: filepath.Base(dir), Anonymous: o.Anonymous, LeftOut: map[string]string{}}}
	if err := fs.WalkDir(os.DirFS(dir), ".", p.consider); err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", dir, err)
	}
	if o.Anonymous {
		if err := p.learnNames(); err != nil {
			return nil, err
		}
	}
	p.summary.File = cmp.Or(file, p.summary.Folder+".zip")
	if _, err := os.Lstat(p.summary.File); err == nil {
		return nil, fmt.Errorf("%s exists, and is left as it is; give another name with -o", p.summary.File)
	}
	if err := fileio.ReplaceShared(p.summary.File, p.write); err != nil {
		return nil, fmt.Errorf("%s cannot be written: %w", p.summary.File, err)
	}
	return &p.summary, nil
}

type packer struct {
	Options
	dir   string
	files []string
	// verbatim has the files of prompts, by their paths in the pack.
	verbatim map[string]string
	names    *renamer // nil unless it is anonymous
	summary  Summary
}

// consider lists a file, or says why it is left out.
func (p *packer) consider(name string, entry fs.DirEntry, err error) error {
	base := path.Base(name)
	switch {
	case err != nil, entry.IsDir(), base == "lock", strings.HasSuffix(base, fileio.PartialSuffix):
	case !entry.Type().IsRegular():
		p.summary.LeftOut[name] = "it is a link or a device"
	case clusterTask.MatchString(name):
		p.summary.LeftOut[name] = "it is a cluster's task, in which no text is masked"
	case holdsPrompts(name) && !p.Prompts:
		p.summary.LeftOut[name] = "it holds prompts, which were not asked for"
	case holdsPrompts(name):
		p.verbatim[name] = filepath.Join(p.dir, name)
	case p.Anonymous && base == store.ReportFile:
		p.summary.LeftOut[name] = "wattmark report writes it anew"
	case p.Anonymous && rewriterOf(name) == nil:
		p.summary.LeftOut[name] = "it is of a kind in which names cannot be replaced"
	default:
		p.files = append(p.files, name)
	}
	return err
}

// learnNames goes through every file first, as a name that one shows may stand bare in another.
func (p *packer) learnNames() error {
	found := newFinder(p.Known)
	found.edit("", p.dir)
	for _, name := range p.files {
		if err := p.rewrite(io.Discard, name, found.edit); err != nil {
			return err
		}
	}
	p.names = found.renamer()
	p.summary.Folder = p.names.withinName(p.summary.Folder)
	return nil
}

func (p *packer) rewrite(to io.Writer, name string, edit editor) error {
	file, err := os.Open(filepath.Join(p.dir, name))
	if err != nil {
		return err
	}
	defer file.Close()
	if err := rewriterOf(name)(to, file, edit); err != nil {
		return fmt.Errorf("%s cannot be made anonymous (%w); restore it from a copy of the folder, or remove it", file.Name(), err)
	}
	return nil
}

func (p *packer) write(out io.Writer) error {
	archive := zip.NewWriter(out)
	maps.Copy(p.verbatim, p.Extra)
	for _, name := range slices.Concat(p.files, slices.Sorted(maps.Keys(p.verbatim))) {
		entry, err := archive.Create(path.Join(p.summary.Folder, name))
		if err != nil {
			return err
		}
		if err := p.add(entry, name); err != nil {
			return err
		}
		p.summary.Files++
	}
	return archive.Close()
}

func (p *packer) add(entry io.Writer, name string) error {
	if p.names != nil && p.verbatim[name] == "" {
		return p.rewrite(entry, name, p.names.edit)
	}
	file, err := os.Open(cmp.Or(p.verbatim[name], filepath.Join(p.dir, name)))
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(entry, file)
	return err
}
