package builtin

import (
	"bytes"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/sqlc-dev/oliphant"
	"github.com/sqlc-dev/oliphant/ast"

	"livecube/cubing/vector"
	"livecube/internal/fault"
)

func init() {
	fnRow("concat", text, func(c *call, row int) []byte { return c.concat(row, 0, nil) }, anything).variadic().takingNulls().zoned()
	fnRow("concat_ws", text, func(c *call, row int) []byte {
		c.gaveNull = c.args[0].IsNull(row)
		return c.concat(row, 1, c.text(0, row))
	}, text, anything).variadic().takingNulls().zoned()
	fnRow("format", text, (*call).format, text).takingNulls()
	fnRow("format", text, (*call).format, text, anything).variadic().takingNulls().zoned()

	fn1("quote_ident", text, text, func(c *call, s []byte) []byte { return c.keep(appendIdentifier(c.buf, s)) }).total()
	quote := func(c *call, x cell) []byte {
		if x.null() {
			return append(c.buf, "NULL"...)
		}
		return c.keep(appendLiteral(nil, c.castText(c.buf, x)))
	}
	fn1("quote_literal", anything, text, quote).zoned().total()
	fn1("quote_nullable", anything, text, quote).takingNulls().zoned().total()
}

// concat joins the arguments from first on, leaving out NULLs.
func (c *call) concat(row, first int, separator []byte) []byte {
	var between []byte
	for _, arg := range c.args[first:] {
		if !arg.IsNull(row) && c.write(between) {
			c.output(c.buf, cell{arg, row})
			between = separator
		}
	}
	return c.buf
}

func appendLiteral(dst, s []byte) []byte {
	if bytes.IndexByte(s, '\\') >= 0 {
		dst, s = append(dst, 'E'), bytes.ReplaceAll(s, []byte(`\`), []byte(`\\`))
	}
	return appendQuoted(dst, s, '\'')
}

func appendQuoted(dst, s []byte, quote byte) []byte {
	dst = append(dst, quote)
	for _, b := range s {
		if dst = append(dst, b); b == quote {
			dst = append(dst, b)
		}
	}
	return append(dst, quote)
}

func appendIdentifier(dst, s []byte) []byte {
	if len(s) > 0 && s[0] > '9' && len(bytes.TrimLeft(s, "abcdefghijklmnopqrstuvwxyz_0123456789")) == 0 {
		if scanned, err := oliphant.Scan(string(s)); err == nil && scanned.Tokens[0].KeywordKind <= ast.KeywordKind_UNRESERVED_KEYWORD {
			return append(dst, s...)
		}
	}
	return appendQuoted(dst, s, '"')
}

// formatter reads a string of format() for one row.
type formatter struct {
	*call
	row  int
	rest []byte
	next int // the argument that a specifier with no position takes
}

func (c *call) format(row int) []byte {
	if c.gaveNull = c.args[0].IsNull(row); c.gaveNull {
		return nil
	}
	for f := (formatter{c, row, c.text(0, row), 1}); c.err == nil; {
		literal, rest, found := bytes.Cut(f.rest, []byte("%"))
		if f.rest = rest; !c.write(literal) || !found {
			break
		}
		if f.take('%') {
			c.buf = append(c.buf, '%')
		} else {
			f.specifier()
		}
	}
	return c.buf
}

func (f *formatter) take(b byte) bool {
	found := len(f.rest) > 0 && f.rest[0] == b
	if found {
		f.rest = f.rest[1:]
	}
	return found
}

func (f *formatter) number() (n int, found bool) {
	digits := f.rest[:len(f.rest)-len(bytes.TrimLeft(f.rest, "0123456789"))]
	f.rest = f.rest[len(digits):]
	x, err := strconv.ParseInt(string(digits), 10, 32)
	if len(digits) > 0 && err != nil {
		f.fail(fault.NumericOutOfRange, "number is out of range")
	}
	return int(x), len(digits) > 0
}

// position reads n$ if that comes next, and else returns 0.
func (f *formatter) position() int {
	start := f.rest
	n, found := f.number()
	if !found || !f.take('$') {
		f.rest = start
		return 0
	}
	if n == 0 {
		f.fail(fault.InvalidParameter, "format specifies argument 0, but arguments are numbered from 1")
	}
	return n
}

func (f *formatter) argument(position int) cell {
	if position > 0 {
		f.next = position
	}
	if f.next++; f.next > len(f.args) {
		f.fail(fault.InvalidParameter, "too few arguments for format()")
		return cell{vector.Null(text.Type), 0}
	}
	return cell{f.args[f.next-1], f.row}
}

// specifier handles [position][-][width]type.
func (f *formatter) specifier() {
	position, left := f.position(), false
	for f.take('-') {
		left = true
	}
	width, found := f.number()
	if !found && f.take('*') {
		if x := f.argument(f.position()); !x.null() && x.Type.Kind.IsInteger() {
			width = int(x.Int(x.row))
		} else if !x.null() {
			f.fail(fault.NotSupported, "a format() width that is not an integer is not supported yet")
		}
	}
	if len(f.rest) == 0 || bytes.IndexByte([]byte("sIL"), f.rest[0]) < 0 {
		f.fail(fault.InvalidParameter, "unrecognized or unterminated format() type specifier")
		return
	}
	kind := f.rest[0]
	f.rest = f.rest[1:]
	start := len(f.buf)
	f.value(kind, f.argument(position))
	if missing := max(width, -width) - utf8.RuneCount(f.buf[start:]); missing > 0 && f.affords(min(missing, maxAllowance)+len(f.buf)) {
		if left || width < 0 {
			start = len(f.buf)
		}
		f.buf = slices.Insert(f.buf, start, bytes.Repeat(space, missing)...)
	}
}

// nullNotAllowed is the SQLSTATE of a NULL where a value is needed.
const nullNotAllowed fault.Code = "22004"

func (f *formatter) value(kind byte, x cell) {
	done := f.buf
	switch {
	case x.null() && kind == 'I':
		f.fail(nullNotAllowed, "null values cannot be formatted as an SQL identifier")
	case x.null() && kind == 'L':
		f.buf = append(f.buf, "NULL"...)
	case x.null():
	case kind == 'I':
		f.buf = appendIdentifier(done, f.output(nil, x))
	case kind == 'L':
		f.buf = appendLiteral(done, f.output(nil, x))
	default:
		f.output(done, x)
	}
}
