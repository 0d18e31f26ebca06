package pack

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"
	"go.yaml.in/yaml/v3"

	"github.com/wattmark/wattmark/internal/meter/journal/journalfile"
)

// This file copies each kind of file that a folder has, with every text in it edited. Numbers, and
// so the figures, stay as they are.

// An editor gives a text as it is to be. key is the field or column that it stands in, or
// asKey for the name of one, or "".
type editor func(key, text string) string

const asKey = "(key)"

type rewriter func(to io.Writer, from *os.File, edit editor) error

// rewriterOf is nil for a kind of file that is not known.
func rewriterOf(name string) rewriter {
	switch path.Ext(name) {
	case ".json", ".jsonl":
		return byLine(editJSON)
	case ".parquet":
		return rewriteParquet
	case ".yaml", ".yml":
		return rewriteYAML
	case ".csv":
		return rewriteCSV
	case ".log", ".out", ".err", ".txt", ".sh", ".sbatch", ".md":
		if path.Base(path.Dir(name)) == "journal" {
			return byLine(editRecord)
		}
		return byLine(editLine)
	}
	return nil
}

func byLine(editOne func(line []byte, edit editor) []byte) rewriter {
	return func(to io.Writer, from *os.File, edit editor) error {
		lines := bufio.NewReader(from)
		for {
			line, readErr := lines.ReadBytes('\n')
			if _, err := to.Write(editOne(line, edit)); err != nil {
				return err
			}
			if errors.Is(readErr, io.EOF) {
				return nil
			}
			if readErr != nil {
				return readErr
			}
		}
	}
}

func editLine(line []byte, edit editor) []byte { return []byte(edit("", string(line))) }

// editRecord leaves a damaged line damaged.
func editRecord(line []byte, edit editor) []byte {
	edited, whole := journalfile.EditLine(line, func(body []byte) []byte { return editJSON(body, edit) })
	if !whole {
		return editLine(line, edit)
	}
	return edited
}

// jsonText matches a string, and the colon that makes it a key.
var jsonText = regexp.MustCompile(`("(?:[^"\\]|\\.)*")(\s*:)?`)

// editJSON keeps the order of the keys and the digits of the numbers, which decoding would not.
func editJSON(text []byte, edit editor) []byte {
	key := ""
	return jsonText.ReplaceAllFunc(text, func(match []byte) []byte {
		end := bytes.LastIndexByte(match, '"') + 1
		var value string
		if json.Unmarshal(match[:end], &value) != nil {
			return editLine(match, edit)
		}
		place := key
		if end < len(match) {
			place = asKey
			key = value
		}
		edited := edit(place, value)
		if edited == value {
			return match
		}
		quoted, _ := json.Marshal(edited) // any text can be encoded
		return append(quoted, match[end:]...)
	})
}

func rewriteYAML(to io.Writer, from *os.File, edit editor) error {
	var root yaml.Node
	if err := yaml.NewDecoder(from).Decode(&root); err != nil {
		return err
	}
	editNode(&root, "", edit)
	encoder := yaml.NewEncoder(to)
	encoder.SetIndent(2)
	return encoder.Encode(&root)
}

func editNode(n *yaml.Node, key string, edit editor) {
	for _, comment := range []*string{&n.HeadComment, &n.LineComment, &n.FootComment} {
		*comment = edit("", *comment)
	}
	if n.Kind == yaml.ScalarNode && n.Tag == "!!str" {
		n.Value = edit(key, n.Value)
	}
	for i, inner := range n.Content {
		switch {
		case n.Kind != yaml.MappingNode:
			editNode(inner, key, edit)
		case i%2 == 0:
			editNode(inner, asKey, edit)
		default:
			editNode(inner, n.Content[i-1].Value, edit)
		}
	}
}

func rewriteCSV(to io.Writer, from *os.File, edit editor) error {
	rows, err := csv.NewReader(from).ReadAll()
	if err != nil {
		return err
	}
	for i, row := range rows {
		for column, cell := range row {
			key := asKey
			if i > 0 {
				key = rows[0][column]
			}
			row[column] = edit(key, cell)
		}
	}
	return csv.NewWriter(to).WriteAll(rows)
}

// rewriteParquet writes the file anew, so that no dictionary or statistic keeps an old text.
func rewriteParquet(to io.Writer, from *os.File, edit editor) (err error) {
	const rowGroupRows = 1 << 16
	defer func() {
		if p := recover(); p != nil { // the library panics on some damaged files
			err = fmt.Errorf("%v", p)
		}
	}()
	info, err := from.Stat()
	if err != nil {
		return err
	}
	file, err := parquet.OpenFile(from, info.Size())
	if err != nil {
		return err
	}
	options := []parquet.WriterOption{file.Schema(), parquet.Compression(&zstd.Codec{}), parquet.MaxRowsPerRowGroup(rowGroupRows)}
	for _, entry := range file.Metadata().KeyValueMetadata {
		options = append(options, parquet.KeyValueMetadata(entry.Key, string(editJSON([]byte(entry.Value), edit))))
	}
	writer := parquet.NewWriter(to, options...)
	reader := parquet.NewReader(file)
	defer reader.Close()
	if _, err := parquet.CopyRows(writer, editedRows{reader, file.Schema().Columns(), edit}); err != nil {
		return err
	}
	return writer.Close()
}

type editedRows struct {
	rows    parquet.RowReader
	columns [][]string
	edit    editor
}

func (e editedRows) ReadRows(rows []parquet.Row) (int, error) {
	n, err := e.rows.ReadRows(rows)
	for _, row := range rows[:n] {
		for i, v := range row {
			if !v.IsNull() && v.Kind() == parquet.ByteArray {
				edited := e.edit(e.columns[v.Column()][0], v.String())
				row[i] = parquet.ByteArrayValue([]byte(edited)).Level(v.RepetitionLevel(), v.DefinitionLevel(), v.Column())
			}
		}
	}
	return n, err
}
