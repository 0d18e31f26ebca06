package store

import (
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"
)

// Tidy is a table whose columns depend on the study, a row for each run.
type Tidy struct {
	Columns []Column
	// Rows holds nil, or a value of the type of its column's Zero.
	Rows [][]any
}

// Column has a Zero of "", 0.0, 0 or false, to give its type.
type Column struct {
	Name string
	Zero any
}

// WriteParquet writes the table, its columns in the order of their names.
func (t Tidy) WriteParquet(out io.Writer) error {
	group := parquet.Group{}
	for _, c := range t.Columns {
		node := parquet.String()
		switch c.Zero.(type) {
		case float64:
			node = parquet.Leaf(parquet.DoubleType)
		case int:
			node = parquet.Int(64)
		case bool:
			node = parquet.Leaf(parquet.BooleanType)
		}
		group[c.Name] = parquet.Optional(node)
	}
	schema := parquet.NewSchema("run", group)
	w := parquet.NewWriter(out, schema, parquet.KeyValueMetadata(formatKey, tableFormat), parquet.Compression(&zstd.Codec{}), parquet.MaxRowsPerRowGroup(rowGroupRows))
	row := make(parquet.Row, len(t.Columns))
	for _, cells := range t.Rows {
		for i, v := range cells {
			leaf, _ := schema.Lookup(t.Columns[i].Name)
			row[leaf.ColumnIndex] = parquet.NullValue().Level(0, 0, leaf.ColumnIndex)
			if v != nil {
				row[leaf.ColumnIndex] = parquet.ValueOf(v).Level(0, 1, leaf.ColumnIndex)
			}
		}
		if _, err := w.WriteRows([]parquet.Row{row}); err != nil {
			return err
		}
	}
	return w.Close()
}
