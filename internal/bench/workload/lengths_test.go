package workload

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func readNamed(t *testing.T, name, content string) (*File, error) {
	path := filepath.Join(t.TempDir(), name)
	testbench.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return ReadFile(path, 0, Length{Mean: 7}, 0)
}

func TestALineGivesTheLengthOfItsReply(t *testing.T) {
	type row struct {
		Text   string `parquet:"text"`
		Length *int64 `parquet:"output_length,optional"`
	}
	var table bytes.Buffer
	testbench.Must(t, parquet.Write(&table, []row{{"a", new(int64(50))}, {"b", nil}, {"c", new(int64(1200))}}))
	for name, content := range map[string]string{
		"p.jsonl":     `{"text":"a","output_length":50}` + "\n" + `{"text":"b","output_length":null}` + "\n" + `{"text":"c","output_length":1200.0}`,
		"other.jsonl": `{"text":"a","max_tokens":"50"}` + "\n" + `{"text":"b"}` + "\n" + `{"text":"c","output_tokens":1200}`,
		"vllm.jsonl":  `{"text":"a","output_len":50}` + "\n" + `{"text":"b"}` + "\n" + `{"text":"c","output_len":1200}`,
		"p.csv":       "prompt,Output Length\na,50\nb,\nc,\"1,200\"\n",
		"p.parquet":   table.String(),
	} {
		f, err := readNamed(t, name, content)
		testbench.Must(t, err)
		got := []int{f.Item(0).OutputTokens, f.Item(1).OutputTokens, f.Item(2).OutputTokens}
		if !slices.Equal(got, []int{50, 7, 1200}) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestALengthThatIsNoCountIsRefused(t *testing.T) {
	for _, length := range []string{"0", "-5", "2.5", "1.000", `"long"`, "true", "1e30"} {
		_, err := readNamed(t, "p.jsonl", `{"text":"a"}`+"\n"+`{"text":"b","output_length":`+length+"}")
		if !strings.Contains(fmt.Sprint(err), `line 2: "output_length" holds`) {
			t.Errorf("%s: got %v", length, err)
		}
	}
}

func TestAHeaderOfTooManyColumnsIsRefusedForThat(t *testing.T) {
	_, err := readNamed(t, "p.csv", "prompt"+strings.Repeat(",c", 16384)+"\na"+strings.Repeat(",1", 16384))
	if !strings.Contains(fmt.Sprint(err), "line 1 has over 16384 columns") {
		t.Errorf("got %v", err)
	}
}

func TestEveryPartOfAPromptIsSent(t *testing.T) {
	type row struct {
		System      string `parquet:"system"`
		Instruction string `parquet:"instruction"`
		Input       string `parquet:"input"`
	}
	var table bytes.Buffer
	testbench.Must(t, parquet.Write(&table, []row{{"s", "a", "b"}, {"", "c", ""}, {"", "", "d"}}))
	for name, content := range map[string]string{
		"p.jsonl":   `{"system":"s","instruction":"a","input":"b"}` + "\n" + `{"instruction":"c","input":""}` + "\n" + `{"system":null,"input":"d"}`,
		"p.csv":     "System Prompt,instruction,input\ns,a,b\n,c,\n,,d\n",
		"p.parquet": table.String(),
	} {
		f, err := readNamed(t, name, content)
		testbench.Must(t, err)
		got := []string{f.Item(0).Prompt, f.Item(1).Prompt, f.Item(2).Prompt}
		if !slices.Equal(got, []string{"s\n\na\n\nb", "c", "d"}) {
			t.Errorf("%s: got %q", name, got)
		}
	}
	_, err := readNamed(t, "p.jsonl", `{"system":["s"],"text":"a"}`)
	if !strings.Contains(fmt.Sprint(err), `line 1: "system" is not text`) {
		t.Errorf("got %v", err)
	}
}
