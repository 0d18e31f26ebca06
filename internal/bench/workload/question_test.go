package workload

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestEachFormatGivesTheAnswers(t *testing.T) {
	type row struct {
		Question string `parquet:"question"`
		Answer   *int64 `parquet:"answer,optional"`
	}
	var table bytes.Buffer
	testbench.Must(t, parquet.Write(&table, []row{{"a", new(int64(12000000))}, {"b", nil}}))
	want := []Question{{Row: 1, Text: "a", Answers: []string{"12000000"}}, {Row: 2, Text: "b"}}
	for name, content := range map[string]string{
		"number.jsonl": `{"question":"a","answer":12000000}` + "\n" + `{"question":"b","answer":null}`,
		"list.jsonl":   `{"question":"a","answers":[" 12000000",""]}` + "\n" + `{"question":"b","answers":{"start":3}}`,
		"p.csv":        "Question,Target\na, 12000000\nb,\n",
		"p.parquet":    table.String(),
	} {
		f, err := readNamed(t, name, content)
		testbench.Must(t, err)
		got := []Question{*f.Item(2).Question, *f.Item(3).Question}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestAShuffledQuestionKeepsItsRowAndAnswer(t *testing.T) {
	path := filepath.Join(t.TempDir(), "p.csv")
	testbench.Must(t, os.WriteFile(path, []byte("prompt,answer\nq1,1\nq2,2\nq3,3\nq4,4\nq5,5\n"), 0o600))
	prompts, _, questions, _, err := Dataset{Source: path, Order: "shuffled", Seed: 1}.LoadInFull(t.Context(), nil)
	testbench.Must(t, err)
	if prompts[0] == "q1" {
		t.Fatal("the seed left the first in its place")
	}
	for i, prompt := range prompts {
		want := Question{Row: int(prompt[1] - '0'), Text: prompt, Answers: []string{prompt[1:]}}
		if !reflect.DeepEqual(questions[i], want) {
			t.Errorf("got %+v, want %+v", questions[i], want)
		}
	}
}
