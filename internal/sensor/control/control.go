// Package control changes the power limit and the clock of NVIDIA cards for a while. A change is
// on disk before it is made, so that another process can undo it after a crash.
package control

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Settings is what cards are given. A zero leaves that one alone.
type Settings struct {
	PowerLimitW float64
	ClockMHz    int
}

// OwnLimit stands for the power limit that each card has. Setting that only shows whether one may.
const OwnLimit = -1

// Limit is a card's power limit and the range that it takes, all in milliwatts.
type Limit struct{ Milliwatts, Least, Most uint32 }

// A Driver reads and changes cards, named by UUID. An error wraps sensor.ErrAbsent if the card is
// not here. No driver tells whether a clock is locked.
type Driver interface {
	Limit(uuid string) (Limit, error)
	SetLimit(uuid string, milliwatts uint32) error
	FastestClock(uuid string) (mhz uint32, err error)
	LockClock(uuid string, mhz uint32) error
	ResetClock(uuid string) error
	Close()
}

// A Keeper changes cards through a driver, and notes each change under CacheDir.
type Keeper struct {
	CacheDir   string
	OpenDriver func() (Driver, error)
}

// New is the keeper of this machine's cards.
func New(cacheDir string) Keeper {
	return Keeper{CacheDir: cacheDir, OpenDriver: openNVML}
}

// Check returns why the cards cannot take each of the settings. It changes nothing.
func (k Keeper) Check(cards []sensor.Device, settings ...Settings) error {
	driver, err := k.open(cards)
	if err != nil {
		return err
	}
	defer driver.Close()
	for _, card := range cards {
		for _, s := range settings {
			if _, err := plan(driver, card, s); err != nil {
				return err
			}
		}
	}
	return nil
}

// LimitOf is the power limit that a card has, in watts.
func (k Keeper) LimitOf(card sensor.Device) (float64, error) {
	driver, err := k.OpenDriver()
	if err != nil {
		return 0, err
	}
	defer driver.Close()
	limit, err := readLimit(driver, card)
	return inWatts(limit.Milliwatts), err
}

func inWatts(milliwatts uint32) float64 { return float64(milliwatts) / 1000 }

func inMilliwatts(watts float64) uint32 { return uint32(math.Round(1000 * watts)) }

func (k Keeper) open(cards []sensor.Device) (Driver, error) {
	if len(cards) == 0 {
		return nil, errors.New("wattmark finds no GPU of this engine's to change; run it on the engine's machine, with cards that it reads there (wattmark doctor lists them)")
	}
	for _, card := range cards {
		switch {
		case card.Vendor != sensor.NVIDIA || !strings.HasPrefix(card.ID, "GPU-"):
			return nil, notice.Errorf("%s is not an NVIDIA card with a UUID, and only those can be changed", card.Label()).Fix("choose another with %s", setting.GPUs)
		case len(card.Slices) > 0:
			return nil, notice.Errorf("%s is split by MIG, so its power limit and clock are also those of others' slices", card.Label()).Fix("choose a whole card with %s", setting.GPUs)
		}
	}
	return k.OpenDriver()
}

func readLimit(driver Driver, card sensor.Device) (Limit, error) {
	limit, err := driver.Limit(card.ID)
	if err != nil {
		return limit, fmt.Errorf("the power limit of %s cannot be read: %w", card.Label(), err)
	}
	return limit, nil
}

// plan is the change that would give a card the settings, if it can take them.
func plan(driver Driver, card sensor.Device, s Settings) (change, error) {
	c := change{Format: format, ClockMHz: uint32(s.ClockMHz)}
	if s.ClockMHz != 0 {
		fastest, err := driver.FastestClock(card.ID)
		if err != nil {
			return c, fmt.Errorf("the clocks of %s cannot be read: %w", card.Label(), err)
		}
		if c.ClockMHz > fastest {
			return c, fmt.Errorf("%s takes a clock of up to %d MHz; leave out %d", card.Label(), fastest, s.ClockMHz)
		}
	}
	if s.PowerLimitW == 0 {
		return c, nil
	}
	limit, err := readLimit(driver, card)
	c.Was = limit.Milliwatts
	c.Set = limit.Milliwatts
	if err != nil || s.PowerLimitW == OwnLimit {
		return c, err
	}
	least := inWatts(limit.Least)
	most := inWatts(limit.Most)
	if s.PowerLimitW < least || s.PowerLimitW > most {
		return c, fmt.Errorf("%s takes a power limit from %g to %g W; leave out %g", card.Label(), least, most, s.PowerLimitW)
	}
	c.Set = inMilliwatts(s.PowerLimitW)
	return c, nil
}

// Set gives the cards the settings until restore is called, which puts a limit back and resets a
// clock. If it fails, it has done the same, or the error says how to.
func (k Keeper) Set(ctx context.Context, cards []sensor.Device, s Settings) (restore func() error, err error) {
	driver, err := k.open(cards)
	if err != nil {
		return nil, err
	}
	var held []entry
	restore = func() (err error) {
		for _, e := range held {
			_, failure := e.restore(driver, true)
			err = errors.Join(err, failure)
			_ = e.lock.Close() // it goes with the process at the latest
		}
		driver.Close()
		return err
	}
	for _, card := range cards {
		e := entryOf(k.CacheDir, card.ID)
		if err := e.take(ctx, driver); err != nil {
			return nil, errors.Join(err, restore())
		}
		held = append(held, e)
		if err := e.set(driver, card, s); err != nil {
			return nil, errors.Join(err, restore())
		}
	}
	return restore, nil
}

// take locks a card's entry, and first settles what a crash has left in it.
func (e entry) take(ctx context.Context, driver Driver) error {
	ctx, stop := context.WithTimeout(ctx, 2*time.Second) // one that only looks holds it for a moment
	defer stop()
	err := os.MkdirAll(filepath.Dir(e.path), 0o700)
	if err == nil {
		_, err = e.lock.TryLockContext(ctx, 20*time.Millisecond)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return notice.Errorf("another wattmark has changed the settings of %s", e.uuid).Fix("wait for it, or choose another card with %s", setting.GPUs)
	}
	if err != nil {
		return fmt.Errorf("a card's change cannot be noted down (%w); set WATTMARK_CACHE to a folder that can be written", err)
	}
	if _, err = e.restore(driver, false); err != nil {
		_ = e.lock.Close() // likewise
	}
	return err
}

func (e entry) set(driver Driver, card sensor.Device, s Settings) error {
	c, err := plan(driver, card, s)
	if err != nil {
		return err
	}
	if err := e.write(c); err != nil {
		return fmt.Errorf("a card's change cannot be noted down (%w), so it is left alone; free some space, or set WATTMARK_CACHE", err)
	}
	if c.ClockMHz != 0 {
		if err := driver.LockClock(card.ID, c.ClockMHz); err != nil {
			// Nothing has changed, and a reset would be refused in the same way at every later start.
			return errors.Join(fmt.Errorf("the clock of %s cannot be locked: %w", card.Label(), err), os.Remove(e.path))
		}
	}
	if c.Set == 0 {
		return nil
	}
	if err := driver.SetLimit(card.ID, c.Set); err != nil {
		return fmt.Errorf("the power limit of %s cannot be set: %w", card.Label(), err)
	}
	now, err := readLimit(driver, card)
	if err == nil && now.Milliwatts != c.Set {
		err = fmt.Errorf("%s was given a power limit of %g W, and has %g W; stop whatever else sets it", card.Label(), inWatts(c.Set), inWatts(now.Milliwatts))
	}
	return err
}

// Recover undoes the changes that processes now dead have left, and says what it did.
// With none left, it does not load the driver.
func (k Keeper) Recover() (done []string, err error) {
	files, _ := os.ReadDir(folder(k.CacheDir)) // with no folder, none is left
	for _, file := range files {
		if uuid, isRecord := strings.CutSuffix(file.Name(), suffix); isRecord {
			said, failure := k.recover(entryOf(k.CacheDir, uuid))
			err = errors.Join(err, failure)
			done = append(done, said...)
		}
	}
	return done, err
}

func (k Keeper) recover(e entry) (said []string, err error) {
	defer e.lock.Close()
	if free, err := e.lock.TryLock(); !free {
		return nil, err
	}
	driver, err := k.OpenDriver()
	if err != nil {
		return nil, fmt.Errorf("%s notes a change to undo, but %w", e.path, err)
	}
	defer driver.Close()
	said, err = e.restore(driver, false)
	if errors.Is(err, sensor.ErrAbsent) { // hosts may share a home
		return nil, nil
	}
	return said, err
}
