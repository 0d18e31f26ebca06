package workload

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func (l Layout) traceOfLines(t *testing.T, lines ...string) (*Trace, error) {
	return l.ReadTrace(fileOf(t, strings.Join(lines, "\n")), Length{Mean: 9}, Length{}, 1)
}

func timedAt(key string, times ...string) (lines []string) {
	for _, at := range times {
		lines = append(lines, `{`+key+`:`+at+`,"input_length":20,"output_length":5}`)
	}
	return lines
}

func TestSecondsAreNeverTakenForMilliseconds(t *testing.T) {
	const bare, refused = `"timestamp"`, "look like seconds"
	for name, c := range map[string]struct {
		unit  string
		lines []string
		want  string
	}{
		"with fractions":         {"", timedAt(bare, "0", "0.25", "0.5"), refused},
		"slow, with fractions":   {"", timedAt(bare, "0", "12.5", "61"), refused},
		"whole":                  {"", timedAt(bare, "0", "1", "1", "5"), refused},
		"since 1970":             {"", timedAt(bare, "1700000000", "1700000300"), refused},
		"said to be seconds":     {"s", timedAt(bare, "0", "0.25", "0.5"), "500ms"},
		"said to be ms":          {"ms", timedAt(bare, "0", "0.25", "0.5"), "500µs"},
		"by their key":           {"", timedAt(`"timestamp_s"`, "1", "3.5"), "2.5s"},
		"Bailian's":              {"", timedAt(`"chat_id":1,"parent_chat_id":-1,"type":"text","turn":1,"timestamp"`, "61.114", "62.5"), "1.386s"},
		"Mooncake's bursts":      {"", timedAt(bare, "0", "0", "0", "3052"), "3.052s"},
		"ms with fractions":      {"", timedAt(bare, "0", "250.5"), "250.5ms"},
		"dense ms since 1970":    {"", timedAt(bare, "1700000000000", "1700000000001"), "1ms"},
		"either":                 {"", timedAt(bare, "0", "30"), "30ms, in doubt"},
		"a table, with the unit": {"s", []string{"timestamp,input_length,output_length", "1,20,5", "3,20,5"}, "2s"},
	} {
		trace, err := Layout{TimeUnit: c.unit}.traceOfLines(t, c.lines...)
		got := fmt.Sprint(err)
		if err == nil {
			got = trace.At(trace.Len() - 1).String()
			if trace.CouldBeSeconds {
				got += ", in doubt"
			}
			got += strings.Join(trace.OtherKeys(), " ")
		}
		if got != c.want && (err == nil || !strings.Contains(got, c.want)) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestBurstGPT(t *testing.T) {
	for _, lines := range [][]string{
		{"Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type", "5,ChatGPT,400,20,420,Conversation log", "6,ChatGPT,0,0,0,API log", "8,GPT-4,300,250,550,API log"},
		{"Timestamp,Session ID,Elapsed time,Model,Request tokens,Response tokens,Total tokens,Log Type", "5.0,a,1,ChatGPT,400,20,420,Conversation log", "6.0,,0,ChatGPT,9,0,9,API log", "8.0,,2,GPT-4,300,250,550,API log"},
	} {
		trace, err := Layout{}.traceOfLines(t, lines...)
		testbench.Must(t, err)
		last := trace.Item(1)
		got := fmt.Sprintf("%d of %d, %s, %d in, %d out, model %q", trace.Len(), trace.Len()+trace.Failed, trace.At(1), last.InputTokens, last.OutputTokens, last.Model)
		if got != `2 of 3, 3s, 300 in, 250 out, model ""` {
			t.Errorf("got %s", got)
		}
	}
}

// sharedWords is how many words two of a trace's prompts have, and how many they begin with alike.
func sharedWords(trace *Trace) (first, second, shared int) {
	a, b := strings.Fields(trace.Item(0).Prompt), strings.Fields(trace.Item(1).Prompt)
	for shared < min(len(a), len(b)) && a[shared] == b[shared] {
		shared++
	}
	return len(a), len(b), shared
}

func TestBlocksOfOtherSizesAndHashesOfAnyWidth(t *testing.T) {
	line := func(tokens int, hashes string) string {
		return fmt.Sprintf(`{"input_length":%d,"hash_ids":[%s]}`, tokens, hashes)
	}
	for name, c := range map[string]struct {
		size  int
		lines []string
		want  string
	}{
		"of 16":            {0, []string{line(100, "1,2,3,4,10,20,30"), line(100, "1,2,3,4,11,21,31")}, "100 100 64"},
		"only full ones":   {0, []string{line(100, "1,2,3,4,5,6"), line(100, "1,2,3,4,5,6")}, "100 100 96"},
		"of a given size":  {50, []string{line(100, "1,2"), line(100, "1,3")}, "100 100 50"},
		"of 64 bits":       {0, []string{line(48, "18446744073709551615,-9223372036854775808,18446744073709551614"), line(48, "18446744073709551615,-9223372036854775808,18446744073709551613")}, "48 48 32"},
		"as digests":       {0, []string{line(64, `"9f86d0","aa"`), line(64, `"9f86d0","ab"`)}, "64 64 32"},
		"of either size":   {0, []string{line(1100, "1,2")}, "may be blocks of 512 or of 1024 tokens; say which"},
		"of no one size":   {0, []string{line(1000, "1,2"), line(100, "1,2,3,4,5,6,7")}, "request 2: an input_length of 100"},
		"not of that size": {16, []string{line(100, "1,2")}, "is 7 blocks of 16 tokens, and there are 2"},
		"rounded":          {0, []string{line(20, "1.8446744073709552e19")}, "with all its digits"},
	} {
		trace, err := Layout{BlockTokens: c.size}.traceOfLines(t, c.lines...)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(sharedWords(trace))
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestSmallBlocksAddUpWhereAWordIsNoWholeToken(t *testing.T) {
	trace, err := Layout{}.traceOfLines(t, `{"input_length":1600,"hash_ids":[`+strings.Repeat("7,", 99)+`7]}`)
	testbench.Must(t, err)
	trace.Words.tokensPerWord = 1.39
	words := len(strings.Fields(trace.Item(0).Prompt))
	if words != 1151 {
		t.Errorf("1600 tokens are 1151 words, and got %d", words)
	}
}

// held is the turns of each conversation, and the pauses after them.
func held(s Sessions) (all []string) {
	for session := range s.Len() {
		var turns []string
		for number := range s.Turns(session) {
			turn := s.Turn(session, number)
			turns = append(turns, fmt.Sprint(sent(turn.Item), " ", turn.Pause))
		}
		all = append(all, strings.Join(turns, ", "))
	}
	return all
}

func TestConversationsInEachForm(t *testing.T) {
	for name, c := range map[string]struct {
		format      string
		lines, want []string
	}{
		"AIPerf's": {
			"",
			[]string{`{"type":"multi_turn","session_id":"s","turns":[{"role":"system","text":"be brief"},{"text":"hi"},{"text":"b","delay":70,"output_length":4}]}`, `{"turns":[{"text":"c"}]}`},
			[]string{madeSystem + ` {"content":"hi","role":"user"} 70ms, b <=4 0s`, "c 0s"},
		},
		"MT-Bench's": {"", []string{`{"question_id":1,"turns":["a","b"]}`, `{"turns":["c"]}`}, []string{"a 0s, b 0s", "c 0s"}},
		"ShareGPT's": {
			MultiTurn,
			[]string{`[{"conversations":[]},`, `{"conversations":[{"from":"human","value":"a"},{"from":"gpt","value":"no"},{"from":"human","value":"b"}]}]`},
			[]string{"a 0s, b 0s"},
		},
		"AIPerf's delay is before a turn":   {MooncakeTrace, []string{`{"session_id":1,"text_input":"a"}`, `{"session_id":1,"text_input":"b","delay":70,"note":1,"extra":{"seed":2}}`}, []string{`a 70ms, b {"seed":2} 0s`}},
		"GenAI-Perf's is after its reply":   {"", []string{`{"session_id":1,"text_input":"a"}`, `{"session_id":1,"text_input":"b","delay":70}`}, []string{"a 0s, b 70ms"}},
		"a trace of messages and a payload": {"", []string{`{"messages":[` + systemTurn + `,` + userTurn + `],"output_length":2,"seed":1}`, `{"payload":{"prompt":"a","max_tokens":3}}`}, []string{systemTurn + " " + userTurn + ` {"seed":1} <=2 0s`, "a <=3 0s"}},
	} {
		trace, err := Layout{Format: c.format}.traceOfLines(t, c.lines...)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		got := held(trace.Sessions(&Mix{Texts: trace, Batch: 1}, 1))
		if !slices.Equal(got, c.want) {
			t.Errorf("%s:\ngot  %q\nwant %q", name, got, c.want)
		}
	}
}

func TestConversationsKeepToAnyLimits(t *testing.T) {
	trace, err := Layout{}.traceOfLines(t, `{"turns":["a","b","c"]}`, `{"turns":["d"]}`, `{"turns":["e","f"]}`)
	testbench.Must(t, err)
	all := trace.Sessions(&Mix{Texts: trace, Batch: 1, Tags: NewTags(1)}, 1)
	testbench.Property(t, func(t *rapid.T) {
		sessions, turns := rapid.IntRange(0, 9).Draw(t, "sessions"), rapid.IntRange(0, 20).Draw(t, "turns")
		most := sessions
		if sessions == 0 {
			most = map[bool]int{true: 3, false: 20}[turns == 0]
		}
		want := strings.Join(slices.Repeat([]string{"abc", "d", "ef"}, 7)[:most], "")
		if turns > 0 {
			want = want[:min(turns, len(want))]
		}
		limited := all.Limit(sessions, turns)
		got, openings := "", map[string]bool{}
		for session := range limited.Len() {
			openings[limited.Turn(session, 0).Item.Prompt] = true
			for number := range limited.Turns(session) {
				got += limited.Turn(session, number).Item.Prompt[len(limited.Turn(session, number).Item.Prompt)-1:]
			}
		}
		if got != want || len(openings) != limited.Len() {
			t.Fatalf("got %s with %d openings for %d conversations, want %s", got, len(openings), limited.Len(), want)
		}
	})
}

func TestAFirstLineShowsWhatIsNoFileOfPrompts(t *testing.T) {
	for line, want := range map[string]Glimpse{
		`{"text":"a","input_length":5,"timestamp":1}`:                      {},
		"\uFEFF\r\n" + `{"_note":1}` + "\n" + `{"turns":[]}`:               {Format: MultiTurn, Untimed: true},
		`{"input_length":5,"session_id":"a"}`:                              {Format: MooncakeTrace, Untimed: true, InSession: true},
		`{"input_length":5,"timestamp":1,"chat_id":1,"parent_chat_id":-1}`: {Format: BailianTrace},
		"plain words": {},
	} {
		got := Peek(fileOf(t, line))
		if got != want {
			t.Errorf("%s: got %+v, want %+v", line, got, want)
		}
	}
}

func TestBesideALengthAnObjectIsAFieldOfTheRequest(t *testing.T) {
	trace, err := Layout{}.traceOfLines(t, `{"input_length":5,"params":{"top_k":1}}`)
	testbench.Must(t, err)
	got := fmt.Sprint(trace.Item(0).Extra)
	if got != "map[params:map[top_k:1]]" {
		t.Errorf("got %s", got)
	}
}
