package workload

import (
	"errors"
	"slices"
)

// mergePools makes each row of one drawn from every pool, as AIPerf does of a folder's files. There
// are as many as the largest pool has.
func mergePools(pools [][]promptRow, seed int64) ([]promptRow, error) {
	const poolSeeds = 0x706f6f6c
	largest := 0
	for _, pool := range pools {
		largest = max(largest, len(pool))
	}
	merged := make([]promptRow, largest)
	for i := range merged {
		random := randomFor(seed^poolSeeds, i)
		var texts []string
		row := &merged[i]
		for _, pool := range pools {
			drawn := pool[random.IntN(len(pool))]
			if drawn.more.messages != nil || drawn.more.extra != nil {
				return nil, errors.New("it has whole requests, and a pool has only texts and images; give one of its files")
			}
			texts = append(append(texts, drawn.prompt), drawn.more.texts...)
			row.images = append(row.images, drawn.images...)
			row.output = max(row.output, drawn.output)
		}
		texts = slices.DeleteFunc(texts, func(text string) bool { return text == "" })
		if len(texts) > 0 {
			row.prompt = texts[0]
			row.more.texts = texts[1:]
		}
	}
	return merged, nil
}

// place is which prompt request n has, and how often the file has started over by then. Unmeasured
// requests take prompts from the end, in passes below 0.
func (f *File) place(n int) (i, pass int) {
	const drawSeeds = 0x64726177
	switch {
	case n < 0:
		// They keep to the spare ones, if there are any, or the measured would be in the server's cache.
		spare := len(f.prompts) - f.used
		if spare == 0 {
			spare = f.used
		}
		return len(f.prompts) - 1 - (-n-1)%spare, -1 - (-n-1)/spare
	case f.random: // any draw may repeat an earlier one
		return randomFor(f.seed^drawSeeds, n).IntN(f.used), n
	}
	return n % f.used, n / f.used
}
