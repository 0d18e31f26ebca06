package journalfile

import (
	"bytes"
	"strconv"
)

// A cursor reads a flat JSON object as this package writes one. It is lost at anything else,
// such as an escape or a key that a later version added, and encoding/json then reads the line.
type cursor struct {
	rest []byte
	lost bool
	// before is the length of rest at the last call of worthAPass.
	before int
}

// worthAPass reports whether another pass over the keys is worth making: the object has not
// ended, and the last pass read something.
func (c *cursor) worthAPass() bool {
	if c.before == 0 && !hasPrefix(c.rest, "{") {
		c.lost = true
	}
	if c.lost || len(c.rest) == c.before || string(c.rest) == "}}" {
		return false
	}
	c.before = len(c.rest)
	return true
}

// readAll reports whether the object was understood, and is all that its record holds.
func (c *cursor) readAll() bool { return !c.lost && string(c.rest) == "}}" }

// skip passes over a text, if that comes next.
func (c *cursor) skip(text string) bool {
	if !hasPrefix(c.rest, text) {
		return false
	}
	c.rest = c.rest[len(text):]
	return true
}

// untilQuote gives what comes before the next quotation mark, and passes over both.
func (c *cursor) untilQuote() []byte {
	end := bytes.IndexByte(c.rest, '"')
	if end < 0 {
		c.lost = true
		return nil
	}
	text := c.rest[:end]
	c.rest = c.rest[end+1:]
	return text
}

// literal gives a value that is not text.
func (c *cursor) literal() []byte {
	end := 0
	for end < len(c.rest) && c.rest[end] != ',' && c.rest[end] != '}' {
		end++
	}
	text := c.rest[:end]
	c.rest = c.rest[end:]
	return text
}

func (c *cursor) text() string {
	quoted := c.skip(`"`)
	text := c.untilQuote()
	c.lost = c.lost || !quoted || !isPlain(text)
	return string(text)
}

// integer has a quick way for those that are not negative and cannot overflow, which nearly all are.
func (c *cursor) integer() (n int64) {
	const mostDigits = 18
	digits := 0
	for _, digit := range c.rest {
		if digit < '0' || digit > '9' {
			break
		}
		n = 10*n + int64(digit-'0')
		digits++
	}
	if digits > 0 && digits <= mostDigits {
		c.rest = c.rest[digits:]
		return n
	}
	n, err := strconv.ParseInt(string(c.literal()), 10, 64)
	c.lost = c.lost || err != nil
	return n
}

func (c *cursor) float() float64 {
	v, err := strconv.ParseFloat(string(c.literal()), 64)
	c.lost = c.lost || err != nil || !isFinite(v)
	return v
}

func (c *cursor) bool() bool {
	if c.skip("true") {
		return true
	}
	c.lost = c.lost || !c.skip("false")
	return false
}
