package genaiperf

import (
	"io"
	"iter"
	"maps"
	"slices"
	"strconv"

	"github.com/wattmark/wattmark/internal/meter/journal"
)

// sessionBatch is about how many requests are held at once, in some 400 bytes each.
const sessionBatch = 50_000

// writeSessions adds the sessions key, if there were conversations. Their statistics
// are many times the size of their requests, so each is written as it is made.
func writeSessions(w io.Writer, metrics []metric, requests iter.Seq[journal.Request], batch int) error {
	var ids []int // one for each request
	for r := range requests {
		if r.Session != 0 {
			ids = append(ids, r.Session)
		}
	}
	if ids == nil {
		return nil
	}
	slices.Sort(ids)
	if _, err := io.WriteString(w, ",\n  \"sessions\": {"); err != nil {
		return err
	}
	for written := 0; len(ids) > 0; {
		from := ids[0]
		to := ids[min(batch, len(ids))-1]
		sessions := map[int][]journal.Request{}
		for r := range requests {
			if r.Session >= from && r.Session <= to {
				sessions[r.Session] = append(sessions[r.Session], r)
			}
		}
		for _, id := range slices.Sorted(maps.Keys(sessions)) {
			if err := (member{strconv.Itoa(id), sessionFigures(metrics, sessions[id]).object(metrics)}).write(w, written, 2); err != nil {
				return err
			}
			written++
		}
		next, _ := slices.BinarySearch(ids, to+1)
		ids = ids[next:]
	}
	_, err := io.WriteString(w, "\n  }")
	return err
}

// sessionFigures gives rates over the conversation's own time, pauses included.
func sessionFigures(metrics []metric, turns []journal.Request) summaries {
	f := distributions(metrics, slices.Values(turns), len(turns))
	start := turns[0].Start
	end := *turns[0].End
	tokens := 0.0
	count := float64(len(turns))
	for _, r := range turns {
		start = min(start, r.Start)
		end = max(end, *r.End)
		tokens += orNaN(r.OutputTokens)
	}
	seconds := (end - start).Seconds()
	f[requestCount], f[requestThroughput], f[tokenThroughput] = single(count), single(count/seconds), single(tokens/seconds)
	return f
}
