package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/wattmark/wattmark/internal/fileio"
)

// ReportFile is the page that report leaves in the folder of a result or a study.
const ReportFile = "report.html"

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

// EncodeJSON writes v as the JSON files of a result folder are written.
func EncodeJSON(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

func writeJSON(path string, v any) error {
	return fileio.Replace(path, func(w io.Writer) error { return EncodeJSON(w, v) })
}

// ErrKeysMissing is the damage of a file that is valid JSON, and lacks what its format requires.
var ErrKeysMissing = errors.New("keys are missing")

// ReadJSON loads a file of the given format into v, which check then looks over.
func ReadJSON(path, format string, v any, check func() error) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	data = fileio.TrimMark(data)
	var head struct{ Format string }
	err = json.Unmarshal(data, &head)
	if err == nil && head.Format != format {
		family, _, _ := strings.Cut(format, "/")
		if strings.HasPrefix(head.Format, family+"/") {
			return fmt.Errorf("%s is in format %q, and this wattmark reads %s; use a newer wattmark", path, head.Format, format)
		}
		return fmt.Errorf("%s is not a wattmark result; give a folder that a wattmark run made", path)
	}
	err = json.Unmarshal(data, v)
	if err == nil {
		err = check()
	}
	if err != nil {
		return fmt.Errorf("%s is damaged (%w); restore it from a copy of the folder", path, err)
	}
	return nil
}
