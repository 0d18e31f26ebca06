package workload

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func parquetOf(t testing.TB, prompts ...string) []byte {
	type row struct {
		ID     int64  `parquet:"id"`
		Text   string `parquet:"Text,optional,dict,snappy"`
		Source string `parquet:"source"`
	}
	var rows []row
	for _, p := range prompts {
		rows = append(rows, row{Text: p, Source: p})
	}
	var file bytes.Buffer
	testbench.Must(t, parquet.Write(&file, rows, parquet.MaxRowsPerRowGroup(2)))
	return file.Bytes()
}

func TestEveryFormatReadsAlike(t *testing.T) {
	const table = "id,prompt\n1,\"café, \"\"a\"\"\"\n2,two\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("id\tText\r\n1\tcafé, \"a\"\r\n2\ttwo\r\n")
	var zipped bytes.Buffer
	z := gzip.NewWriter(&zipped)
	fmt.Fprint(z, table)
	z.Close()
	for _, c := range [][2]string{
		{".csv.gz", zipped.String()}, {".csv", table}, {"", table}, {".txt", utf16},
		{".CSV", "\uFEFFsep=;\r\nMy prompts;\r\n;\r\nQuestion;Input;\r\ncafé, \"a\";;\r\n;;\r\nQuestion;Input;\r\n;two;"},
		{".csv", "prompt\rcafé, \"a\"\r\"two\""},
		{".csv", "\"id\",\"prompt\"\n1,\"café, \"\"a\"\"\"\n\uFEFF\"id\",\"prompt\"\r\n2,two\r\n"},
		{".csv", "```csv\n" + table + "```\n"},
		{".txt", "café, \"a\"\r\n\r\ntwo"}, {"", "café, \"a\"\ntwo\n"},
		{"", string(parquetOf(t, `café, "a"`, "", "two"))},
	} {
		path := filepath.Join(t.TempDir(), "p"+c[0])
		testbench.Must(t, os.WriteFile(path, []byte(c[1]), 0o600))
		if got, err := readRows(path); err != nil || !slices.Equal(promptsOf(got), []string{`café, "a"`, "two"}) {
			t.Errorf("%.60q: got %+v, %v", c, got, err)
		}
	}
}

func TestProseIsNotTakenForAHeader(t *testing.T) {
	for _, extension := range []string{"", ".txt"} {
		if got, err := parse([]byte("Question, then answer\ntwo\n"), extension); err != nil || len(got) != 2 {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}

func TestBadTablesNameThePlaceAndTheFix(t *testing.T) {
	const good = "id,prompt\n1,\"a\r\nb\"\n"
	for content, want := range map[string]string{
		good + "2,a, b":                   "line 4: it has 3 cells",
		good + "2":                        "line 4: it has only 1",
		good + "2,":                       `line 4: "prompt" is empty`,
		good + "2,\"a\n3,b":               "line 4 opens a quote",
		good + `2,"a" b`:                  "line 4 opens a quote",
		good + `2,"a" or "b"`:             "line 4 opens a quote",
		good + `2,"a`:                     "line 4 opens a quote",
		good + "2,caf\xe9":                "line 4: it is not UTF-8",
		good + strings.Repeat(",", 16384): "line 4 has over 16384 columns",
		"id,body\n1,a":                    "no header names a column",
		"PK\x03\x04":                      "save it as CSV",
		"PAR1 and no more":                "not a sound Parquet file",
	} {
		if _, err := parse([]byte(content), ".csv"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}

func TestAnyPromptsSurviveATable(t *testing.T) {
	testbench.Property(t, func(t *rapid.T) {
		prompts := rapid.SliceOfN(rapid.StringMatching(`x[a ,;|"\t\né]*x`), 1, 8).Draw(t, "prompts")
		var file bytes.Buffer
		w := csv.NewWriter(&file)
		w.Comma, w.UseCRLF = rapid.SampledFrom([]rune(",;\t|")).Draw(t, "separator"), rapid.Bool().Draw(t, "CRLF")
		width := rapid.IntRange(1, 2).Draw(t, "width")
		for _, p := range append([]string{"Prompt"}, prompts...) {
			_ = w.Write([]string{p, "id"}[:width])
		}
		w.Flush()
		if got, err := parse(file.Bytes(), ".csv"); err != nil || !slices.Equal(promptsOf(got), prompts) {
			t.Fatalf("got %+v, %v", got, err)
		}
	})
}

func TestDamagedParquetNeverPanics(t *testing.T) {
	sound := parquetOf(t, "one", "two", "three")
	testbench.Property(t, func(t *rapid.T) {
		data := bytes.Clone(sound)
		copy(data[rapid.IntRange(0, len(data)-1).Draw(t, "at"):], rapid.SliceOfN(rapid.Byte(), 1, 8).Draw(t, "damage"))
		_, _ = parse(data, ".parquet")
	})
	// At every place, a list or a size of two thousand million.
	for at := range sound {
		for _, damage := range []string{"\xfc\xff\xff\xff\xff\x07", "\xfe\xff\xff\xff\x0f"} {
			data := bytes.Clone(sound)
			copy(data[at:], damage)
			_, _ = parse(data, ".parquet")
		}
	}
}

func TestParquetIsHeldToItsLimits(t *testing.T) {
	withFooter := func(footer string) []byte {
		return append(binary.LittleEndian.AppendUint32([]byte(parquetMagic+footer), uint32(len(footer))), parquetMagic...)
	}
	// changed is a sound file whose footer makes other claims.
	changed := func(change func(*format.FileMetaData)) []byte {
		data := parquetOf(t, "one")
		start := len(data) - 8 - int(binary.LittleEndian.Uint32(data[len(data)-8:]))
		var m format.FileMetaData
		_, err := decodeHeader(data[start:], &m)
		testbench.Must(t, err)
		change(&m)
		footer, err := thrift.Marshal(new(thrift.CompactProtocol), &m)
		testbench.Must(t, err)
		return slices.Concat(data[:start], withFooter(string(footer))[len(parquetMagic):])
	}
	for want, data := range map[string][]byte{
		"within each other":     withFooter(strings.Repeat("\xfc", 4<<20)),
		"of 100000 in one list": withFooter(strings.Repeat("\xf9\x1c", 4<<20)),
		"does not use":          withFooter("\xf9" + strings.Repeat("\x19", 4<<20)),
		"of 500000 parts":       withFooter("\x49\xfc\xff\xff\x7f" + strings.Repeat("\x00", 4<<20)),
		"5000000 prompts":       changed(func(m *format.FileMetaData) { m.NumRows = 1 << 40 }),
		"of 4096 columns":       changed(func(m *format.FileMetaData) { m.Schema = slices.Repeat(m.Schema, maxParquetColumns) }),
	} {
		if _, err := parse(data, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	page, err := thrift.Marshal(new(thrift.CompactProtocol), &format.PageHeader{UncompressedPageSize: maxUnpackedBytes + 1})
	testbench.Must(t, err)
	if err := (&columnReader{data: page}).checkPages(format.ColumnMetaData{TotalCompressedSize: int64(len(page))}); err == nil || !strings.Contains(err.Error(), "over the limit of 1024 MiB") {
		t.Errorf("a page that unpacks to too much: got %v", err)
	}
}
