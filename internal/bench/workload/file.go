package workload

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// File sends given prompts in order, starting over at their end.
type File struct {
	// Digest identifies what ReadFile read, as a Dataset's origin does.
	Digest string
	// Answers is the DigestOfAnswers of what it read.
	Answers string
	Needs   Needs

	prompts []string
	images  [][]string // nil, or those of each prompt
	more    []request  // nil, or one for each prompt
	systems systemCensus
	random  bool
	lengths []int // nil, or that of each prompt's reply, which is 0 to leave it to output
	used    int   // the measured requests keep to this many
	output  Length
	seed    int64

	questions []Question // nil, or one for each measured prompt at least
}

// ReadFile is that of the zero Layout.
func ReadFile(path string, limit int, output Length, seed int64) (*File, error) {
	return Layout{}.ReadFile(path, limit, output, seed)
}

// ReadFile loads and checks the whole file, or a folder's JSONL files, so that a bad line
// is found before the run. Only the first limit prompts are measured, or all if limit is 0.
func (l Layout) ReadFile(path string, limit int, output Length, seed int64) (*File, error) {
	pools, err := l.readPools(path)
	if err != nil {
		return nil, err
	}
	digest := digestOf(slices.Concat(pools...), true)
	for i, file := range filesAt(path) {
		for j, r := range pools[i] {
			pools[i][j].images = r.locateImages(file)
		}
	}
	rows := slices.Concat(pools...)
	var needs Needs
	for _, r := range rows {
		needs.add(r.more)
	}
	if l.Format == RandomPool && len(pools) > 1 {
		rows, err = mergePools(pools, seed)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		needs.Lists = true
	}
	questions := questionsOf(rows)
	if l.Sampling == Shuffled {
		shuffle(rows, seed)
		shuffle(questions, seed)
	}
	f := NewFile(promptsOf(rows), limit, output, seed)
	f.Digest = digest
	f.Answers = DigestOfAnswers(questions)
	f.Needs = needs
	f.questions = questions
	f.random = l.Sampling == Random
	f.takeRows(rows)
	return f, nil
}

// readPools gives the rows of each of the files at a path.
func (l Layout) readPools(path string) (pools [][]promptRow, err error) {
	bytes, count := 0, 0
	for _, file := range filesAt(path) {
		rows, err := readRows(file)
		if err != nil {
			return nil, err
		}
		for i := 0; i < len(rows) && l.Format != ""; i++ {
			if err := rows[i].sendExtra(); err != nil {
				return nil, fmt.Errorf("%s, prompt %d: %w", file, i+1, err)
			}
		}
		for _, r := range rows {
			bytes += len(r.prompt) + len(r.image)
			for _, message := range r.more.messages {
				bytes += len(message)
			}
		}
		count += len(rows)
		if bytes > maxUnpackedBytes || count > maxPrompts {
			return nil, fmt.Errorf("%s is over the limit of %d MiB or %d prompts in all; give some of its files", path, maxUnpackedBytes>>20, maxPrompts)
		}
		pools = append(pools, rows)
	}
	return pools, nil
}

// takeRows keeps what any of the rows has beside its prompt. Their images have been located.
func (f *File) takeRows(rows []promptRow) {
	hasImages := slices.ContainsFunc(rows, func(r promptRow) bool { return r.images != nil })
	hasLengths := slices.ContainsFunc(rows, func(r promptRow) bool { return r.output > 0 })
	hasMore := f.Needs.Messages || f.Needs.Lists || slices.ContainsFunc(rows, func(r promptRow) bool { return r.more.extra != nil })
	for _, r := range rows {
		f.systems.add(r.more.messages)
		if hasImages {
			f.images = append(f.images, r.images)
		}
		if hasLengths {
			f.lengths = append(f.lengths, r.output)
		}
		if hasMore {
			f.more = append(f.more, r.more)
		}
	}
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

// HasLengths reports whether any line gives the length of its reply.
func (f *File) HasLengths() bool { return f.lengths != nil }

// HasEveryLength reports whether all lines do.
func (f *File) HasEveryLength() bool { return f.HasLengths() && !slices.Contains(f.lengths, 0) }

// SetLengths gives each prompt the length of its reply, or with nil sets aside those of the lines.
func (f *File) SetLengths(lengths []int) { f.lengths = lengths }

// HasImages reports whether any line names one.
func (f *File) HasImages() bool { return f.images != nil }

// LoadImages has load turn the images' paths into URLs.
func (f *File) LoadImages(load func(path string) (url string, err error)) error {
	return loadImages(f.images, load)
}

// JoinTexts makes one text of each line's list, for an API that takes no batch.
func (f *File) JoinTexts() {
	for i := range f.more {
		f.more[i].joinTexts(&f.prompts[i])
	}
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

// Item implements Source.
func (f *File) Item(n int) Item {
	i, pass := f.place(n)
	item := Item{Prompt: f.prompts[i], OutputTokens: f.output.draw(randomFor(f.seed, n))}
	if f.lengths != nil && f.lengths[i] > 0 {
		item.OutputTokens = f.lengths[i]
	}
	if i < len(f.questions) {
		item.Question = &f.questions[i]
	}
	if f.images != nil {
		item.Images = slices.Clip(f.images[i])
	}
	if f.more != nil {
		f.more[i].fill(&item, f.systems.place(f.more[i].messages, pass))
	}
	return item
}
