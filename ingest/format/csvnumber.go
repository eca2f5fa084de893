package format

import (
	"bytes"
	"fmt"
	"unicode/utf8"
)

// Mark is what is known about the decimal mark of a column's numbers.
type Mark uint8

// The marks.
const (
	// EitherMark reads each number in the only way that it can be read.
	EitherMark Mark = iota
	PointMark
	CommaMark
	// usualMark is a point for want of evidence: 1.234 is taken, 1,234 is not.
	usualMark
)

// appendPlain appends a number without its grouping and with a point, if it is
// well formed with the given decimal mark.
func appendPlain(dst, text []byte, mark byte) (plain []byte, ok bool) {
	if rest, typeset := bytes.CutPrefix(text, []byte("\u2212")); typeset {
		dst, text = append(dst, '-'), rest
	} else if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		dst, text = append(dst, text[0]), text[1:]
	}
	start, run, groups := len(dst), 0, 0
	var separator rune
	for len(text) > 0 && text[0] != mark && text[0]|0x20 != 'e' {
		r, size := utf8.DecodeRune(text)
		switch text = text[size:]; {
		case '0' <= r && r <= '9':
			dst, run = append(dst, byte(r)), run+1
		case !isGrouping(r) || run == 0 || run > 3 || dst[start] == '0':
			return dst, false
		case groups > 0 && (r != separator || run < 2): // India has groups of two
			return dst, false
		default:
			separator, run, groups = r, 0, groups+1
		}
	}
	if len(text) > 0 && text[0] == mark {
		dst, text = append(dst, '.'), text[1:]
	}
	for _, c := range text {
		if c-'0' > 9 && c|0x20 != 'e' && c != '-' && c != '+' {
			return dst, false
		}
	}
	return append(dst, text...), groups == 0 || run == 3
}

func isGrouping(r rune) bool {
	return r == ',' || r == '.' || r == ' ' || r == '\'' || r == '\u2019' || r == '\u00A0' || r == '\u202F'
}

// readings appends a number's plain spelling if its decimal mark is a point, and
// if it is a comma. One that is not well formed is nil.
func readings(scratch, text []byte) (grown, ifPoint, ifComma []byte) {
	var both [2][]byte
	for i, mark := range [2]byte{'.', ','} {
		longer, ok := appendPlain(scratch, bytes.TrimSpace(text), mark)
		if ok {
			both[i] = longer[len(scratch):]
		}
		scratch = longer
	}
	return scratch, both[0], both[1]
}

// isPlain reports whether a number needs no respelling.
func (m Mark) isPlain(text []byte) bool {
	pointIsPlain := m == PointMark || m == usualMark
	for _, c := range text {
		if c-'0' > 9 && c != '-' && (c != '.' || !pointIsPlain) {
			return false
		}
	}
	return true
}

// respell returns a number as the value parser reads it, in scratch if it had
// to change. What is no number at all is left for that parser to refuse.
func (m Mark) respell(scratch, text []byte) (grown, plain []byte, err error) {
	scratch, ifPoint, ifComma := readings(scratch, text)
	switch {
	case ifPoint == nil && ifComma == nil:
		return scratch, text, nil
	case m == CommaMark && ifComma == nil:
		err = fmt.Errorf("%.60q is not a number with a decimal comma, which this column has; --decimal-mark point says otherwise", text)
	case m == CommaMark, m == EitherMark && ifPoint == nil:
		return scratch, ifComma, nil
	case ifPoint == nil:
		err = fmt.Errorf("%.60q is not a number with a decimal point, which this column has; --decimal-mark comma says otherwise", text)
	case ifComma != nil && !bytes.Equal(ifPoint, ifComma) && (m == EitherMark || m == usualMark && bytes.ContainsRune(text, ',')):
		err = fmt.Errorf("%.60q could be %.60s or %.60s: say which with --decimal-mark point or --decimal-mark comma", text, ifPoint, ifComma)
	}
	return scratch, ifPoint, err
}

// evidence counts the numbers that can be read with only one decimal mark.
type evidence struct{ point, comma int }

func (e *evidence) add(text []byte) {
	switch _, ifPoint, ifComma := readings(nil, text); {
	case ifPoint != nil && ifComma == nil:
		e.point++
	case ifPoint == nil && ifComma != nil:
		e.comma++
	}
}

// mark returns the mark that all the evidence shows, or otherwise if there is none.
func (e evidence) mark(otherwise Mark) Mark {
	switch {
	case e.point > 0 && e.comma > 0:
		return EitherMark
	case e.point > 0:
		return PointMark
	case e.comma > 0:
		return CommaMark
	}
	return otherwise
}
