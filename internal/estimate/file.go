package estimate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/pelletier/go-toml/v2"

	"github.com/wattmark/wattmark/internal/fileio"
)

const (
	// DefaultFile is where profiles are kept unless the user says otherwise.
	DefaultFile = "wattmark-profiles.toml"
	// The format changes with any new key, since an older wattmark would drop it on rewriting.
	// A file states the first that has all its keys, as colleagues share one.
	format       = "wattmark.profiles/1"
	secondFormat = "wattmark.profiles/2"
	thirdFormat  = "wattmark.profiles/3"
	maxFileBytes = 64 << 20
	preamble     = "# Energy profiles, for wattmark estimate."
	// firstPreamble heads stored files, and is no comment of their users'.
	firstPreamble = preamble + " wattmark rewrites this file, and keeps no comments."
)

// Load reads a profile file. One that is missing or empty holds nothing. It needs no
// lock, since a file is only ever replaced whole.
func Load(path string) (*Book, error) {
	b, _, err := loadWithText(path)
	return b, err
}

func loadWithText(path string) (*Book, []byte, error) {
	b := &Book{path: path}
	data, err := read(path)
	if err == nil && len(bytes.TrimSpace(data)) > 0 {
		err = b.decode(data)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, fmt.Errorf("%s %w", path, err)
	}
	return b, data, nil
}

func read(path string) (data []byte, err error) {
	info, statErr := os.Stat(path)
	if statErr == nil && !info.Mode().IsRegular() {
		err = errors.New("it is not a plain file")
	} else {
		data, err = fileio.ReadText(path, maxFileBytes)
	}
	switch {
	case errors.Is(err, fileio.ErrTooLarge):
		return nil, fmt.Errorf("is over %d MiB, which no profile file is; give another", maxFileBytes>>20)
	case err != nil:
		return nil, fmt.Errorf("cannot be read (%w); give a profile file, such as %s", err, DefaultFile)
	}
	return data, nil
}

// formatLine finds whose a file is even if it does not parse.
var formatLine = regexp.MustCompile(`(?m)^\s*["']?format["']?\s*=\s*["'](wattmark\.profiles/[^"'\s]{1,20})["']`)

func (b *Book) decode(data []byte) error {
	const mend = "it is left as it is, so mend that or restore it from a copy"
	stated := formatLine.FindSubmatch(data)
	switch {
	case stated == nil:
		return fmt.Errorf("is not a file of wattmark's profiles, as it has no line format = %q; it is left as it is, so give another file", format)
	case !slices.Contains([]string{format, secondFormat, thirdFormat}, string(stated[1])):
		return fmt.Errorf("is in format %q, and this wattmark reads %s to %s; it is left as it is, so use a newer wattmark", stated[1], format, thirdFormat)
	}
	if err := checkKeys(data); err != nil {
		return fmt.Errorf("%w; %s", err, mend)
	}
	err := toml.Unmarshal(data, b)
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		return fmt.Errorf("is damaged at line %d (%.200s); %s", line, strings.TrimPrefix(bad.Error(), "toml: "), mend)
	}
	if err == nil {
		err = b.check()
	}
	if err == nil && b.Format != string(stated[1]) {
		err = errors.New("its format is not stated at the top")
	}
	if err != nil {
		return fmt.Errorf("is damaged (%w); %s", err, mend)
	}
	return nil
}

// Update changes a profile file under a lock, which it waits for until ctx ends. The
// file is replaced whole or not at all, and never if it could not be read.
func Update(ctx context.Context, path string, change func(*Book) error) (*Book, error) {
	target, unlock, err := lock(ctx, path)
	if err != nil {
		return nil, err
	}
	defer unlock()
	b, data, err := loadWithText(path)
	if err != nil {
		return nil, err
	}
	comments := commentsOf(data, b)
	if err := change(b); err != nil {
		return nil, err
	}
	if err := b.write(target, comments); err != nil {
		return nil, fmt.Errorf("%s is left as it was: %w", path, err)
	}
	return b, nil
}

// Writable is Load, and also finds out whether Update could write, before time is spent measuring.
func Writable(ctx context.Context, path string) (*Book, error) {
	target, unlock, err := lock(ctx, path)
	if err != nil {
		return nil, err
	}
	defer unlock()
	b, err := Load(path)
	if err != nil {
		return nil, err
	}
	if err := checkSpace(target); err != nil {
		return nil, fmt.Errorf("%s cannot be written (%w); make room on its disk, or give another file", path, err)
	}
	return b, nil
}

// checkSpace writes as much as a rewrite of the file with a few more rows would, and removes that.
func checkSpace(path string) error {
	size := int64(4 << 10)
	info, err := os.Stat(path)
	if err == nil {
		size += info.Size()
	}
	trial := path + fileio.PartialSuffix
	defer os.Remove(trial)
	return os.WriteFile(trial, make([]byte, size), 0o666)
}

// lock takes a file beside the real one, since that is replaced. It is never removed, or
// two writers could each hold one of that name.
func lock(ctx context.Context, path string) (target string, unlock func(), err error) {
	const retry = 10 * time.Millisecond
	target, err = filepath.EvalSymlinks(path)
	if err != nil { // as when it does not exist yet
		target = path
	}
	if _, err := os.Stat(target + ".lock"); err != nil { // leave nothing beside a file that is not ours
		if _, err := Load(path); err != nil {
			return "", nil, err
		}
	}
	// A rename would replace a file that its owner has made read-only.
	file, err := os.OpenFile(target, os.O_WRONLY, 0)
	if err == nil {
		file.Close()
	}
	l := flock.New(target+".lock", flock.SetPermissions(0o666))
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		_, err = l.TryLockContext(ctx, retry)
	}
	if err != nil && ctx.Err() != nil {
		return "", nil, context.Cause(ctx)
	}
	if err != nil {
		return "", nil, fmt.Errorf("%s cannot be written (%w); give a file that can, in a folder that exists", path, err)
	}
	return target, func() { _ = l.Close() }, nil // it goes with the process at the latest
}

// leastFormat is the first that has all the keys in use.
func (b *Book) leastFormat() string {
	hasIdleError := func(r Recording) bool { return r.IdleError != 0 }
	hasLoad := func(r Recording) bool { return r.Run != nil || r.Concurrency != 0 }
	least := format
	for _, p := range b.Profiles {
		if p.Setup.LockedClockMHz != 0 || slices.ContainsFunc(p.Recordings, hasLoad) {
			return thirdFormat
		}
		if p.Setup.Weights != "" || p.Setup.EngineVersion != "" || slices.ContainsFunc(p.Recordings, hasIdleError) {
			least = secondFormat
		}
	}
	return least
}

func (b *Book) write(path string, comments []comment) error {
	b.Format = b.leastFormat()
	if err := b.check(); err != nil {
		return err
	}
	encoded := bytes.NewBufferString(preamble + "\n")
	if err := toml.NewEncoder(encoded).Encode(b); err != nil {
		return err
	}
	data := withComments(encoded.Bytes(), b, comments)
	if len(data) > maxFileBytes || len(b.Profiles) > maxProfiles {
		return fmt.Errorf("it would be over %d MiB or %d profiles; remove a profile, or use another file", maxFileBytes>>20, maxProfiles)
	}
	return fileio.Replace(path, fileio.Bytes(data))
}
