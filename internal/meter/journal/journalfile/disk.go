package journalfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
)

const (
	segmentBytes = 64 << 20
	// usualBytes is more than a disk that works leaves waiting for its sync.
	usualBytes = 4 << 20
)

type file interface {
	io.WriterAt
	io.Closer
	Sync() error
}

func createFile(path string) (file, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

// A disk puts a journal's lines into its segments. It keeps each byte until a sync has
// covered it, and always writes it to the same place, so that whatever failed can be tried
// again without losing or repeating a line.
type disk struct {
	dir    string
	create func(path string) (file, error)
	limit  int64 // a segment ends at the first sync past this size

	mu      sync.Mutex
	all     segments // the last is the one being written
	file    file     // its file, once that has been made
	written int      // of its tail
}

func newDisk(dir string) *disk {
	d := &disk{dir: dir, create: createFile, limit: segmentBytes}
	d.beginSegment()
	return d
}

func (d *disk) beginSegment() {
	d.all = append(d.all, segment{path: filepath.Join(d.dir, fmt.Sprintf("%06d%s", len(d.all)+1, segmentSuffix))})
}

func (d *disk) last() *segment { return &d.all[len(d.all)-1] }

// write adds lines, and writes all that is unwritten. held is the bytes that are not yet safe.
func (d *disk) write(lines []byte) (held int, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := d.last()
	if s.size == 0 && len(s.tail) == 0 && len(lines) > 0 {
		s.tail = append(s.tail, format+"\n"...)
	}
	s.tail = append(s.tail, lines...)
	if d.written == len(s.tail) {
		return len(s.tail), nil
	}
	if d.file == nil {
		made, err := d.create(s.path)
		if err != nil {
			return len(s.tail), err
		}
		d.file = made
	}
	n, err := d.file.WriteAt(s.tail[d.written:], s.size+int64(d.written))
	d.written += n
	return len(s.tail), err
}

// sync makes what is written safe, and reports whether that was all there was. It may run
// beside write, but not beside itself.
func (d *disk) sync() (whole bool, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	file, covered := d.file, d.written
	whole = covered == len(d.last().tail)
	if covered == 0 {
		return whole, nil
	}
	ending := whole && d.last().size+int64(covered) >= d.limit
	if ending {
		err = file.Sync()
	} else { // a sync can take seconds on a busy disk, and must not hold up the writes
		d.mu.Unlock()
		err = file.Sync()
		d.mu.Lock()
	}
	// Some FUSE file systems have no sync. After any other failure Linux may have dropped the pages.
	if err != nil && !errors.Is(err, errors.ErrUnsupported) && !errors.Is(err, syscall.EINVAL) {
		d.written = 0
		return false, err
	}
	s := d.last()
	s.size += int64(covered)
	s.tail = slices.Delete(s.tail, 0, covered)
	d.written -= covered
	if cap(s.tail) > 4*usualBytes {
		s.tail = slices.Clone(s.tail)
	}
	if ending {
		s.tail = nil
		d.beginSegment()
		d.closeFile()
	}
	return whole, nil
}

func (d *disk) closeFile() {
	if d.file != nil {
		_ = d.file.Close() // only a sync says that the bytes are safe
		d.file = nil
	}
}

// segments is all that has been given to write, whether or not the disk took it.
func (d *disk) segments() segments {
	d.mu.Lock()
	defer d.mu.Unlock()
	all := slices.Clone(d.all)
	all[len(all)-1].tail = slices.Clone(d.last().tail)
	return all
}
