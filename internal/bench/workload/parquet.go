package workload

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
)

const (
	parquetMagic     = "PAR1"
	maxUnpackedBytes = 1 << 30
)

func damaged(cause any) error {
	return fmt.Errorf("as a whole: it is not a sound Parquet file (%.200v); download or export it again", cause)
}

func tooMuchText() error {
	return fmt.Errorf("as a whole: it unpacks to over the limit of %d MiB or %d prompts; use a part of it", maxUnpackedBytes>>20, maxPrompts)
}

// parseParquet skips rows with no prompt, which nobody can remove with an editor.
func parseParquet(data []byte) (rows []promptRow, err error) {
	defer func() { // the library trusts the offsets in a file
		if cause := recover(); cause != nil {
			rows, err = nil, damaged(cause)
		}
	}()
	if err := checkFooter(data); err != nil {
		return nil, err
	}
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, damaged(err)
	}
	var all, names []string
	var columns []*parquet.Column
	for _, c := range file.Root().Columns() {
		all = append(all, c.Name())
		mayBeNumber := isNamed(c.Name(), sourceKey) || outputColumn([]string{c.Name()}) >= 0
		isWhole := c.Leaf() && (c.Type().Kind() == parquet.Int32 || c.Type().Kind() == parquet.Int64)
		mayBeNumber = mayBeNumber || isWhole && answerColumn([]string{c.Name()}) >= 0
		if c.Leaf() && !c.Repeated() && (c.Type().Kind() == parquet.ByteArray || mayBeNumber) {
			names = append(names, c.Name())
			columns = append(columns, c)
		}
	}
	if len(promptColumns(names)) == 0 {
		return nil, fmt.Errorf("its columns %.40q: none is plain text with the name of a prompt; name that column one of: %s, or for messages save the file as JSONL", all[:min(len(all), 12)], strings.Join(promptKeys(), ", "))
	}
	if file.NumRows() > maxPrompts {
		return nil, tooMuchText()
	}
	rows = make([]promptRow, file.NumRows())
	reader := columnReader{data: data, file: file}
	texts := map[string][]string{}
	for _, key := range textKeys() {
		i := columnOf(names, key)
		if i < 0 {
			continue
		}
		texts[key] = make([]string, len(rows))
		err = reader.each(columns[i], func(row int, text string) error {
			texts[key][row] = text
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	for row := range rows {
		rows[row].prompt = promptFrom(func(key string) string {
			if texts[key] == nil {
				return ""
			}
			return texts[key][row]
		})
	}
	source := columnOf(names, sourceKey)
	if source >= 0 {
		err = reader.each(columns[source], func(row int, text string) error {
			rows[row].source = text
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	answer := answerColumn(names)
	if answer >= 0 {
		err = reader.each(columns[answer], func(row int, text string) error {
			rows[row].answers = answersOfCell(text)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	output := outputColumn(names)
	if output >= 0 {
		err = reader.each(columns[output], func(row int, text string) (err error) {
			rows[row].output, err = parseOutput(names[output], text)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(rows, func(r promptRow) bool { return r.prompt == "" }), nil
}

// columnReader keeps the columns that it reads within one limit of size.
type columnReader struct {
	data            []byte
	file            *parquet.File
	pageBytes, text int64
}

func (c *columnReader) each(column *parquet.Column, visit func(row int, text string) error) error {
	for _, group := range c.file.Metadata().RowGroups {
		if err := c.checkPages(group.Columns[column.Index()].MetaData); err != nil {
			return err
		}
	}
	pages := column.Pages()
	defer pages.Close()
	values := make([]parquet.Value, 256)
	for row := 0; int64(row) < c.file.NumRows(); {
		page, err := pages.ReadPage()
		if err != nil {
			return damaged(err)
		}
		for reader := page.Values(); err == nil; {
			var n int
			n, err = reader.ReadValues(values)
			if n == 0 && err == nil {
				err = io.ErrNoProgress
			}
			for _, value := range values[:n] {
				row++
				if value.IsNull() {
					continue
				}
				text := value.String()
				c.text += int64(len(text))
				if c.text > maxUnpackedBytes {
					return tooMuchText()
				}
				if !utf8.ValidString(text) {
					return fmt.Errorf("row %d: %q is not UTF-8 text; export it again as a column of strings", row, column.Name())
				}
				if err := visit(row-1, text); err != nil {
					return fmt.Errorf("row %d: %w", row, err)
				}
			}
		}
		parquet.Release(page)
		if !errors.Is(err, io.EOF) {
			return damaged(err)
		}
	}
	return nil
}
