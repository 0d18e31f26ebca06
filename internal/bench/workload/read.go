package workload

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/fileio"
	"github.com/wattmark/wattmark/internal/table"
)

const (
	maxFileBytes = 1 << 30 // ShareGPT is published as one file of 642 MiB
	maxLineBytes = 16 << 20
	maxPrompts   = 5_000_000
)

func readAll(path string) ([]byte, error) {
	data, err := fileio.ReadText(path, maxFileBytes)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("the prompt file %s does not exist; give a text, CSV or Parquet file, or JSONL with lines like %s", path, lineExample)
	case errors.Is(err, fileio.ErrTooLarge):
		return nil, fmt.Errorf("%s is over the limit of %d MiB for a prompt file; use a part of it", path, maxFileBytes>>20)
	case err != nil:
		return nil, fmt.Errorf("%s cannot be read (%w); give one whole, unpacked file", path, err)
	}
	return data, nil
}

func readRows(path string) ([]promptRow, error) {
	data, err := readAll(path)
	if err != nil {
		return nil, err
	}
	rows, err := parse(data, filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz")))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s, %w", path, err)
	case len(rows) == 0:
		return nil, fmt.Errorf("%s holds no prompt; write one on each line (in JSONL, like %s)", path, lineExample)
	}
	return rows, nil
}

// parse goes by the content where that is certain, and else by the extension.
func parse(data []byte, extension string) ([]promptRow, error) {
	begins := func(magic string) bool { return bytes.HasPrefix(data, []byte(magic)) }
	switch {
	case begins("version https://git-lfs"):
		return nil, errors.New("line 1: this is a Git LFS pointer in place of the data; run: git lfs pull")
	case begins("PK\x03\x04"), begins("\xd0\xcf\x11\xe0"), begins("\x28\xb5\x2f\xfd"):
		return nil, errors.New("as a whole: it is a workbook or an archive; save it as CSV, or unpack it")
	case begins(parquetMagic), extension == ".parquet":
		return parseParquet(data)
	}
	first, _ := fileio.CutLine(bytes.TrimSpace(data))
	isText := extension == ".txt"
	switch {
	case slices.Contains([]string{".jsonl", ".ndjson", ".json"}, extension),
		bytes.HasPrefix(first, []byte(`{"`)),
		looksLikeJSON(first) && (!isText || json.Valid(first) || json.Valid(data)):
		return parseLines(data, eachObject, parseLine)
	}
	if err := checkText(data); err != nil {
		return nil, err
	}
	isTable := extension == ".csv" || extension == ".tsv"
	prose, tooWide := table.FindProse(data, namesAPrompt)
	switch {
	case prose != nil && (isTable || prose.Certain):
		return parseTable(prose)
	case isTable && tooWide != nil:
		return nil, tooWide
	case isTable && len(first) > 0:
		return nil, fmt.Errorf("line 1: no header names a column of prompts within the first %d lines (the file begins %.60q); name the column one of: %s, or for one prompt on each line end the file's name in .txt; a trace is given as payload:FILE",
			table.MaxTitleLines, first, strings.Join(promptKeys(), ", "))
	}
	return parseLines(data, eachLine, func(line []byte) (promptRow, error) { return promptRow{prompt: string(line)}, nil })
}

// looksLikeJSON holds for broken JSON too, which must not be sent as plain text.
func looksLikeJSON(line []byte) bool {
	line = bytes.TrimSpace(line)
	return bytes.HasPrefix(line, []byte("{")) ||
		bytes.HasPrefix(line, []byte("[")) && (len(line) == 1 || bytes.ContainsAny(bytes.TrimSpace(line[1:])[:1], `{"`))
}
