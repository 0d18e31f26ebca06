package workload

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

const (
	systemTurn = `{"role":"system","content":"be brief"}`
	userTurn   = `{"role":"user","content":"hi"}`
	answerTurn = `{"role":"assistant","content":"yes"}`
	// madeSystem is systemTurn as the reader makes it of a text.
	madeSystem = `{"content":"be brief","role":"system"}`
	chatTools  = `[{"type":"function","function":{"name":"f","parameters":{"z":1,"a":2}}}]`
)

// sent is what an item asks, in one line.
func sent(item Item) string {
	parts := append([]string{item.Prompt}, item.Batch...)
	for _, message := range item.Messages {
		parts = append(parts, string(message))
	}
	if item.Extra != nil {
		extra, _ := json.Marshal(item.Extra)
		parts = append(parts, string(extra))
	}
	if item.OutputTokens > 0 {
		parts = append(parts, fmt.Sprint("<=", item.OutputTokens))
	}
	return strings.TrimSpace(strings.Join(append(parts, item.Images...), " "))
}

func TestRequestsAsPeopleKeepThem(t *testing.T) {
	const call = `{"role":"assistant","content":null,"tool_calls":[{"id":"1"}]} {"role":"tool","tool_call_id":"1","content":"5"}`
	list := func(turns ...string) string {
		return "[" + strings.ReplaceAll(strings.Join(turns, " "), "} {", "},{") + "]"
	}
	for name, c := range map[string]struct{ line, want, api string }{
		"one question":       {`{"messages":` + list(userTurn) + `}`, "hi", ""},
		"for fine-tuning":    {`{"id":7,"model":"x","messages":` + list(systemTurn, userTurn, answerTurn, userTurn, answerTurn) + `}`, systemTurn + " " + userTurn + " " + answerTurn + " " + userTurn, ""},
		"with tools":         {`{"messages":` + list(userTurn, call) + `,"tools":` + chatTools + `,"max_tokens":5}`, userTurn + " " + call + ` {"tools":` + chatTools + `} <=5`, "chat"},
		"of a fixed length":  {`{"id":7,"messages":` + list(userTurn) + `,"ignore_eos":true,"min_tokens":5}`, `hi {"ignore_eos":true,"min_tokens":5}`, ""},
		"as it was sent":     {`{"model":"x","stream":true,"messages":` + list(userTurn) + `,"n":2,"thinking":{"budget_tokens":9},"max_tokens":5}`, `hi {"n":2,"thinking":{"budget_tokens":9}} <=5`, ""},
		"a dataset's n":      {`{"id":7,"model":"x","messages":` + list(userTurn) + `,"n":7}`, "hi", ""},
		"a model's thoughts": {`{"model":"x","messages":` + list(userTurn) + `,"reasoning":"so"}`, "hi", ""},
		"from a data frame":  {`{"messages":` + list(userTurn) + `,"tools":null,"system":"","functions":"[]","max_tokens":null}`, "hi", ""},
		"TRL's prompt":       {`{"prompt":` + list(systemTurn, userTurn) + `}`, systemTurn + " " + userTurn, ""},
		"beside a text":      {`{"prompt":"plain","messages":` + list(systemTurn, userTurn) + `}`, "plain", ""},
		"parts of text":      {`{"messages":[{"role":"user","content":[{"type":"text","text":"a"}]}]}`, `{"role":"user","content":[{"type":"text","text":"a"}]}`, "chat or messages"},
		"a batch":            {`{"custom_id":"a","method":"POST","url":"/v1/chat/completions","body":{"model":"x","stream":true,"messages":` + list(userTurn, answerTurn) + `,"max_completion_tokens":7}}`, userTurn + " " + answerTurn + " <=7", ""},
		"with its fields":    {`{"url":"/v1/chat/completions","body":{"messages":` + list(userTurn) + `,"seed":12345678901234567890}}`, `hi {"seed":12345678901234567890}`, "chat"},
		"of embeddings":      {`{"url":"/v1/embeddings","body":{"input":["a","b"]}}`, "a b", "embeddings"},
		"of completions":     {`{"url":"/v1/completions","body":{"prompt":"a","max_tokens":2}}`, "a <=2", ""},
		"of responses":       {`{"url":"/v1/responses","body":{"instructions":"be brief","input":"hi","max_output_tokens":20}}`, madeSystem + ` {"content":"hi","role":"user"} <=20`, ""},
		"of their items":     {`{"url":"/v1/responses","body":{"input":[{"type":"function_call_output","output":"5"}]}}`, `{"type":"function_call_output","output":"5"}`, "responses"},
		"Anthropic's batch":  {`{"custom_id":"a","params":{"system":"be brief","messages":` + list(userTurn) + `,"tools":[{"input_schema":{}}]}}`, madeSystem + " " + userTurn + ` {"tools":[{"input_schema":{}}]}`, "messages"},
		"ShareGPT":           {`{"id":"a","conversations":[{"from":"gpt","value":"so"},{"from":"human","value":"one"},{"from":"gpt","value":"it is"},{"from":"human","value":"two"}]}`, "one", ""},
		"with system, tools": {`{"conversations":[{"from":"human","value":"hi"}],"system":"be brief","tools":"[{\"name\": \"f\"}]"}`, madeSystem + ` {"content":"hi","role":"user"} {"tools":[{"function":{"name":"f"},"type":"function"}]}`, "chat"},
		"AIPerf's":           {`{"type":"single_turn","texts":[{"name":"q","contents":["a","b"]}],"images":["http://h/1"],"output_length":3,"extra":{"top_k":1}}`, `a b {"top_k":1} <=3 http://h/1`, ""},
		"a dataset's extra":  {`{"text":"a","id":1,"extra":{"topic":"x"},"images":[{"bytes":"AA"}]}`, "a", ""},
	} {
		var indented strings.Builder
		encoder := json.NewEncoder(&indented)
		encoder.SetIndent("", " ")
		testbench.Must(t, encoder.Encode([]json.RawMessage{json.RawMessage(c.line)}))
		var digests []string
		for _, content := range []string{c.line, indented.String()} {
			f, err := ReadFile(fileOf(t, content), 0, Length{}, 0)
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			got := []string{sent(f.Item(0)), strings.Join(f.Needs.APIs, ",")}
			if !slices.Equal(got, []string{c.want, c.api}) {
				t.Errorf("%s:\ngot  %s\nwant %s", name, got, []string{c.want, c.api})
			}
			digests = append(digests, f.Digest)
		}
		if digests[0] != digests[1] {
			t.Errorf("%s: as an array it has another digest", name)
		}
	}
}

func TestBadRequestsNameThePlaceAndTheFix(t *testing.T) {
	for content, want := range map[string]string{
		`{"messages":"hi"}`:                                            `line 1: "messages" is not a list`,
		`{"messages":[{"content":"hi"}]}`:                              `turn 1 of "messages" has no role`,
		`{"messages":[` + systemTurn + `,` + answerTurn + `]}`:         "no turn to answer",
		`{"conversations":["hi"]}`:                                     "not one of ShareGPT's",
		`{"conversations":[{"from":"Ann","value":"a"}]}`:               `one is from "ann"`,
		`{"conversations":[]}`:                                         "holds no prompt",
		`{"body":{"model":"x"}}`:                                       `"body" has no messages, prompt or input`,
		`{"body":{"prompt":[1,2]}}`:                                    "is not a text or a list of texts",
		`{"url":"/v1/moderations","body":{"input":"a"}}`:               `its url is "/v1/moderations"`,
		`{"turns":["a"]}`:                                              "multi_turn",
		"[\n{\"text\":\"a\"},\n{\"text\":5}]":                          `line 3, item 2: "text" is not text`,
		"[\n{\"text\":\"a\"},\n{\"text\":":                             "item 2: the array is not valid JSON",
		"[\n{\"text\":\"a\"}":                                          "the array is not valid JSON",
		"[{\"text\":\"a\"}]\n[{\"text\":\"a\"}]":                       "more follows the end of the array",
		`{"messages":[{"role":"tool"}],"tools":[{"input_schema":{}}]}`: "a part for the messages API",
	} {
		_, err := readRows(fileOf(t, content))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", content, err, want)
		}
	}
}

func TestRequestsThatDifferHaveOtherDigests(t *testing.T) {
	digests := map[string]bool{}
	for _, more := range []string{``, `,"system":"a"`, `,"system":"b"`, `,"tools":` + chatTools, `,"temperature":1`} {
		f, err := ReadFile(fileOf(t, `{"messages":[`+userTurn+`]`+more+`}`), 0, Length{}, 0)
		testbench.Must(t, err)
		digests[f.Digest] = true
	}
	if len(digests) != 5 {
		t.Errorf("five files have %d digests", len(digests))
	}
}

func TestADatasetTakesOnlyWhatIsOneText(t *testing.T) {
	path := fileOf(t, `{"messages":[`+systemTurn+`,`+userTurn+`,`+answerTurn+`]}`+"\n"+`{"conversations":[{"from":"human","value":"one"}]}`)
	got, _, err := Dataset{Source: path}.Load(t.Context(), nil)
	if err != nil || !slices.Equal(got, []string{"be brief\n\nhi", "one"}) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, line := range []string{`{"messages":[` + userTurn + `,` + answerTurn + `,` + userTurn + `]}`, `{"messages":[` + userTurn + `],"tools":` + chatTools + `}`} {
		_, _, err := Dataset{Source: fileOf(t, line)}.Load(t.Context(), nil)
		if err == nil || !strings.Contains(err.Error(), "task.dataset.input_file") {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

// contents gives the texts of the messages of the first requests, with their tags.
func contents(t *testing.T, count int, salt int64, lines ...string) (texts [][]string) {
	f, err := ReadFile(fileOf(t, strings.Join(lines, "\n")), 0, Length{}, 0)
	testbench.Must(t, err)
	mix := &Mix{Texts: f, Batch: 1, Tags: NewTags(salt)}
	for n := range count {
		var own []string
		for _, message := range mix.Item(n).Messages {
			own = append(own, firstText(message).Str)
		}
		texts = append(texts, own)
	}
	return texts
}

func TestTagsKeepWhatMessagesShareAndNoMore(t *testing.T) {
	first := `{"messages":[` + systemTurn + `,` + userTurn + `]}`
	longer := `{"messages":[` + systemTurn + `,` + userTurn + `,` + answerTurn + `,` + userTurn + `]}`
	got := contents(t, 3, 1, first, longer)
	if got[0][0] != "be brief" {
		t.Errorf("the one system prompt became %q", got[0][0])
	}
	if !slices.Equal(got[0], got[1][:2]) {
		t.Errorf("a conversation no longer begins as its first turn does: %q", got)
	}
	if got[2][1] == got[0][1] || contents(t, 1, 2, first, longer)[0][1] == got[0][1] {
		t.Errorf("another pass or run repeats %q", got[0][1])
	}
	got = contents(t, 3, 1, first, strings.Replace(first, "be brief", "a document", 1))
	if got[2][0] == got[0][0] || got[0][1] != "hi" {
		t.Errorf("of several system prompts, each is to have the tag: %q", got)
	}
}

func TestAnyMessageIsTheSameButForItsTag(t *testing.T) {
	testbench.Property(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		withText := func(text string) json.RawMessage { return newMessage("user", text) }
		if rapid.Bool().Draw(t, "in parts") {
			withText = func(text string) json.RawMessage {
				return newMessage("user", []map[string]any{{"image_url": map[string]string{"text": "no"}}, {"text": text}})
			}
		}
		tags := NewTags(rapid.Int64().Draw(t, "salt"))
		got := tags.BeforeAll(Item{Messages: []json.RawMessage{withText(text)}}, 3).Messages[0]
		want := withText(tags.Before(text, 3))
		if string(got) != string(want) {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func TestSampling(t *testing.T) {
	path := fileOf(t, `[{"text":"a"},{"text":"b"},{"text":"c"},{"text":"d"},{"text":"e"},{"text":"f"}]`)
	taken := func(sampling string, count int) (prompts string) {
		f, err := Layout{Sampling: sampling}.ReadFile(path, 0, Length{}, 1)
		testbench.Must(t, err)
		for n := range count {
			item := f.Item(n)
			if item.Question.Text != item.Prompt || item.Question.Row != int(item.Prompt[0]-'a')+1 {
				t.Errorf("%s: %q has the question %+v", sampling, item.Prompt, item.Question)
			}
			prompts += item.Prompt
		}
		return prompts
	}
	// As Python's random.Random(1).shuffle orders them.
	if got := taken(Shuffled, 7); got != "cdfaebc" {
		t.Errorf("shuffled, got %s", got)
	}
	drawn := taken(Random, 600)
	if count := strings.Count(drawn, "f"); count < 70 || count > 130 || drawn[:6] == drawn[6:12] {
		t.Errorf("drawn at random, got %.30s, with the last %d times in 600", drawn, count)
	}
}

func TestAFolderOfPoolsGivesOneOfEach(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{"a.jsonl": `{"text":"question"}`, "b.jsonl": `{"image":"page.png"}`, "c.jsonl": `{"texts":["context"]}`} {
		testbench.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	f, err := Layout{Format: RandomPool}.ReadFile(dir, 0, Length{}, 1)
	testbench.Must(t, err)
	f.JoinTexts()
	got := sent(f.Item(0))
	if got != "question\ncontext "+filepath.Join(dir, "page.png") {
		t.Errorf("got %q", got)
	}
}

func TestAFileThatIsSaidToBeAIPerfsHasItsExtraSent(t *testing.T) {
	f, err := Layout{Format: SingleTurn}.ReadFile(fileOf(t, `{"text":"a","id":1,"extra":{"top_k":1}}`), 0, Length{}, 0)
	testbench.Must(t, err)
	got := sent(f.Item(0))
	if got != `a {"top_k":1}` {
		t.Errorf("got %s", got)
	}
}
