package format

import (
	"bytes"
	"errors"
)

// MaxFields bounds the fields of a CSV header. It is as wide as a spreadsheet gets.
const MaxFields = 16 << 10

// Dialect is the punctuation of a CSV file. A quote is special only at the start
// of a field, so that 5" stays as it is.
type Dialect struct {
	Delimiter byte
	// Padded says that the spaces around a field are layout, not part of its value.
	Padded bool
}

var (
	errOpenQuote  = errors.New("a quote is opened and never closed")
	errAfterQuote = errors.New(`text follows the closing quote; a quote inside quotes is written twice, as ""`)
)

// closingQuote returns the index of the quote that ends a field whose text
// starts at i, or -1, and whether doubled quotes come before it.
func closingQuote(text []byte, i int) (end int, doubled bool) {
	for {
		n := bytes.IndexByte(text[i:], '"')
		if n < 0 {
			return -1, doubled
		}
		if i += n; i+1 == len(text) || text[i+1] != '"' {
			return i, doubled
		}
		i, doubled = i+2, true
	}
}

func (d Dialect) skipPadding(text []byte, i int) int {
	for d.Padded && i < len(text) && text[i] == ' ' {
		i++
	}
	return i
}

// csvField is a field of a record, without its enclosing quotes.
type csvField struct {
	text            []byte
	quoted, doubled bool
}

// field reads the field that starts at i, and returns the index of the delimiter
// after it, or the length of the record.
func (d Dialect) field(f *csvField, record []byte, i int) (end int, err error) {
	if i = d.skipPadding(record, i); i == len(record) || record[i] != '"' {
		if end = i + bytes.IndexByte(record[i:], d.Delimiter); end < i {
			end = len(record)
		}
		if *f = (csvField{text: record[i:end]}); d.Padded {
			f.text = bytes.TrimRight(f.text, " ")
		}
		return end, nil
	}
	end, doubled := closingQuote(record, i+1)
	if end < 0 {
		return 0, errOpenQuote
	}
	*f = csvField{text: record[i+1 : end], quoted: true, doubled: doubled}
	if end = d.skipPadding(record, end+1); end < len(record) && record[end] != d.Delimiter {
		return 0, errAfterQuote
	}
	return end, nil
}

// appendUndoubled appends a field's text with each pair of quotes made one.
func appendUndoubled(dst, text []byte) []byte {
	for {
		i := bytes.IndexByte(text, '"')
		if i < 0 {
			return append(dst, text...)
		}
		dst, text = append(dst, text[:i+1]...), text[i+2:]
	}
}

// Fields returns the values in a record, or nil if its quotes are wrong. It
// stops one past MaxFields.
func (d Dialect) Fields(record []byte) []string {
	var values []string
	for i := 0; i <= len(record) && len(values) <= MaxFields; i++ {
		var f csvField
		var err error
		if i, err = d.field(&f, record, i); err != nil {
			return nil
		}
		if f.doubled {
			f.text = appendUndoubled(nil, f.text)
		}
		values = append(values, string(f.text))
	}
	return values
}

// RecordEnd finds the line end that ends the first record of text, passing those
// inside quotes. It returns len(text) if there is none. If the record's quotes
// are wrong, or still open, sound is false and end is where that showed.
func (d Dialect) RecordEnd(text []byte, lineEnd byte) (end int, sound bool) {
	for i := 0; ; {
		if end <= i {
			if end = i + bytes.IndexByte(text[i:], lineEnd); end < i {
				end = len(text)
			}
		}
		quote := i + bytes.IndexByte(text[i:end], '"')
		if quote < i {
			return end, true
		}
		before := text[:quote]
		if d.Padded {
			before = bytes.TrimRight(before, " ")
		}
		if i = quote + 1; len(before) > 0 && before[len(before)-1] != d.Delimiter {
			continue
		}
		if quote, _ = closingQuote(text, i); quote < 0 {
			return len(text), false
		}
		if i = d.skipPadding(text, quote+1); i < len(text) && text[i] != d.Delimiter && text[i] != lineEnd && text[i] != '\r' {
			return i, false
		}
	}
}
