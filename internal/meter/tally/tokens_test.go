package tally

import "testing"

func TestACachedCountThatIsLeftOutIsZeroIfOthersHaveOne(t *testing.T) {
	log := example()
	if got := compute(t, log).Result.Requests.CachedTokens; got != nil {
		t.Errorf("with no count at all, got %d", *got)
	}
	log.Requests[1].CachedTokens = new(90)
	got := compute(t, log).Result.Requests.CachedTokens
	if got == nil {
		t.Fatal("got no total")
	}
	if *got != 90 {
		t.Errorf("got %d", *got)
	}
	log.Requests[0].TokenSource = "chunks"
	if got := compute(t, log).Result.Requests.CachedTokens; got != nil {
		t.Errorf("with a reply that has no usage, got %d", *got)
	}
}

func TestTheTokensOfTheFirstEventAreNotAmongThoseThatCameLater(t *testing.T) {
	r := example().Requests[0] // 26 tokens, over 2.5 s
	for first, want := range map[int]float64{0: 100, 16: 250} {
		r.FirstTokens = first
		if got, _ := interTokenGap(r); got != want {
			t.Errorf("with %d first, got %g ms, want %g", first, got, want)
		}
	}
}
