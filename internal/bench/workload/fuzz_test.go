package workload

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

// Whatever the format, prompts are UTF-8 and not blank, and a text file's are the same with CRLF.
func FuzzPrompts(f *testing.F) {
	extensions := []string{"", ".txt", ".csv", ".jsonl"}
	for i, seed := range []string{"Title\nid;Prompt\n1;\"a\n\"\"b\"\"\"\n2;c\n", "one\n\n two\n", "text,source\na,b\n", `{"_a":1}` + "\n" + `{"text":"a","source":1,"image":"b"}`} {
		f.Add([]byte(seed), uint8(i))
	}
	f.Add([]byte(`{"url":"/v1/responses","body":{"instructions":"a","input":[{"role":"user","content":[{"type":"input_text","text":"b"}]}]}}`), uint8(3))
	f.Add([]byte(`[{"conversations":[{"from":"human","value":"a"}],"tools":"[{\"name\":1}]"},`+"\n"+`{"messages":[{"role":"user","content":"b"},{"role":"tool"}]}]`), uint8(0))
	f.Fuzz(func(t *testing.T, data []byte, kind uint8) {
		extension := extensions[int(kind)%len(extensions)]
		rows, err := parse(data, extension)
		checkPrompts(t, rows, err)
		if err == nil && !bytes.Contains(data, []byte("\r")) && !bytes.HasPrefix(data, []byte(parquetMagic)) {
			if same, err := parse(bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n")), extension); err != nil || !reflect.DeepEqual(same, rows) {
				t.Fatalf("got %+v, but with CRLF %+v, %v", rows, same, err)
			}
		}
	})
}

func FuzzParquet(f *testing.F) {
	f.Add(parquetOf(f, "one", "", "three"))
	f.Fuzz(func(t *testing.T, data []byte) {
		rows, err := parseParquet(data)
		checkPrompts(t, rows, err)
	})
}

func checkPrompts(t *testing.T, rows []promptRow, err error) {
	if err != nil && !strings.Contains(err.Error(), "; ") {
		t.Fatalf("no fix in: %v", err)
	}
	for _, r := range rows {
		if !utf8.ValidString(r.prompt) || strings.TrimSpace(r.prompt) == "" && r.image == "" && r.images == nil {
			t.Fatalf("got %+v", r)
		}
		for _, message := range NewTags(1).BeforeAll(Item{Messages: r.more.messages}, 0).Messages {
			if !json.Valid(message) {
				t.Fatalf("with its tag, a message is %s", message)
			}
		}
	}
}

// A trace is refused by name, or its times run forwards from 0 and its lengths are within the limit.
func FuzzTrace(f *testing.F) {
	f.Add([]byte("TIMESTAMP,ContextTokens,GeneratedTokens\n2023-11-16 18:15:46.25,1200,4\n2023-11-16 18:15:47.75,30,5\n"))
	f.Add([]byte("time_s;input_tokens;output_tokens\n7e9;1.200;4\n-1,5;30;5\n"))
	f.Add([]byte(`{"timestamp":5.5,"input_length":600,"hash_ids":[1,2],"top_k":1}` + "\n" + `{"session_id":1,"delay":2,"text":"a"}`))
	f.Add([]byte(`[{"turns":[{"role":"system","text":"a"},{"texts":["b"],"delay":1},"c"]},{"payload":{"input":[{"type":"x"}]},"input_length":40,"hash_ids":["a",2,3]}]`))
	f.Fuzz(func(t *testing.T, text []byte) {
		trace, err := Layout{}.traceOf("trace", text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "trace") {
				t.Fatalf("the file is not named in: %v", err)
			}
			return
		}
		entries := trace.entries
		for _, e := range entries {
			if e.pause < 0 || min(e.input, e.output) < 0 || max(e.input, e.output, trace.BlockTokens*len(e.hashes)) > maxLength || (e.at < entries[0].at) != (e.at-entries[0].at < 0) {
				t.Fatalf("got %+v after %+v", e, entries[0])
			}
		}
	})
}
