package meter

import (
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/secret"
)

// masked returns a record with no credential in the text that came from a user, a server or a
// sensor. What the record points to is copied, and never changed.
func masked(r journal.Record) journal.Record {
	switch {
	case r.Request != nil && r.Request.Error != "":
		r.Request = new(*r.Request)
		mask(&r.Request.Error)
	case r.Header != nil:
		r.Header = new(*r.Header)
		setup := &r.Header.Setup
		mask(&setup.Name, &setup.Model, &setup.Image, &setup.Dataset)
	case r.Note != nil:
		r.Note = new(*r.Note)
		mask(&r.Note.Message)
	case r.Absent != nil:
		r.Absent = new(*r.Absent)
		mask(&r.Absent.Reason)
	case r.Fault != nil:
		r.Fault = new(*r.Fault)
		mask(&r.Fault.Message)
	case r.End != nil:
		r.End = new(*r.End)
		mask(&r.End.Error, &r.End.Log)
	}
	return r
}

func mask(texts ...*string) {
	for _, text := range texts {
		*text = secret.Text(*text)
	}
}
