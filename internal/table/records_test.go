package table

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestRecordsThatWouldBeMisreadAreRefused(t *testing.T) {
	const table = "id,start_s,ok\n0,1.5,true\n1,2.5,true\n"
	object := `{"start_s":1,"end_s":2,"text":"` + strings.Repeat("x", 1000) + "\"}\n"
	long := strings.Repeat(object, headBytes/1000)
	for text, want := range map[string]string{
		table + "2,3.5\n":                          "",
		table + "sum,3.5,true\nsum,4.5,true\n":     "",
		long + `{"start_s":1,"ok":null,"other":1}`: "",
		table + "2,3,5,true\n":                     "line 4: it has 4 cells",
		table + "2,3.":                             "line 4: it is cut short",
		table + "Total,4,\n":                       `line 4: "Total" seems to sum up`,
		long + `{"start_s":1,"OK":false}`:          `line 1049: the key "OK" is on none of the first lines`,
	} {
		s, err := New("log", strings.NewReader(text))
		testbench.Must(t, err)
		_, err = s.Find("ok success")
		testbench.Must(t, err)
		if err := s.EachRecord(func(Row) error { return nil }); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", text[len(text)-20:], err, want)
		}
	}
}

func TestATitleMayRepeatItsUnitInTheRowBelow(t *testing.T) {
	s, err := New("log", strings.NewReader("id,start_s,Latency\n-,s,ms\n0,1,2\n1,3,4\n"))
	testbench.Must(t, err)
	if start, _ := s.Find("begin start"); start.At != 1 || start.Unit != "s" || s.Header[2] != "Latency [ms]" {
		t.Errorf("got %+v in %q", start, s.Header)
	}
}
