package cluster

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// This file moves runs' folders as a gzipped tar, whose checksum shows a stream that was cut short.

// Pack writes the plain files of those folders under dir to w. A folder that does not exist
// is left out: its run never started.
func Pack(w io.Writer, dir string, folders []string) error {
	zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
	archive := tar.NewWriter(zipped)
	root, err := os.OpenRoot(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return errors.Join(archive.Close(), zipped.Close())
	}
	if err != nil {
		return err
	}
	defer root.Close()
	for _, folder := range folders {
		if !fs.ValidPath(folder) {
			return fmt.Errorf("%q is not a folder inside %s; give a relative path with no .. in it", folder, dir)
		}
		err := fs.WalkDir(root.FS(), folder, func(name string, entry fs.DirEntry, err error) error {
			if name == folder && errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			return packFile(archive, root, name)
		})
		if err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), zipped.Close())
}

func packFile(archive *tar.Writer, root *os.Root, name string) error {
	file, err := root.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err == nil {
		err = archive.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: name, Size: info.Size(), Mode: 0o644, ModTime: info.ModTime()})
	}
	if err == nil {
		_, err = io.CopyN(archive, file, info.Size())
	}
	return err
}

// incoming begins the name of a folder in which results wait until all have come.
const incoming = "incoming-"

// sweep removes those that killed collectors have left, once no live one can be that old.
func sweep(dir string) {
	entries, _ := os.ReadDir(dir) // with none, nothing is left
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), incoming) && time.Since(info.ModTime()) > 24*time.Hour {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name())) // or else the next sweep does
		}
	}
}

// receive adds to the study the folders that pack writes, once all of them have come.
func receive(studyDir string, folders []string, pack func(io.Writer) error) error {
	own := filepath.Join(studyDir, ownFolder)
	sweep(own)
	staging, err := os.MkdirTemp(own, incoming)
	if err != nil {
		return cannotWrite(err)
	}
	defer os.RemoveAll(staging)
	r, w := io.Pipe()
	packed := make(chan struct{})
	go func() {
		defer close(packed)
		w.CloseWithError(pack(w))
	}()
	err = unpack(r, staging, folders)
	r.Close()
	<-packed
	if err != nil {
		return err
	}
	for _, folder := range folders {
		if err := adopt(filepath.Join(staging, folder), filepath.Join(studyDir, folder)); err != nil {
			return cannotWrite(err)
		}
	}
	return nil
}

func unpack(r io.Reader, dir string, folders []string) error {
	zipped, err := gzip.NewReader(r)
	if err != nil {
		return err
	}
	for archive := tar.NewReader(zipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, zipped) // the checksum follows the archive's end
			return err
		}
		if err != nil {
			return err
		}
		name, err := filepath.Localize(header.Name)
		asked := slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(header.Name, folder+"/") })
		if err != nil || !asked || header.Typeflag != tar.TypeReg {
			return fmt.Errorf("%q is not a plain file in a run's folder", header.Name)
		}
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := writeSynced(path, archive, 0o644); err != nil {
			return err
		}
	}
}

// adopt moves a run's folder into place, or those of its entries that are new. It goes no
// deeper: an attempt that has been finished here must not get its journal back.
func adopt(from, to string) error {
	entries, err := os.ReadDir(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = os.MkdirAll(filepath.Dir(to), 0o755)
	}
	if err == nil {
		err = moveIfNew(from, to)
	}
	if _, gone := os.Lstat(from); err != nil || gone != nil {
		return err
	}
	// Folders first, as a file beside them may speak of them.
	for _, folders := range []bool{true, false} {
		for _, entry := range entries {
			if err == nil && entry.IsDir() == folders {
				err = moveIfNew(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name()))
			}
		}
	}
	return err
}

func moveIfNew(from, to string) error {
	if _, err := os.Lstat(to); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Rename(from, to); !errors.Is(err, fs.ErrExist) { // which another collector may have made
		return err
	}
	return nil
}

// writeSynced writes a file that is safe to rename into place.
func writeSynced(path string, content io.Reader, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, content); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
