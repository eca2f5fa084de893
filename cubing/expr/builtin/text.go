package builtin

import (
	"bytes"
	"crypto/md5"
	"encoding/hex"
	"strconv"
	"unicode"
	"unicode/utf8"

	"livecube/cubing/vector"
	"livecube/internal/fault"
)

var space = []byte(" ")

func init() {
	fn1("length", text, integer, func(_ *call, s []byte) int64 { return int64(utf8.RuneCount(s)) }).total()
	fn1("octet_length", text, integer, func(_ *call, s []byte) int64 { return int64(len(s)) }).total()
	fn1("bit_length", text, integer, func(_ *call, s []byte) int64 { return 8 * int64(len(s)) })
	fn1("upper", text, text, (*call).upper).total()
	fn1("lower", text, text, (*call).lower).total()
	fn1("initcap", text, text, (*call).initcap).total()
	fn1("reverse", text, text, (*call).reverse).total()
	fn1("md5", text, text, func(c *call, s []byte) []byte { sum := md5.Sum(s); return c.keep(hex.AppendEncode(c.buf, sum[:])) }).total()
	fn1("to_hex", integer, text, func(c *call, x int64) []byte { return c.keep(strconv.AppendUint(c.buf, uint64(uint32(x)), 16)) }).total()
	fn1("to_hex", bigint, text, func(c *call, x int64) []byte { return c.keep(strconv.AppendUint(c.buf, uint64(x), 16)) }).total()
	fn1("chr", integer, text, (*call).chr)
	fn1("ascii", text, integer, func(_ *call, s []byte) int64 { r, size := utf8.DecodeRune(s); return int64(r) * int64(min(size, 1)) }).total()

	fn2("||", text, text, text, (*call).join).total()
	fn2("||", text, anyScalar, text, func(c *call, s []byte, x cell) []byte { return c.castText(append(c.buf, s...), x) }).zoned().total()
	fn2("||", anyScalar, text, text, func(c *call, x cell, s []byte) []byte { return c.keep(append(c.castText(c.buf, x), s...)) }).zoned().total()
	fn2("starts_with", text, text, boolean, func(_ *call, s, prefix []byte) bool { return bytes.HasPrefix(s, prefix) }).total()
	fn2("strpos", text, text, integer, func(_ *call, s, part []byte) int64 {
		if i := bytes.Index(s, part); i >= 0 {
			return int64(utf8.RuneCount(s[:i])) + 1
		}
		return 0
	}).total()
	fn2("left", text, integer, text, func(_ *call, s []byte, n int64) []byte { return s[:fromEither(s, n)] }).total()
	fn2("right", text, integer, text, func(_ *call, s []byte, n int64) []byte {
		if n == 0 {
			return nil
		}
		return s[fromEither(s, -n):]
	}).total()
	fn2("substring", text, integer, text, func(_ *call, s []byte, from int64) []byte { return s[skip(s, from-1):] }).total()
	fn3("substring", text, integer, integer, text, (*call).substring)
	fn3("overlay", text, text, integer, text, func(c *call, s, with []byte, from int64) []byte {
		return c.overlay(s, with, from, int64(utf8.RuneCount(with)))
	})
	fn4("overlay", text, text, integer, integer, text, (*call).overlay)
	for name, trim := range map[string]func([]byte, string) []byte{"btrim": bytes.Trim, "ltrim": bytes.TrimLeft, "rtrim": bytes.TrimRight} {
		fn1(name, text, text, func(_ *call, s []byte) []byte { return trim(s, " ") }).total()
		fn2(name, text, text, text, func(c *call, s, set []byte) []byte {
			if !c.search(len(s), len(set)) {
				return nil
			}
			return trim(s, string(set))
		}).total()
	}
	for name, before := range map[string]bool{"lpad": true, "rpad": false} {
		fn2(name, text, integer, text, func(c *call, s []byte, n int64) []byte { return c.pad(s, n, space, before) })
		fn3(name, text, integer, text, text, func(c *call, s []byte, n int64, with []byte) []byte { return c.pad(s, n, with, before) })
	}
	fn2("repeat", text, integer, text, func(c *call, s []byte, n int64) []byte {
		if n <= 0 || !c.affords(len(s)*int(n)) {
			return nil
		}
		return bytes.Repeat(s, int(n))
	})
	fn3("replace", text, text, text, text, (*call).replace)
	fn3("translate", text, text, text, text, (*call).translate)
	fn3("split_part", text, text, integer, text, (*call).splitPart)
}

// keep returns text that was appended to c.buf, and keeps its space for the next row.
func (c *call) keep(s []byte) []byte {
	c.buf = s
	return s
}

// stepsPerByte is how many steps of a search cost as much as a byte of text made.
const stepsPerByte = 64

// search charges for comparing each byte of a text with each of a pattern.
func (c *call) search(textBytes, patternSize int) bool {
	return c.spend(textBytes * (patternSize / stepsPerByte))
}

func (c *call) join(x, y []byte) []byte { return c.keep(append(append(c.buf, x...), y...)) }

// castText appends a value as a cast to text gives it.
func (c *call) castText(dst []byte, x cell) []byte {
	if x.Type.Kind == vector.Bool {
		return c.keep(strconv.AppendBool(dst, x.Int(x.row) != 0))
	}
	return c.output(dst, x)
}

func (c *call) mapRunes(s []byte, f func(rune) rune) []byte {
	for _, r := range string(s) {
		c.buf = utf8.AppendRune(c.buf, f(r))
	}
	return c.buf
}

func (c *call) upper(s []byte) []byte { return c.mapRunes(s, unicode.ToUpper) }

func (c *call) lower(s []byte) []byte { return c.mapRunes(s, unicode.ToLower) }

func (c *call) initcap(s []byte) []byte {
	inWord := false
	return c.mapRunes(s, func(r rune) rune {
		convert := unicode.ToUpper
		if inWord {
			convert = unicode.ToLower
		}
		inWord = unicode.IsLetter(r) || unicode.IsDigit(r)
		return convert(r)
	})
}

func (c *call) reverse(s []byte) []byte {
	for len(s) > 0 {
		_, size := utf8.DecodeLastRune(s)
		c.buf, s = append(c.buf, s[len(s)-size:]...), s[:len(s)-size]
	}
	return c.buf
}

func (c *call) chr(code int64) []byte {
	switch {
	case code < 0:
		c.fail(fault.InvalidParameter, "character number must be positive")
	case code == 0 || !utf8.ValidRune(rune(code)):
		c.fail(fault.LimitExceeded, "requested character not valid for encoding: %d", code)
	}
	return c.keep(utf8.AppendRune(c.buf, rune(code)))
}

// skip returns the offset just after the first n characters, as far as there are any.
func skip(s []byte, n int64) int {
	for i, b := range s {
		if utf8.RuneStart(b) {
			if n--; n < 0 {
				return i
			}
		}
	}
	return len(s)
}

// fromEither is skip, but a negative n counts back from the end.
func fromEither(s []byte, n int64) int {
	if n < 0 {
		n += int64(utf8.RuneCount(s))
	}
	return skip(s, n)
}

func (c *call) negativeLength() {
	c.fail(fault.SubstringError, "negative substring length not allowed")
}

func (c *call) substring(s []byte, from, length int64) []byte {
	if length < 0 {
		c.negativeLength()
	}
	s = s[:skip(s, from+length-1)]
	return s[skip(s, from-1):]
}

func (c *call) overlay(s, with []byte, from, length int64) []byte {
	if from <= 0 {
		c.negativeLength()
	} else if from+length != int64(int32(from+length)) {
		c.fail(fault.NumericOutOfRange, "integer out of range")
	}
	return c.keep(append(c.join(s[:skip(s, from-1)], with), s[skip(s, from+length-1):]...))
}

func (c *call) pad(s []byte, length int64, with []byte, before bool) []byte {
	s = s[:skip(s, length)]
	missing, each := length-int64(utf8.RuneCount(s)), int64(utf8.RuneCount(with))
	if missing <= 0 || each == 0 || !c.affords(int(missing/each)*len(with)) {
		return s
	}
	if !before {
		c.buf = append(c.buf, s...)
	}
	for ; missing >= each; missing -= each {
		c.buf = append(c.buf, with...)
	}
	c.buf = append(c.buf, with[:skip(with, missing)]...)
	if before {
		c.buf = append(c.buf, s...)
	}
	return c.buf
}

// write appends to c.buf, and reports whether the allowance covers that.
func (c *call) write(s []byte) bool {
	c.buf = append(c.buf, s...)
	return c.affords(len(c.buf))
}

func (c *call) replace(s, old, with []byte) []byte {
	for len(old) > 0 {
		before, after, found := bytes.Cut(s, old)
		if !found || !c.write(before) || !c.write(with) {
			break
		}
		s = after
	}
	return c.keep(append(c.buf, s...))
}

func (c *call) translate(s, from, to []byte) []byte {
	if !c.search(len(s), len(from)) {
		return nil
	}
	for _, r := range string(s) {
		if i := bytes.IndexRune(from, r); i < 0 {
			c.buf = utf8.AppendRune(c.buf, r)
		} else {
			rest := to[skip(to, int64(utf8.RuneCount(from[:i]))):]
			c.buf = append(c.buf, rest[:skip(rest, 1)]...)
		}
	}
	return c.buf
}

func (c *call) splitPart(s, separator []byte, n int64) []byte {
	switch {
	case n == 0:
		c.fail(fault.InvalidParameter, "field position must not be zero")
	case len(separator) == 0 && (n == 1 || n == -1):
		return s
	case len(separator) == 0:
		return nil
	case n < 0:
		n += int64(bytes.Count(s, separator)) + 2
	}
	for found := true; found && n > 0; n-- {
		var field []byte
		if field, s, found = bytes.Cut(s, separator); n == 1 {
			return field
		}
	}
	return nil
}
