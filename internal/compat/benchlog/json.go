package benchlog

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// This file reads JSON a piece at a time, as a log holds every prompt and reply and may be larger than memory.

type stream struct{ *json.Decoder }

func newStream(text io.Reader) stream { return stream{json.NewDecoder(&pythonNumbers{text: text})} }

// eachKey goes through an object. each must read or skip the key's value.
func (s stream) eachKey(each func(key string) error) error {
	return s.within('{', func() error {
		token, err := s.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string) // the decoder allows nothing else here
		return each(key)
	})
}

// eachItem goes through a list. each must read the item.
func (s stream) eachItem(each func() error) error { return s.within('[', each) }

// within takes null for an empty object or list.
func (s stream) within(opening json.Delim, each func() error) error {
	token, err := s.Token()
	if err != nil || token == nil {
		return err
	}
	if token != opening {
		return fmt.Errorf("it lacks a %s near byte %d; %s", opening, s.InputOffset(), asWritten)
	}
	for s.More() {
		if err := each(); err != nil {
			return err
		}
	}
	_, err = s.Token()
	return err
}

func (s stream) skip() error { return s.Decode(new(json.RawMessage)) }

// eachDocument goes through values that follow each other, as JSON lines do.
func (s stream) eachDocument(each func() error) error {
	for s.More() {
		if err := each(); err != nil {
			return err
		}
	}
	_, err := s.Token()
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

const asWritten = "give the file as the tool wrote it"

// explain puts the decoder's errors in the user's terms.
func explain(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("it is cut short, so requests may be missing; give the whole file, once the tool has ended")
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("it is not JSON near byte %d; %s", syntax.Offset, asWritten)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%q does not hold what is usual there; %s", mismatch.Field, asWritten)
	}
	return err
}

// pythonNumbers makes JSON of the NaN and Infinity that Python writes. What it puts in their place has
// their length, and decodes into no number.
type pythonNumbers struct {
	text              io.Reader
	inString, escaped bool
	replacing         string // what is left to write
}

func (p *pythonNumbers) Read(into []byte) (int, error) {
	n, err := p.text.Read(into)
	for i, c := range into[:n] {
		switch {
		case p.replacing != "":
		case p.escaped:
			p.escaped = false
		case c == '"':
			p.inString = !p.inString
		case p.inString:
			p.escaped = c == '\\'
		case c == 'N':
			p.replacing = "[ ]"
		case c == 'I':
			p.replacing = "1e999999"
		}
		if p.replacing != "" {
			into[i] = p.replacing[0]
			p.replacing = p.replacing[1:]
		}
	}
	return n, err
}
