package estimate

import (
	"os"
	"sync"
)

// Reader follows a profile file for a program that asks often. It reads and fits anew only
// when the file has changed. It is safe for concurrent use.
type Reader struct {
	path string

	mu         sync.Mutex
	seen       os.FileInfo
	book       *Book
	estimators map[string]*Estimator
}

// NewReader follows the file at path, which it does not read until it is asked.
func NewReader(path string) *Reader { return &Reader{path: path} }

// Path is that of the file that it follows.
func (r *Reader) Path() string { return r.path }

// Book is the file's content now. It is shared, and must not be changed.
func (r *Reader) Book() (*Book, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.refresh()
	return r.book, err
}

// Estimator gives that of the named profile, and keeps it until the file changes.
func (r *Reader) Estimator(name string) (e *Estimator, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.refresh(); err != nil {
		return nil, err
	}
	e = r.estimators[name]
	if e == nil {
		e, err = r.book.Estimator(name)
		if err == nil {
			r.estimators[name] = e
		}
	}
	return e, err
}

// refresh looks before it reads, so that a change in between is seen the next time.
func (r *Reader) refresh() (err error) {
	now, _ := os.Stat(r.path) // Load says what is wrong
	if r.book != nil && unchanged(r.seen, now) {
		return nil
	}
	r.seen = now
	r.estimators = map[string]*Estimator{}
	r.book, err = Load(r.path)
	return err
}

func unchanged(before, now os.FileInfo) bool {
	if before == nil || now == nil {
		return false
	}
	return os.SameFile(before, now) && before.Size() == now.Size() && before.ModTime().Equal(now.ModTime())
}
