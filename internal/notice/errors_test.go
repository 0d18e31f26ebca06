package notice

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"
)

const (
	gpus   Setting = "gpus"
	sensor Setting = "sensor"
	noLock Setting = "no-lock"
)

var (
	flags = Names{gpus: "--gpus", sensor: "--sensor", noLock: "--no-lock"}
	keys  = Names{gpus: "measurement.gpus", sensor: "measurement.sensors"}
)

func TestAnErrorIsSpeltForItsReader(t *testing.T) {
	busy := Errorf("%s names a busy card", gpus).Fix("wait").Fix("give %s", noLock)
	failed := Errorf("%s: %w", sensor.To("rapl"), busy)
	for _, c := range []struct {
		name string
		err  error
		want string
	}{
		{"unspelt", busy, "the gpus setting names a busy card; wait, or give the no lock setting"},
		{"flags", flags.Spell(busy), "--gpus names a busy card; wait, or give --no-lock"},
		{"a fix that a file lacks", keys.Spell(busy), "measurement.gpus names a busy card; wait"},
		{"a flag's value", flags.Spell(failed), "--sensor rapl: --gpus names a busy card; wait, or give --no-lock"},
		{"a key's value", keys.Spell(failed), "measurement.sensors: rapl: measurement.gpus names a busy card; wait"},
		{"wrapped", keys.Spell(BadInput{fmt.Errorf("run 2 (%w)", busy)}), "run 2 (measurement.gpus names a busy card; wait)"},
		{"joined", keys.Spell(errors.Join(fs.ErrClosed, busy)), "file already closed\nmeasurement.gpus names a busy card; wait"},
		{"spelt twice", flags.Spell(fmt.Errorf("run 2: %w", keys.Spell(busy))), "run 2: measurement.gpus names a busy card; wait"},
		{"a user's text", flags.Spell(Errorf("%s names %s", gpus, "the gpus setting %s")), "--gpus names the gpus setting %s"},
	} {
		if got := c.err.Error(); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestSpellingKeepsWhatCallersActOn(t *testing.T) {
	err := flags.Spell(BadInput{Errorf("cannot lock: %w", Errorf("%s: %w", gpus, fs.ErrPermission)).Fix("give %s", noLock)})
	if !errors.Is(err, fs.ErrPermission) {
		t.Error("the cause is lost")
	}
	if _, ok := errors.AsType[BadInput](err); !ok {
		t.Error("it is no longer bad input")
	}
	if got, _ := About(err); got != gpus {
		t.Errorf("it is about %q", got)
	}
	if err := flags.Spell(nil); err != nil {
		t.Errorf("no error became %v", err)
	}
}

func TestSplitGivesTheFixApart(t *testing.T) {
	mute := Errorf("the card is mute; it sleeps").Fix("leave it out with %s", gpus)
	for _, c := range []struct {
		err  error
		want [2]string
	}{
		{fmt.Errorf("GPU 0: %w", mute), [2]string{"GPU 0: the card is mute; it sleeps", "leave it out with --gpus"}},
		{Errorf("%s: %w", sensor, mute), [2]string{"--sensor: the card is mute; it sleeps", "leave it out with --gpus"}},
		{errors.New("a; b"), [2]string{"a; b", ""}},
	} {
		what, fix := flags.Split(c.err)
		if got := [2]string{what, fix}; got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestAdviceIsOnlyForThoseWhoCanTakeIt(t *testing.T) {
	if got := flags.Advise("Give %s.", noLock); got != "Give --no-lock." {
		t.Errorf("with the flag: %q", got)
	}
	if got := keys.Advise("Give %s.", noLock); got != "" {
		t.Errorf("without it: %q", got)
	}
}

func TestABlamedErrorKeepsItsWordsAndItsCause(t *testing.T) {
	err := fmt.Errorf("run 2: %w", Blame(gpus, fs.ErrClosed))
	if got, _ := About(err); got != gpus {
		t.Errorf("it is about %q", got)
	}
	if got := err.Error(); got != "run 2: file already closed" {
		t.Errorf("it says %q", got)
	}
	if !errors.Is(err, fs.ErrClosed) {
		t.Error("the cause is lost")
	}
}
