// Package fileio reads text within a limit, and replaces files whole or not at all.
package fileio

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// Logs and prompts pack to a tenth or a thirtieth. Past freeBytes, what packs to less
	// than one part in maxPacking is taken to be without end.
	maxPacking = 200
	freeBytes  = 16 << 20
)

var (
	// ErrTooLarge is the error of a file that is over its limit.
	ErrTooLarge = errors.New("too large")
	// ErrOverpacked is the error of a gzipped file that unpacks to more than text would.
	ErrOverpacked = fmt.Errorf("it unpacks to over the limit of %d times its size", maxPacking)
)

// Decode turns text that begins with a byte order mark, UTF-8's or UTF-16's, into UTF-8
// without one. It leaves other bytes as they are.
func Decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// TrimMark drops a UTF-8 byte order mark from the start of a line. Files that were joined
// end to end have one on later lines, where Decode does not look.
func TrimMark[T string | []byte](line T) T {
	const mark = "\uFEFF"
	if len(line) >= len(mark) && string(line[:len(mark)]) == mark {
		return line[len(mark):]
	}
	return line
}

// CutLine cuts text at its first LF, CRLF or lone CR. The line has no byte order mark.
func CutLine(text []byte) (line, rest []byte) {
	text = TrimMark(text)
	end := bytes.IndexAny(text, "\r\n")
	switch {
	case end < 0:
		return text, nil
	case bytes.HasPrefix(text[end:], []byte("\r\n")):
		return text[:end], text[end+2:]
	}
	return text[:end], text[end+1:]
}

// ReadText reads the whole of what OpenText opens.
func ReadText(path string, limit int64) ([]byte, error) {
	text, err := OpenText(path, limit)
	if err != nil {
		return nil, err
	}
	defer text.Close()
	return io.ReadAll(text)
}

// Text is an open file, unpacked and decoded.
type Text struct {
	io.Closer
	// Size is the file's on disk, and 0 for a pipe.
	Size int64

	limit        int64
	raw, decoded counter
}

// OpenText opens a file or pipe, which may be gzipped, to be read through Decode. Reading
// fails with ErrTooLarge after limit bytes. Errors do not name the file.
func OpenText(path string, limit int64) (*Text, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	text := &Text{Closer: file, limit: limit, raw: counter{Reader: file}}
	if err := text.start(file); err != nil {
		file.Close()
		return nil, withoutPath(err)
	}
	return text, nil
}

func (t *Text) start(file *os.File) error {
	info, err := file.Stat()
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return errors.New("it is a folder")
	case info.Size() > t.limit:
		return ErrTooLarge
	case info.Mode().IsRegular():
		t.Size = info.Size()
	}
	raw := bufio.NewReader(&t.raw)
	magic, _ := raw.Peek(2)
	if string(magic) != "\x1f\x8b" {
		t.decoded.Reader = Decode(raw)
		return nil
	}
	unpacked, err := gzip.NewReader(raw)
	if err != nil {
		return err
	}
	t.decoded.Reader = Decode(unpacked)
	return nil
}

func (t *Text) Read(p []byte) (int, error) {
	n, err := t.decoded.Read(p)
	switch {
	case t.decoded.bytes > t.limit:
		return 0, ErrTooLarge
	case t.decoded.bytes > freeBytes && t.decoded.bytes > maxPacking*t.raw.bytes:
		return 0, ErrOverpacked
	}
	return n, err
}

type counter struct {
	io.Reader
	bytes int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes += int64(n)
	return n, withoutPath(err)
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
