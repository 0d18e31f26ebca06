//go:build unix

package e2e

import (
	"cmp"
	"math"
	"strings"
	"testing"
)

// Each of these makes one comparison. They stop the test, as the next line may rely on it.

func wantEqual[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func wantOther[T comparable](t testing.TB, got, unwanted T) {
	t.Helper()
	if got == unwanted {
		t.Fatalf("want anything but %#v", got)
	}
}

func wantKnown[T any](t testing.TB, got *T) {
	t.Helper()
	if got == nil {
		t.Fatalf("got no %T", got)
	}
}

func wantNear(t testing.TB, got, want, tolerance float64) {
	t.Helper()
	if math.Abs(got-want) > tolerance {
		t.Fatalf("got %g, want %g within %g", got, want, tolerance)
	}
}

func wantAtLeast[T cmp.Ordered](t testing.TB, got, least T) {
	t.Helper()
	if got < least {
		t.Fatalf("got %v, want at least %v", got, least)
	}
}

func wantAtMost[T cmp.Ordered](t testing.TB, got, most T) {
	t.Helper()
	if got > most {
		t.Fatalf("got %v, want at most %v", got, most)
	}
}

func wantAbove[T cmp.Ordered](t testing.TB, got, limit T) {
	t.Helper()
	if got <= limit {
		t.Fatalf("got %v, want more than %v", got, limit)
	}
}

func wantBelow[T cmp.Ordered](t testing.TB, got, limit T) {
	t.Helper()
	if got >= limit {
		t.Fatalf("got %v, want less than %v", got, limit)
	}
}

func wantNoText(t testing.TB, text, part string) {
	t.Helper()
	if strings.Contains(text, part) {
		t.Fatalf("want no %q in:\n%s", part, text)
	}
}
