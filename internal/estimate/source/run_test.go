package source

import "testing"

func TestConcurrencyIsThatOfTheLoopDespiteItsRaggedEnd(t *testing.T) {
	var events []event
	for lane := range 8 {
		for n := range 3 {
			length := 1 + float64(lane)/20
			events = append(events, event{float64(n) * length, +1}, event{float64(n+1)*length - 0.001, -1})
		}
	}
	if got := concurrency(events); got != 8 {
		t.Errorf("got %d", got)
	}
}
