package source

import (
	"slices"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func timedTasks(t *testing.T, path string) (tasks []Task, err error) {
	trace, err := OpenTrace(path, 0)
	if err != nil {
		return nil, err
	}
	defer trace.Close()
	if _, _, err := trace.ReadTimes(); err != nil {
		return nil, err
	}
	err = trace.Each(t.Context(), func(task Task) error {
		tasks = append(tasks, task)
		return nil
	})
	return tasks, err
}

func TestARealTraceIsReadWhole(t *testing.T) {
	tasks, err := timedTasks(t, testbench.Data(t, "traces/azure-conversation.csv"))
	testbench.Must(t, err)
	if len(tasks) != 19366 {
		t.Fatalf("got %d tasks", len(tasks))
	}
	if want := (estimate.Flight{StartS: 4.314579, Input: 396, Output: 109}); tasks[1].Flight != want {
		t.Errorf("got %+v, want %+v", tasks[1].Flight, want)
	}
}

func TestATraceNamesItsModelsAndSkipsWhatFailed(t *testing.T) {
	got, err := timedTasks(t, tableOf(t, "model,input_tokens,output_tokens,ok\nllama,100,50,true\nqwen,1,2,false\nqwen,0,0,true\n,7,8,true\n"))
	testbench.Must(t, err)
	want := []Task{{Size: estimate.Size{Input: 100, Output: 50}, Model: "llama"}, {Size: estimate.Size{Input: 7, Output: 8}}}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestATracesTimesAsProgramsWriteThem(t *testing.T) {
	arrival := estimate.Flight{StartS: 2.5, Input: 40, Output: 8}
	whole := estimate.Flight{StartS: 2.5, TTFTS: 0.25, LatencyS: 1.5, Input: 40, Output: 8}
	for text, want := range map[string]estimate.Flight{
		"start_s,first_token_s,end_s,input_tokens,output_tokens\n10,,11,1,1\n12.5,12.75,14,40,8\n":                             whole,
		"time_ms,ttft_ms,latency_s,input_tokens,cached_tokens,output_tokens\n0,5,1,1,,1\n2500,250,1.5,100,60,8\n":              whole,
		"start_s,end_s,input_tokens,output_tokens\n10,,1,1\n12.5,,40,8\n":                                                      arrival,
		"Timestamp,Request tokens,Response tokens\n5,1,1\n7.5,40,8\n":                                                          arrival,
		"Timestamp,Request tokens,Response tokens\n5,1,1\n6,9,0\n7.5,40,8\n":                                                   arrival,
		"timestamp,parent_chat_id,input_length,output_length\n5,-1,1,1\n7.5,-1,40,8\n":                                         arrival,
		`{"timestamp":0,"input_length":1,"output_length":1}` + "\n" + `{"timestamp":2500,"input_length":40,"output_length":8}`: arrival,
	} {
		tasks, err := timedTasks(t, tableOf(t, text))
		testbench.Must(t, err)
		if tasks[1].Flight != want {
			t.Errorf("%q: got %+v", text, tasks[1].Flight)
		}
	}
	for text, want := range map[string]string{
		"start_s,end_s,input_tokens,output_tokens\n1,2,1,1\n3,2,1,1\n": "not in that order",
		"start_s,end_s,input_tokens,output_tokens\n1,2,1,1\n3,,1,1\n":  `under "end_s" is not a time`,
		"start_s,latency,input_tokens,output_tokens\n1,250,1,1\n":      "has no unit",
		"timestamp,input_length,output_length\n0,1,1\n2,1,1\n3,1,1\n":  "has no unit",
		`{"timestamp":0.25,"input_length":1,"output_length":1}` + "\n": "has no unit",
	} {
		_, err := timedTasks(t, tableOf(t, text))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: want %q; got %v", text, want, err)
		}
	}
}

func TestTheUserMayGiveTheUnitOfBareTimes(t *testing.T) {
	for unit, want := range map[string]float64{"s": 2, "ms": 0.002} {
		trace, err := OpenTrace(tableOf(t, "timestamp,input_length,output_length\n0,1,1\n2,1,1\n"), 0)
		testbench.Must(t, err)
		defer trace.Close()
		trace.TimeUnit = unit
		_, _, err = trace.ReadTimes()
		testbench.Must(t, err)
		var last float64
		testbench.Must(t, trace.Each(t.Context(), func(task Task) error {
			last = task.Flight.StartS
			return nil
		}))
		if last != want {
			t.Errorf("in %s, the last came after %v s", unit, last)
		}
	}
}
