package journalfile

import (
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/journal/runlog"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// usualRequest is a streamed reply with its counts, an hour into a run.
func usualRequest() journal.Request {
	const start = time.Hour + 1234567
	return journal.Request{
		Phase: journal.Measured, ID: 1, Model: "org/model-8b", Start: start, Lag: 54321,
		FirstToken: new(start + 41234567), SecondToken: new(start + 51234567), LastToken: new(start + 1941234567), End: new(start + 1941334567),
		AskedInput: new(550), AskedOutput: new(200), InputTokens: new(561), OutputTokens: new(200), TokenSource: "usage", FinishReason: "length",
	}
}

func usualReading() journal.Reading {
	const at = time.Hour + 61234567
	return journal.Reading{Device: 1, Since: at - 61234567, At: at, Joules: new(123456.81), Watts: new(345.678)}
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
	benchmarkWriting(b, journal.Record{Request: new(usualRequest())})
}

func BenchmarkWritingAReading(b *testing.B) {
	benchmarkWriting(b, journal.Record{Reading: new(usualReading())})
}

func benchmarkReading(b *testing.B, record journal.Record) {
	b.ReportAllocs()
	line, err := appendLine(nil, record)
	testbench.Must(b, err)
	r := reader{log: &runlog.Log{}}
	for b.Loop() {
		_ = r.line(line)
	}
	if r.log.Damaged > 0 {
		b.Fatalf("%s was not read", line)
	}
}

func BenchmarkReadingARequest(b *testing.B) {
	benchmarkReading(b, journal.Record{Request: new(usualRequest())})
}

func BenchmarkReadingAReading(b *testing.B) {
	benchmarkReading(b, journal.Record{Reading: new(usualReading())})
}

func BenchmarkPackingARequest(b *testing.B) {
	b.ReportAllocs()
	r := usualRequest()
	var list runlog.Requests
	for b.Loop() {
		list.Add(r)
	}
}

func BenchmarkUnpackingARequest(b *testing.B) {
	b.ReportAllocs()
	list := runlog.RequestsOf(usualRequest())
	for b.Loop() {
		list.Any(func(r journal.Request) bool { return r.CutOff })
	}
}
