package table

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// This file turns a file's bytes into text, within a limit.

const (
	// Logs and prompts pack to a tenth or a thirtieth. Past freeBytes, what packs to less
	// than one part in maxPacking is taken to be without end.
	maxPacking = 200
	freeBytes  = 16 << 20
)

// ErrTooLarge is the error of a file that is over its limit.
var ErrTooLarge = errors.New("too large")

var errOverpacked = fmt.Errorf("it unpacks to over the limit of %d times its size", maxPacking)

// ReadText reads a whole file or pipe, which may be gzipped. A byte order mark picks UTF-8
// or UTF-16, and other bytes are left as they are. Its errors do not name the file.
func ReadText(path string, limit int64) ([]byte, error) {
	text, err := openText(path, limit)
	if err != nil {
		return nil, err
	}
	defer text.Close()
	return io.ReadAll(text)
}

type textFile struct {
	io.Closer
	size, limit int64
	raw, text   counter
}

type counter struct {
	io.Reader
	bytes int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes += int64(n)
	return n, cause(err)
}

func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func openText(path string, limit int64) (*textFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, cause(err)
	}
	f := &textFile{Closer: file, limit: limit, raw: counter{Reader: file}}
	if err := f.start(file); err != nil {
		file.Close()
		return nil, cause(err)
	}
	return f, nil
}

func (f *textFile) start(file *os.File) error {
	switch info, err := file.Stat(); {
	case err != nil:
		return err
	case info.IsDir():
		return errors.New("it is a folder")
	case info.Size() > f.limit:
		return ErrTooLarge
	case info.Mode().IsRegular():
		f.size = info.Size()
	}
	raw := bufio.NewReader(&f.raw)
	if magic, _ := raw.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(raw)
		if err != nil {
			return err
		}
		raw = bufio.NewReader(unzipped)
	}
	f.text.Reader = transform.NewReader(raw, unicode.BOMOverride(transform.Nop))
	return nil
}

func (f *textFile) Read(p []byte) (int, error) {
	n, err := f.text.Read(p)
	switch {
	case f.text.bytes > f.limit:
		return 0, ErrTooLarge
	case f.text.bytes > freeBytes && f.text.bytes > maxPacking*f.raw.bytes:
		return 0, errOverpacked
	}
	return n, err
}
