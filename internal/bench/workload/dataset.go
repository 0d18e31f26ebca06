package workload

import (
	"context"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/hf/hub"
)

// aiEnergyScore is the commit that LLenergyMeasure's copy was made from.
const aiEnergyScore = "AIEnergyScore/text_generation@2dc92b2ee2cd9776a51ccf08c6c2ab04138370c3"

// Dataset names prompts and their order.
type Dataset struct {
	// Source is "aienergyscore", a local path, or org/name[@REVISION][:FILE] on the hub.
	Source string
	// Order is "interleaved" (the file's own, also for ""), "grouped" (by the
	// column "source") or "shuffled" (by Seed).
	Order string
	Seed  int64
}

// Check finds what is wrong without reading the prompts or using the network.
func (d Dataset) Check() error {
	_, _, err := d.locate()
	return err
}

func (d Dataset) isDefault() bool { return strings.EqualFold(d.Source, "aienergyscore") }

// locate gives a repo with no ID for a local file.
func (d Dataset) locate() (repo hub.Repo, file string, err error) {
	if !slices.Contains([]string{"", "interleaved", "grouped", "shuffled"}, d.Order) {
		return repo, "", fmt.Errorf("%q is not an order of prompts; choose interleaved, grouped or shuffled", d.Order)
	}
	source := d.Source
	info, err := os.Stat(source)
	switch {
	case d.isDefault():
		source = aiEnergyScore
	case err == nil && info.IsDir():
		return repo, "", fmt.Errorf("%s is a folder; give one file of prompts", source)
	case err == nil:
		return repo, source, nil
	}
	name, file, hasFile := strings.Cut(source, ":")
	id, revision, hasRevision := strings.Cut(name, "@")
	repo = hub.Repo{ID: id, Dataset: true, Revision: revision}
	// data/prompts.csv is far likelier a mistyped path than a repository.
	isPath := !hasFile && !hasRevision && (isData(id) || slices.Contains([]string{".txt", ".json"}, path.Ext(id)))
	if isPath || !strings.Contains(id, "/") || hasFile && !hub.IsFileName(file) || hasRevision && revision == "" || repo.Check() != nil {
		return repo, "", fmt.Errorf("the dataset %q does not exist as a file, and is not a name on the hub; give aienergyscore, a file of prompts, or org/name[@REVISION][:FILE]", source)
	}
	return repo, file, nil
}

// Load gives all the prompts in the order asked for, without the space around
// them, and what was read: path@digest of its prompts, or repo@commit:file.
func (d Dataset) Load(ctx context.Context, client *hub.Client) (prompts []string, origin string, err error) {
	prompts, _, _, origin, err = d.LoadInFull(ctx, client)
	return prompts, origin, err
}

// LoadInFull is Load, and gives each prompt's question, and the length that it asks of its reply, or 0.
func (d Dataset) LoadInFull(ctx context.Context, client *hub.Client) (prompts []string, lengths []int, questions []Question, origin string, err error) {
	rows, origin, err := d.load(ctx, client)
	for _, r := range rows {
		prompts = append(prompts, strings.TrimSpace(r.prompt))
		lengths = append(lengths, r.output)
		questions = append(questions, *r.question)
	}
	if err != nil && ctx.Err() == nil && d.isDefault() { // the user may never have chosen it
		err = fmt.Errorf("the default prompts, aienergyscore, cannot be had: %w. To go on with made-up prompts, which need no download, add -d synthetic", err)
	}
	return prompts, lengths, questions, origin, err
}

func (d Dataset) load(ctx context.Context, client *hub.Client) (rows []promptRow, origin string, err error) {
	repo, file, err := d.locate()
	origin = file
	if err == nil && repo.ID != "" {
		file, origin, err = d.fetch(ctx, client, repo, file)
	}
	if err != nil {
		return nil, "", err
	}
	rows, err = readRows(file)
	if err != nil {
		return nil, "", err
	}
	for i, r := range rows {
		text, ok := r.asOneText()
		if !ok {
			return nil, "", fmt.Errorf("%s: prompt %d has earlier turns, tools or other parts of a request, and a dataset's prompts are single texts; to send it as it is, give the file as task.dataset.input_file or to profile", file, i+1)
		}
		rows[i].prompt = text
	}
	if repo.ID == "" {
		origin += "@" + digestOf(rows, false)
	}
	questions := questionsOf(rows)
	for i := range rows {
		rows[i].question = &questions[i]
	}
	switch d.Order {
	case "grouped":
		slices.SortStableFunc(rows, func(a, b promptRow) int { return strings.Compare(a.source, b.source) })
	case "shuffled":
		shuffle(rows, d.Seed)
	}
	for _, r := range rows {
		if r.prompt == "" {
			return nil, "", fmt.Errorf("%s has an image with no prompt, and run sends only text; give each line a prompt", file)
		}
	}
	return rows, origin, nil
}

func (d Dataset) fetch(ctx context.Context, client *hub.Client, repo hub.Repo, name string) (local, origin string, err error) {
	snapshot, err := client.Open(repo)
	if err != nil {
		return "", "", err
	}
	if d.isDefault() {
		// It has one split, so a file that huggingface_hub has cached needs no listing.
		name, _ = chooseFile(repo, snapshot.Cached())
	}
	if name == "" || !slices.Contains(snapshot.Cached(), name) {
		listing, err := snapshot.List(ctx)
		if err == nil && name == "" {
			name, err = chooseFile(repo, listing.Names())
		}
		if err != nil {
			return "", "", err
		}
		file, _ := listing.File(name)
		if file.Size > maxFileBytes {
			return "", "", fmt.Errorf("%s of %s is over the limit of %d MiB for a prompt file; name a smaller one after a colon, or save a part of it as a local file", name, repo, maxFileBytes>>20)
		}
	}
	local, err = snapshot.Fetch(ctx, name)
	return local, repo.ID + "@" + snapshot.Commit + ":" + name, err
}

func isData(name string) bool {
	return slices.Contains([]string{".parquet", ".jsonl", ".ndjson", ".csv", ".tsv"}, strings.ToLower(path.Ext(name)))
}

// chooseFile takes the only data file, or else the only one of the first split
// that there is among train, test and validation.
func chooseFile(repo hub.Repo, names []string) (string, error) {
	files := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !isData(name) })
	if len(files) == 0 {
		return "", fmt.Errorf("%s has no Parquet, JSONL or CSV file; write %s:FILE with one of %s", repo, repo.ID, hub.Some(names))
	}
	for _, split := range []string{"train", "test", "validation"} {
		word := regexp.MustCompile(`(?i)(^|[^a-z])` + split + `[^a-z]`)
		if slices.ContainsFunc(files, word.MatchString) {
			files = slices.DeleteFunc(files, func(name string) bool { return !word.MatchString(name) })
			break
		}
	}
	if len(files) > 1 {
		return "", fmt.Errorf("%s has several files that may hold the prompts; write %s:FILE with one of %s", repo, repo.ID, hub.Some(files))
	}
	return files[0], nil
}
