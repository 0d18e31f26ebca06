package journalfile

import (
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// usualRequest is a streamed reply with its counts, an hour into a run.
func usualRequest(id int) journal.Request {
	start := time.Hour + time.Duration(id)*1234567
	return journal.Request{
		Phase: journal.Measured, ID: id, Model: "org/model-8b", Start: start, Lag: 54321,
		FirstToken: new(start + 41234567), SecondToken: new(start + 51234567), LastToken: new(start + 1941234567), End: new(start + 1941334567),
		AskedInput: new(550), AskedOutput: new(200), InputTokens: new(561), OutputTokens: new(200), TokenSource: "usage", FinishReason: "length",
	}
}

func usualReading(i int) journal.Reading {
	at := time.Hour + time.Duration(i)*61234567
	return journal.Reading{Device: i % 2, Since: at - 61234567, At: at, Joules: new(float64(123456789+i*21) / 1000), Watts: new(345.678)}
}

func benchmarkWriting(b *testing.B, r journal.Record) {
	b.ReportAllocs()
	var line []byte
	for b.Loop() {
		line, _ = appendLine(line[:0], r)
	}
	b.ReportMetric(float64(len(line)), "B/line")
}

func BenchmarkWritingARequest(b *testing.B) {
	benchmarkWriting(b, journal.Record{Request: new(usualRequest(1))})
}

func BenchmarkWritingAReading(b *testing.B) {
	benchmarkWriting(b, journal.Record{Reading: new(usualReading(1))})
}

func benchmarkReading(b *testing.B, record journal.Record) {
	b.ReportAllocs()
	line, err := appendLine(nil, record)
	testbench.Must(b, err)
	r := reader{log: &journal.Log{}}
	for b.Loop() {
		_ = r.line(line)
	}
	if r.log.Damaged > 0 {
		b.Fatalf("%s was not read", line)
	}
}

func BenchmarkReadingARequest(b *testing.B) {
	benchmarkReading(b, journal.Record{Request: new(usualRequest(1))})
}

func BenchmarkReadingAReading(b *testing.B) {
	benchmarkReading(b, journal.Record{Reading: new(usualReading(1))})
}

func BenchmarkPackingARequest(b *testing.B) {
	b.ReportAllocs()
	r := usualRequest(1)
	var list journal.Requests
	for b.Loop() {
		list.Add(r)
	}
}

func BenchmarkUnpackingARequest(b *testing.B) {
	b.ReportAllocs()
	list := journal.RequestsOf(usualRequest(1))
	for b.Loop() {
		list.Any(func(r journal.Request) bool { return r.CutOff })
	}
}
