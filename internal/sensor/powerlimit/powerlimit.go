// Package powerlimit changes the power limit of NVIDIA cards for a while. What a limit was
// is on disk before it changes, so that another process can put it back after a crash.
package powerlimit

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
	"github.com/wattmark/wattmark/internal/sensor/nvml"
)

// A Driver reads and sets the limits of cards, named by UUID.
type Driver interface {
	// Limit's error wraps sensor.ErrAbsent if the card is not here.
	Limit(uuid string) (nvml.Limit, error)
	Set(uuid string, milliwatts uint32) error
	Close()
}

// A Keeper changes limits through a driver, and notes under CacheDir what they were.
type Keeper struct {
	CacheDir   string
	OpenDriver func() (Driver, error)
}

// New is the keeper of this machine's cards.
func New(cacheDir string) Keeper {
	return Keeper{CacheDir: cacheDir, OpenDriver: func() (Driver, error) { return nvml.OpenLimiter() }}
}

// Check returns why the cards cannot take each of the limits, or else the first one's own.
// It changes nothing.
func (k Keeper) Check(cards []sensor.Device, watts ...float64) (own float64, err error) {
	driver, err := k.open(cards)
	if err != nil {
		return 0, err
	}
	defer driver.Close()
	for i, card := range cards {
		limit, err := read(driver, card, watts...)
		if err != nil {
			return 0, err
		}
		if i == 0 {
			own = inWatts(limit.Milliwatts)
		}
	}
	return own, nil
}

func inWatts(milliwatts uint32) float64 { return float64(milliwatts) / 1000 }

func inMilliwatts(watts float64) uint32 { return uint32(math.Round(1000 * watts)) }

func (k Keeper) open(cards []sensor.Device) (Driver, error) {
	if len(cards) == 0 {
		return nil, errors.New("wattmark gives this engine no GPU, so there is no power limit to set; it must start the engine itself, on cards that it reads here (wattmark doctor lists them)")
	}
	for _, card := range cards {
		switch {
		case card.Vendor != sensor.NVIDIA || !strings.HasPrefix(card.ID, "GPU-"):
			return nil, notice.Errorf("%s is not an NVIDIA card with a UUID, and only their power limits can be set", card.Label()).Fix("choose another with %s", setting.GPUs)
		case len(card.Slices) > 0:
			return nil, notice.Errorf("%s is split by MIG, so its power limit is also that of others' slices", card.Label()).Fix("choose a whole card with %s", setting.GPUs)
		}
	}
	return k.OpenDriver()
}

func read(driver Driver, card sensor.Device, watts ...float64) (nvml.Limit, error) {
	limit, err := driver.Limit(card.ID)
	if err != nil {
		return limit, fmt.Errorf("the power limit of %s cannot be read: %w", card.Label(), err)
	}
	for _, w := range watts {
		least := inWatts(limit.Least)
		most := inWatts(limit.Most)
		if w < least || w > most {
			return limit, fmt.Errorf("%s takes a power limit from %g to %g W; leave out %g", card.Label(), least, most, w)
		}
	}
	return limit, nil
}

// Own stands for the limit that each card has. Setting that only shows whether one may.
const Own = 0

// Set gives the cards a limit until restore is called. If it fails, they are as they were,
// or the error says how to make them so.
func (k Keeper) Set(ctx context.Context, cards []sensor.Device, watts float64) (restore func() error, err error) {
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
		if err := e.set(driver, card, watts); err != nil {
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
		return notice.Errorf("another wattmark has changed the power limit of %s", e.uuid).Fix("wait for it, or choose another card with %s", setting.GPUs)
	}
	if err != nil {
		return fmt.Errorf("the power limit cannot be noted down (%w); set WATTMARK_CACHE to a folder that can be written", err)
	}
	if _, err = e.restore(driver, false); err != nil {
		_ = e.lock.Close() // likewise
	}
	return err
}

func (e entry) set(driver Driver, card sensor.Device, watts float64) error {
	var wanted []float64
	if watts != Own {
		wanted = append(wanted, watts)
	}
	was, err := read(driver, card, wanted...)
	if err != nil {
		return err
	}
	r := change{Format: format, Was: was.Milliwatts, Set: was.Milliwatts}
	if watts != Own {
		r.Set = inMilliwatts(watts)
	}
	if err := e.write(r); err != nil {
		return fmt.Errorf("the power limit cannot be noted down (%w), so it is left alone; free some space, or set WATTMARK_CACHE", err)
	}
	if err := driver.Set(card.ID, r.Set); err != nil {
		return fmt.Errorf("the power limit of %s cannot be set: %w", card.Label(), err)
	}
	now, err := read(driver, card)
	if err == nil && now.Milliwatts != r.Set {
		err = fmt.Errorf("%s was given a power limit of %g W, and has %g W; stop whatever else sets it", card.Label(), inWatts(r.Set), inWatts(now.Milliwatts))
	}
	return err
}

// Recover puts back the limits that processes now dead have left, and says what it did.
// With none left, it does not load the driver.
func (k Keeper) Recover() (done []string, err error) {
	files, _ := os.ReadDir(folder(k.CacheDir)) // with no folder, none is left
	for _, file := range files {
		if uuid, isRecord := strings.CutSuffix(file.Name(), suffix); isRecord {
			said, failure := k.recover(entryOf(k.CacheDir, uuid))
			err = errors.Join(err, failure)
			if said != "" {
				done = append(done, said)
			}
		}
	}
	return done, err
}

func (k Keeper) recover(e entry) (said string, err error) {
	defer e.lock.Close()
	if free, err := e.lock.TryLock(); !free {
		return "", err
	}
	driver, err := k.OpenDriver()
	if err != nil {
		return "", fmt.Errorf("%s notes a power limit to put back, but %w", e.path, err)
	}
	defer driver.Close()
	said, err = e.restore(driver, false)
	if errors.Is(err, sensor.ErrAbsent) { // hosts may share a home
		return "", nil
	}
	return said, err
}
