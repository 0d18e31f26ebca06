package hub

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
)

// Repo names a model or a dataset.
type Repo struct {
	ID      string
	Dataset bool
	// Revision is a branch, a tag or a commit; "" is main.
	Revision string
}

func (r Repo) String() string { return "the " + r.kind() + " " + r.ID }

// Check reports a name that no hub could hold.
func (r Repo) Check() error {
	if !regexp.MustCompile(`^(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}$`).MatchString(r.ID) || strings.Contains(r.ID, "--") || strings.Contains(r.ID, "..") {
		return fmt.Errorf("%q is not the name of a %s on the hub; write it as org/name", r.ID, r.kind())
	}
	if r.Revision != "" && (!IsFileName(r.Revision) || strings.ContainsAny(r.Revision, " :")) {
		return fmt.Errorf("%q is not a revision; give a branch, a tag or a commit", r.Revision)
	}
	return nil
}

// IsFileName reports whether name, written with slashes, stays inside a repository.
func IsFileName(name string) bool {
	return fs.ValidPath(name) && name != "." && filepath.IsLocal(name) && !strings.ContainsAny(name, "\\\x00")
}

func (r Repo) kind() string {
	if r.Dataset {
		return "dataset"
	}
	return "model"
}

func (r Repo) page() string {
	if r.Dataset {
		return "/datasets/" + r.ID
	}
	return "/" + r.ID
}

func (r Repo) api() string { return "/api/" + r.kind() + "s/" + r.ID }

func (r Repo) folder() string { return r.kind() + "s--" + strings.ReplaceAll(r.ID, "/", "--") }

func isHex(text string, digits int) bool {
	return len(text) == digits && strings.Trim(text, "0123456789abcdef") == ""
}

func isCommit(text string) bool { return isHex(text, 40) }
