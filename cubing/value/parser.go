// Package value converts between text and values. Ingest, casts, literals and
// the front ends all use it, so that a spelling means one thing everywhere.
package value

import (
	"bytes"
	"cmp"
	"fmt"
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
		if p.template, err = ParseTemplate(o.Format); err == nil && !p.template.hasYear() {
			err = fault.New(fault.InvalidParameter, "the format %q has no year", o.Format).
				WithHint("A format is epoch_seconds, epoch_ms, epoch_us, epoch_ns, or a template such as DD/MM/YYYY HH24:MI:SS.")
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
	if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return fault.New(fault.InvalidEncoding, "text must be valid UTF-8 with no NUL character, and %s is not", quoted(text))
	}
	dst.AppendText(text)
	return nil
}

func (p *Parser) appendBool(dst *vector.Vector, text []byte) error {
	word := string(text)
	if word != "true" && word != "false" {
		word = strings.ToLower(string(trim(text)))
	}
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

func trim(text []byte) []byte { return bytes.Trim(text, spaces) }

// quoted shows the start of a value in a message.
func quoted[T string | []byte](text T) string {
	const longest = 60
	if len(text) > longest {
		return fmt.Sprintf("%.*q...", longest, text[:min(len(text), longest*utf8.UTFMax)])
	}
	return fmt.Sprintf("%q", text)
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }
