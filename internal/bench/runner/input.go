package runner

import (
	"fmt"
	"io"
	"os"
	"sync"
)

// Input is a standard input that each of a command's runs reads from its start. A run that
// found it used up would do less work, and lower the mean.
type Input struct {
	source io.Reader
	// file is the source, if that is a regular file, and start is where it stood.
	file  *os.File
	start int64
	// spool keeps the size bytes that have come from a pipe, and more brings the rest.
	spool *os.File
	size  int64
	more  chan []byte
}

// NewInput rewinds a file, and replays a pipe. It leaves a terminal as it is. The caller must call Close.
func NewInput(source io.Reader) (*Input, error) {
	in := &Input{source: source}
	file, _ := source.(*os.File)
	info, err := file.Stat()
	switch {
	case err != nil:
		return in, nil //nolint:nilerr // it is no file, and is passed as it is
	case info.Mode().IsRegular():
		in.file = file
		in.start, err = file.Seek(0, io.SeekCurrent)
		return in, err
	case info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0:
		return in, nil
	}
	in.spool, err = os.CreateTemp("", "wattmark-input")
	if err != nil {
		return nil, cannotSpool(err)
	}
	_ = os.Remove(in.spool.Name()) // so that a kill leaves nothing; Windows must wait for Close
	in.more = make(chan []byte)
	go in.read() // not waited for, as a read of stdin cannot be interrupted
	return in, nil
}

func cannotSpool(err error) error {
	return fmt.Errorf("standard input is a pipe, and cannot be kept for the next run (%w); give a file, or set TMPDIR to a folder with room", err)
}

// read keeps only a little ahead of the command, since the pipe may never end.
func (in *Input) read() {
	defer close(in.more)
	for {
		chunk := make([]byte, 32<<10)
		n, err := in.source.Read(chunk)
		in.more <- chunk[:n]
		if err != nil {
			return
		}
	}
}

// Give calls run with the input at its start.
func (in *Input) Give(run func(io.Reader) error) error {
	if in.file != nil {
		if _, err := in.file.Seek(in.start, io.SeekStart); err != nil {
			return err
		}
	}
	if in.spool == nil {
		return run(in.source)
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	over := make(chan struct{})
	var feeding sync.WaitGroup
	var spoolErr error
	feeding.Go(func() {
		defer writer.Close()
		spoolErr = in.feed(writer, over)
	})
	err = run(reader)
	close(over)
	reader.Close()
	writer.Close() // a child that the run left behind may hold the other end
	feeding.Wait()
	if spoolErr != nil {
		return cannotSpool(spoolErr)
	}
	return err
}

// feed ignores the errors of writing to w, which say only that the run has read enough.
func (in *Input) feed(w io.Writer, over <-chan struct{}) error {
	_, err := io.Copy(w, io.NewSectionReader(in.spool, 0, in.size))
	for reading := err == nil; reading; reading = err == nil {
		select {
		case <-over:
			return nil
		case chunk, open := <-in.more:
			if !open {
				return nil
			}
			if _, err := in.spool.Write(chunk); err != nil {
				return err
			}
			in.size += int64(len(chunk))
			_, err = w.Write(chunk)
		}
	}
	return nil
}

// Close removes what was kept of a pipe.
func (in *Input) Close() {
	if in.spool != nil {
		in.spool.Close()
		_ = os.Remove(in.spool.Name()) // it has gone already, except on Windows
	}
}
