// Package value converts between text and values. Ingest, casts, literals and
// the front ends all use it, so that a spelling means one thing everywhere.
package value

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"strconv"
	"strings"
	"unicode/utf8"

	"livecube/cubing/calendar"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// Options say how a Parser reads.
type Options struct {
	// Zone is that of times that have no offset; nil means UTC.
	Zone *calendar.Zone
	// Lenient takes values as events have them rather than as PostgreSQL's input
	// functions do: times as epoch numbers, and whole numbers written as 12.0.
	// It refuses a date whose order of day and month it would have to guess.
	Lenient bool
	// Format is epoch_seconds, epoch_ms, epoch_us, epoch_ns, or a Template.
	Format string
}

// Parser reads values of one type. It serves one goroutine.
type Parser struct {
	typ     vector.Type
	zone    *calendar.Zone
	lenient bool
	// epoch is the unit that Format names, if it names one.
	epoch    *epochUnit
	template *Template
	elements *Parser
	dates    dateCache
}

// NewParser returns a parser of a type.
func NewParser(t vector.Type, o Options) (*Parser, error) {
	p := &Parser{typ: t, zone: cmp.Or(o.Zone, calendar.UTC), lenient: o.Lenient, epoch: epochNamed(o.Format)}
	var err error
	switch {
	case t.Kind == vector.Bitmap:
		err = fault.New(fault.CannotCoerce, "a bitmap cannot be read from text")
	case t.Kind == vector.Array:
		p.elements, err = NewParser(t.Elem.Type(), o)
	case o.Format != "" && !t.Kind.IsTime():
		err = fault.New(fault.InvalidParameter, "a format is for dates and times, not for %s", t)
	case o.Format != "" && p.epoch == nil:
		if p.template, err = ParseTemplate(o.Format); err == nil {
			err = p.template.checkFormat()
		}
	}
	return p, err
}

// Append parses text and appends it to dst, a flat vector of the parser's type.
// After an error dst is unchanged.
func (p *Parser) Append(dst *vector.Vector, text []byte) error {
	switch p.typ.Kind {
	case vector.Int2, vector.Int4, vector.Int8:
		return p.appendInteger(dst, text)
	case vector.Date, vector.Timestamp, vector.Timestamptz:
		return p.appendTime(dst, text)
	case vector.Numeric:
		return p.appendNumeric(dst, text)
	case vector.Float8:
		return p.appendFloat(dst, text)
	case vector.Bool:
		return p.appendBool(dst, text)
	case vector.Interval:
		span, err := parseInterval(string(text))
		if err == nil {
			dst.AppendSpan(span)
		}
		return err
	case vector.Array:
		return p.appendArray(dst, text)
	}
	if !isPlainASCII(text) && (!utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0) {
		return fault.New(fault.InvalidEncoding, "text must be valid UTF-8 with no NUL character, and %s is not", quoted(text))
	}
	dst.AppendText(text)
	return nil
}

// isPlainASCII reports whether every byte is from 1 to 127.
func isPlainASCII(text []byte) bool {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	var seen uint64
	for ; len(text) >= 8; text = text[8:] {
		word := binary.LittleEndian.Uint64(text)
		seen |= word | (word - ones)
	}
	for _, c := range text {
		seen |= uint64(c | (c - 1))
	}
	return seen&highBits == 0
}

func (p *Parser) appendBool(dst *vector.Vector, text []byte) error {
	if string(text) == "true" || string(text) == "false" {
		dst.AppendInt(int64(vector.Bit(text[0] == 't')))
		return nil
	}
	word := strings.ToLower(string(trim(text)))
	abbreviates := func(whole string) bool { return word != "" && strings.HasPrefix(whole, word) }
	switch {
	case abbreviates("true") || abbreviates("yes") || word == "on" || word == "1":
		dst.AppendInt(1)
	case abbreviates("false") || abbreviates("no") || word == "of" || word == "off" || word == "0":
		dst.AppendInt(0)
	default:
		return p.invalid(text)
	}
	return nil
}

func (p *Parser) invalid(text []byte) *fault.Error {
	code := fault.InvalidText
	if p.typ.Kind.IsTime() {
		code = fault.InvalidDatetime
	}
	return fault.New(code, "invalid input syntax for type %s: %s", p.typ.Kind, quoted(text))
}

const spaces = " \t\n\r\v\f"

func isSpace(c byte) bool { return c == ' ' || c-'\t' <= '\r'-'\t' }

func trim(text []byte) []byte {
	for len(text) > 0 && isSpace(text[0]) {
		text = text[1:]
	}
	for len(text) > 0 && isSpace(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}

// quoted shows the start of a value in a message. It keeps no hold on text, so
// that callers' copies can stay on the stack.
func quoted[T string | []byte](text T) string {
	end := 60
	if len(text) <= end {
		return strconv.Quote(string(text))
	}
	for least := end - utf8.UTFMax; end > least && !utf8.RuneStart(text[end]); {
		end--
	}
	return strconv.Quote(string(text[:end])) + "..."
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }
