package genaiperf

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/wattmark/wattmark/internal/fileio"
)

// Replace makes path appear whole or not at all, with its folder, which runs with the same
// settings share.
func Replace(path string, write func(io.Writer) error) error {
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		err = fileio.ReplaceShared(path, write)
	}
	if err != nil {
		return fmt.Errorf("%s cannot be written (%w); make room, or choose another --artifact-dir", path, err)
	}
	_ = os.Remove(path + staleSuffix) // there is seldom one, and it does no harm if it stays
	return nil
}

// checkFolder finds whether files could be written under dir. It leaves nothing behind.
func checkFolder(dir string) error {
	nearest := dir
	for {
		_, err := os.Lstat(nearest)
		if !errors.Is(err, os.ErrNotExist) || nearest == filepath.Dir(nearest) {
			break
		}
		nearest = filepath.Dir(nearest)
	}
	trial, err := os.MkdirTemp(nearest, ".wattmark")
	if cause, ok := errors.AsType[*os.PathError](err); ok {
		return cause.Err
	}
	if err != nil {
		return err
	}
	return os.Remove(trial)
}
