package result

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// writeFile makes path appear whole or not at all, and durably. The folder's lock
// keeps other writers away, so the temporary name is fixed, and a second attempt
// overwrites what a killed one left.
func writeFile(path string, write func(io.Writer) error) error {
	return writeThrough(path+".partial", path, write)
}

// ReportFile is the page that report leaves in the folder of a result or a study.
const ReportFile = "report.html"

// WriteShared replaces a file, whole or not at all, where no lock keeps other writers
// away. Each has a temporary file of its own.
func WriteShared(path string, write func(io.Writer) error) error {
	return writeThrough(filepath.Join(filepath.Dir(path), "."+rand.Text()+".partial"), path, write)
}

// ReadConfig loads the config.json of the run in dir into v.
func ReadConfig(dir string, v any) error {
	data, err := os.ReadFile(filepath.Join(dir, configFile))
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber() // a seed has more digits than a float keeps
	return decoder.Decode(v)
}

func writeThrough(temporary, path string, write func(io.Writer) error) error {
	file, err := os.Create(temporary)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	if err = write(buffered); err == nil {
		err = buffered.Flush()
	}
	if err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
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

// EncodeJSON writes v as the JSON files of a result folder are written.
func EncodeJSON(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

func writeJSON(path string, v any) error {
	return writeFile(path, func(w io.Writer) error { return EncodeJSON(w, v) })
}

var errKeysMissing = errors.New("keys are missing")

// readJSON loads a file of the given format into v, which check then looks over.
func readJSON(path, format string, v any, check func() error) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	var head struct{ Format string }
	if json.Unmarshal(data, &head) == nil && head.Format != format {
		if family, _, _ := strings.Cut(format, "/"); strings.HasPrefix(head.Format, family+"/") {
			return fmt.Errorf("%s is in format %q, and this wattmark reads %s; use a newer wattmark", path, head.Format, format)
		}
		return fmt.Errorf("%s is not a wattmark result; give a folder that a wattmark run made", path)
	}
	if err = json.Unmarshal(data, v); err == nil {
		err = check()
	}
	if err != nil {
		return fmt.Errorf("%s is damaged (%w); restore it from a copy of the folder", path, err)
	}
	return nil
}
