package estimate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func add(ctx context.Context, path, name string, p *Profile) (*Book, error) {
	return Update(ctx, path, func(b *Book) error { return b.Add(name, p, false) })
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	path := filepath.Join(t.TempDir(), DefaultFile)
	testbench.Property(t, func(rt *rapid.T) {
		name := rapid.String().Filter(func(s string) bool { return CheckName(s) == nil }).Draw(rt, "name")
		devices := card(func(d *sensor.Device) { d.Name = string(rapid.SliceOf(rapid.Byte()).Draw(rt, "card")) })
		setup := SetupOf(devices)
		setup.Model = rapid.String().Draw(rt, "model")
		p := NewProfile(setup, drawRows(rt))
		written, err := Update(t.Context(), path, func(b *Book) error {
			b.Profiles, b.Idle = nil, []Idle{NewIdle(devices, energy.Estimate{Value: 70, Low: 69.5, High: 71})}
			return b.Add(name, p, false)
		})
		read, readErr := Load(path)
		if err != nil || readErr != nil || !reflect.DeepEqual(written, read) || read.IdleOf(devices) == nil {
			rt.Fatalf("wrote %+v (%v), and read %+v (%v)", written, err, read, readErr)
		}
	})
}

func TestMergesInAnyOrderAndNumberHoldEachRecordingOnce(t *testing.T) {
	testbench.Property(t, func(t *rapid.T) {
		books, want := []*Book{{}, {}, {}}, 0
		someBook := rapid.SampledFrom(books)
		for range rapid.IntRange(1, 20).Draw(t, "steps") {
			var err error
			if n := rapid.IntRange(0, 3).Draw(t, "rows"); n > 0 {
				want += n
				err = someBook.Draw(t, "into").Add(rapid.SampledFrom([]string{"a", "b"}).Draw(t, "name"), NewProfile(SetupOf(card(nil)), tokenRows(n)), false)
			} else {
				err = someBook.Draw(t, "into").Merge(someBook.Draw(t, "from"))
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		all, got := &Book{}, 0
		for _, b := range books {
			if err := all.Merge(b); err != nil {
				t.Fatal(err)
			}
		}
		for _, p := range all.Profiles {
			got += len(p.Rows())
		}
		if got != want {
			t.Fatalf("%d rows were recorded, and %d are left", want, got)
		}
	})
}

func TestRowsOfAnotherSetupAreNotPooled(t *testing.T) {
	for want, change := range map[string]func(*Profile){
		"basis: measured, not modelled":   func(p *Profile) { p.Setup.Basis = sensor.Modelled },
		"method: alone, not live":         func(p *Profile) { p.Setup.Method = Live },
		"locked clock in MHz: 0, not 900": func(p *Profile) { p.Setup.LockedClockMHz = 900 },
		"model: none, not llama":          func(p *Profile) { p.Setup.Model = "llama" },
		"concurrency: 1, not 2":           func(p *Profile) { p.Setup.Method, p.Setup.Concurrency = Live, 2 },
		"H100, not unknown hardware":      func(p *Profile) { p.Setup.Devices = nil },
		"driver: 550, not 570":            func(p *Profile) { p.Setup.Devices[0].Driver = "570" },
		"sized by: tokens, not magnitude": func(p *Profile) { p.Recordings[0].Rows[0].Size = Size{Magnitude: 1} },
	} {
		var b, other Book
		for _, driver := range []string{"", "550"} {
			testbench.Must(t, b.Add("p", NewProfile(SetupOf(card(func(d *sensor.Device) { d.Driver = driver })), tokenRows(1)), false))
		}
		p := NewProfile(SetupOf(card(nil)), tokenRows(1))
		change(p)
		testbench.Must(t, other.Add("p", p, false))
		for _, err := range []error{b.Add("p", p, false), b.Merge(&other)} {
			if !errors.Is(err, ErrSetup) || !strings.Contains(err.Error(), want) {
				t.Errorf("want %q; got %v", want, err)
			}
		}
		if err := b.Add("p", p, true); err != nil || len(b.Profiles["p"].Rows()) != 1 {
			t.Errorf("%s, with a reset: %v", want, err)
		}
	}
}

func goodFile(t testing.TB) (path, text string) {
	path = filepath.Join(t.TempDir(), DefaultFile)
	_, err := add(t.Context(), path, "p", NewProfile(SetupOf(card(nil)), []Row{NewRow(Size{Input: 8, Output: 32}, 1.5), NewRow(Size{Input: 9, Output: 64}, 3)}))
	testbench.Must(t, err)
	data, err := os.ReadFile(path)
	testbench.Must(t, err)
	return path, string(data)
}

func TestABadFileIsExplainedAndLeftAsItIs(t *testing.T) {
	_, good := goodFile(t)
	var many strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&many, "[profiles.p%d]\n", i)
	}
	for _, c := range [][2]string{
		{good + many.String(), "over the limit of 1000 profiles"},
		{strings.Replace(good, "rows = [", "rows = ["+strings.Repeat("{joules = 1},\n", 100_000), 1), `the key "joules" is unknown`},
		{"[llama]\nmean = 3.2\n", "is not a file of wattmark's profiles"},
		{"\x00\x01\xff", "is not a file of wattmark's profiles"},
		{strings.Replace(good, "profiles/1", "profiles/4", 1) + "[[new", "use a newer wattmark"},
		{strings.Replace(good, "profiles/1", "profiles/10", 1), `is in format "wattmark.profiles/10", and this wattmark reads wattmark.profiles/1`},
		{good + "doubts = " + strings.Repeat("[", 100_000), "10000 levels deep"},
		{good[:len(good)-20], "is damaged at line"},
		{strings.Replace(good, "method", "colour = 1\nmethod", 1), "colour"},
		{strings.Replace(good, "= 1.5", "= 'x'", 1), "is damaged at line"},
		{strings.Replace(good, "= 1.5", "= nan", 1), "row 1: energy_j"},
		{strings.Replace(good, ", energy_j = 1.5", "", 1), "row 1: energy_j"},
		{strings.Replace(good, "= 64", "= -64", 1), "row 2: 9 input and -64 output"},
		{strings.Replace(good, "input_tokens = 9, output_tokens = 64", "magnitude = 7", 1), "row 2: it is sized by magnitude"},
		{strings.Replace(good, "'measured'", "'guessed'", 1), "guessed"},
		{good + "run = {step_s = 1.0}\n", "its run lacks"},
		{good + "run = {step_s = 1.0, above_idle_w = [nan], requests = [{latency_s = 1.0}]}\n", "a power or an error out of range"},
		{good + "run = {step_s = 1.0, above_idle_w = [9.0], requests = [{latency_s = 1.0, ttft_s = 2.0}]}\n", "request 1 of its run"},
		{strings.Split(good, "[[profiles.p.recordings]]")[0], "no recordings"},
		{good + "[[idle]]\ndevices = ['a']\nbasis = 'measured'\n", "idle entry 1"},
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, "theirs.toml")
		testbench.Must(t, os.WriteFile(path, []byte(c[0]), 0o600))
		_, err := Update(t.Context(), path, func(*Book) error { return nil })
		if err == nil || !strings.Contains(err.Error(), c[1]) || !strings.HasPrefix(err.Error(), path) {
			t.Errorf("want %q; got %v", c[1], err)
		}
		after, _ := os.ReadFile(path)
		if beside, _ := os.ReadDir(dir); string(after) != c[0] || len(beside) != 1 {
			t.Errorf("%s: the file changed, or gained neighbours: %v", c[1], beside)
		}
	}
}

func TestAHugeFileIsRefused(t *testing.T) {
	path, _ := goodFile(t)
	testbench.Must(t, os.Truncate(path, maxFileBytes+1))
	if _, err := Load(path); err == nil || !strings.HasPrefix(err.Error(), path+" is over 64 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestAnEditedFileIsRefusedOrStillAnswers(t *testing.T) {
	path, good := goodFile(t)
	testbench.Property(t, func(t *rapid.T) {
		from := rapid.IntRange(0, len(good)).Draw(t, "from")
		to := rapid.IntRange(from, min(from+40, len(good))).Draw(t, "to")
		edited := good[:from] + rapid.StringOfN(rapid.RuneFrom([]rune("-09e[]{}=,.'#\n ")), 0, 3, -1).Draw(t, "text") + good[to:]
		if err := os.WriteFile(path, []byte(edited), 0o600); err != nil {
			t.Fatal(err)
		}
		b, err := Load(path)
		if err != nil {
			if !strings.Contains(err.Error(), "left as it is") {
				t.Fatal(err)
			}
			return
		}
		for _, name := range b.Names() {
			if _, err := b.Summarize(name); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestAWriteKeepsALinkAndPermissionsAndWaitsItsTurn(t *testing.T) {
	path, _ := goodFile(t)
	link := filepath.Join(t.TempDir(), "link.toml")
	if err := os.Symlink(path, link); err != nil {
		t.Skip(err)
	}
	testbench.Must(t, os.Chmod(path, 0o660))
	_, err := Update(t.Context(), link, func(b *Book) error {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
		defer cancel()
		if _, err := Update(ctx, path, func(*Book) error { return nil }); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a second writer got %v", err)
		}
		return b.Add("q", NewProfile(SetupOf(card(nil)), tokenRows(1)), false)
	})
	testbench.Must(t, err)
	b, err := Load(path)
	testbench.Must(t, err)
	if info, _ := os.Stat(path); !slices.Equal(b.Names(), []string{"p", "q"}) || info.Mode().Perm() != 0o660 {
		t.Errorf("got %v, with mode %v", b.Names(), info.Mode())
	}
}

func TestAProfileWithoutWeightsLearnsThemAndThenKeepsToThem(t *testing.T) {
	path := filepath.Join(t.TempDir(), DefaultFile)
	add := func(weights string) (*Book, error) {
		setup := Setup{Basis: Unstated, Method: Given, Weights: weights}
		p := NewProfile(setup, []Row{NewRow(Size{Input: 1, Output: 1}, 1)})
		return Update(t.Context(), path, func(b *Book) error { return b.Add("chat", p, false) })
	}
	for _, step := range [][2]string{{"", format}, {"files:a", secondFormat}, {"", secondFormat}} {
		book, err := add(step[0])
		testbench.Must(t, err)
		if book.Format != step[1] {
			t.Errorf("after %q, the format is %s", step[0], book.Format)
		}
	}
	if _, err := add("files:b"); !errors.Is(err, ErrSetup) {
		t.Errorf("got %v", err)
	}
}

// Each optional key is set alone, so one that is added without a thought for the format fails here.
func TestAKeyThatTheFirstFormatLacksMakesItTheSecond(t *testing.T) {
	firstKeys := []string{"basis", "method", "model", "engine", "concurrency", "devices", "id", "taken", "doubts", "rows"}
	for _, part := range []func(*Profile) any{
		func(p *Profile) any { return &p.Setup },
		func(p *Profile) any { return &p.Recordings[0] },
	} {
		for field := range reflect.TypeOf(part(NewProfile(Setup{}, nil))).Elem().Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("toml"), ",")
			if slices.Contains(firstKeys, key) || key == "run" || key == "locked_clock_mhz" { // which make it the third
				continue
			}
			p := NewProfile(SetupOf(card(nil)), tokenRows(1))
			value := reflect.ValueOf(part(p)).Elem().FieldByIndex(field.Index)
			if value.CanFloat() {
				value.SetFloat(0.1)
			} else {
				value.SetString("a")
			}
			path, before := goodFile(t)
			if !strings.Contains(before, "format = 'wattmark.profiles/1'") {
				t.Fatalf("with no such key, got %s", before)
			}
			_, err := add(t.Context(), path, "q", p)
			testbench.Must(t, err)
			book, err := Load(path)
			testbench.Must(t, err)
			if book.Format != "wattmark.profiles/2" {
				t.Errorf("with %s, the format is %s", key, book.Format)
			}
		}
	}
}
