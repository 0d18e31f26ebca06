package fileio

import (
	"bufio"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// No library does what this file must: renameio does not build on Windows, and the others
// ignore the umask, which shared caches and result folders depend on.

// PartialSuffix ends the name of a file that is being written.
const PartialSuffix = ".partial"

// Replace makes path appear whole or not at all, and durably. An older file's permissions are
// kept. The caller must keep other writers away: the temporary name is fixed, so that a
// second attempt overwrites what a killed one left.
func Replace(path string, write func(io.Writer) error) error {
	return replaceThrough(path+PartialSuffix, path, write)
}

// ReplaceShared is Replace where no lock keeps other writers away. Each has a temporary file
// of its own, and the last to finish wins.
func ReplaceShared(path string, write func(io.Writer) error) error {
	temporary := filepath.Join(filepath.Dir(path), "."+rand.Text()+PartialSuffix)
	return replaceThrough(temporary, path, write)
}

// Bytes gives Replace a content that is already in memory.
func Bytes(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

func replaceThrough(temporary, path string, write func(io.Writer) error) error {
	file, err := os.Create(temporary)
	if err != nil {
		return err
	}
	if old, err := os.Stat(path); err == nil {
		_ = file.Chmod(old.Mode().Perm()) // not every file system has permissions
	}
	err = errors.Join(fill(file, write), file.Close())
	if err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary) // the first error is the one to report
		return err
	}
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync() // not every file system can sync a folder
		dir.Close()
	}
	return nil
}

func fill(file *os.File, write func(io.Writer) error) error {
	buffered := bufio.NewWriter(file)
	if err := write(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	return file.Sync()
}
