package builtin

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"livecube/cubing/numeric"
	"livecube/internal/fault"
)

// floatDigits is how many significant digits to_char shows of a float.
const floatDigits = 15

func init() {
	for _, t := range []typed{integer, bigint, decimal} {
		definePrepared("to_char", []int{1}, func(c *call) behaviour {
			p := c.parsePicture(c.args[1].Str(0))
			return behaviour{run: lift1(decimal, text, func(c *call, x *apd.Decimal) []byte {
				numeric.Round(c.decimalResult(), x, p.fraction)
				return c.keep(p.format(c, c.decimalResult().Text('f'), p.fraction))
			})}
		}, text, t, text)
	}
	definePrepared("to_char", []int{1}, func(c *call) behaviour {
		p := c.parsePicture(c.args[1].Str(0))
		return behaviour{run: lift1(float8, text, func(c *call, x float64) []byte {
			whole := len(strconv.FormatFloat(max(x, -x), 'f', 0, 64))
			fraction := max(0, min(p.fraction, floatDigits-whole))
			return c.keep(p.format(c, strconv.FormatFloat(x, 'f', fraction, 64), fraction))
		})}
	}, text, float8, text)
}

// picture is a template of to_char for numbers, in the C locale.
type picture struct {
	// marks holds 9, 0, '.', ',', S (sign), M (minus), and q for the next literal.
	marks    []byte
	literals []string
	// whole and fraction count the digits on each side of the point.
	whole, fraction int
	// Leading zeros are shown from digit firstZero on, and trailing ones up to lastZero.
	firstZero, lastZero int
	point, compact      bool
	sign                byte // S or M, if the picture places the sign
	signLeads           bool // S comes before the digits, and moves up to them
}

var (
	pictureMarks = map[string]byte{"9": '9', "0": '0', ".": '.', "D": '.', ",": ',', "G": ',', "S": 'S', "MI": 'M', "FM": 'F'}
	otherMarks   = []string{"B", "C", "EEEE", "L", "PL", "PR", "RN", "SG", "SP", "TH", "V"}
)

func (c *call) parsePicture(s string) *picture {
	p := &picture{firstZero: len(s)}
	for s != "" && c.err == nil {
		for _, mark := range otherMarks {
			if strings.HasPrefix(s, mark) || strings.HasPrefix(s, strings.ToLower(mark)) {
				c.fail(fault.NotSupported, "the number pattern %s is not supported yet", mark)
			}
		}
		two, one := strings.ToUpper(s[:min(2, len(s))]), s[:skip([]byte(s[:min(5, len(s))]), 1)]
		switch {
		case len(two) == 2 && pictureMarks[two] != 0:
			c.addMark(p, pictureMarks[two])
			s = s[2:]
		case pictureMarks[strings.ToUpper(one)] != 0:
			c.addMark(p, pictureMarks[strings.ToUpper(one)])
			s = s[len(one):]
		case one == `"`:
			one, s, _ = strings.Cut(s[1:], `"`)
			p.marks, p.literals = append(p.marks, 'q'), append(p.literals, one)
		default:
			p.marks, p.literals, s = append(p.marks, 'q'), append(p.literals, one), s[len(one):]
		}
	}
	return p
}

func (c *call) addMark(p *picture, mark byte) {
	digits := p.whole + p.fraction
	switch mark {
	case 'F':
		p.compact = true
		return
	case '9', '0':
		if p.sign == 'S' && !p.signLeads {
			c.fail(fault.NotSupported, "the number pattern S between digits is not supported yet")
		}
		if mark == '0' {
			p.firstZero, p.lastZero = min(p.firstZero, digits), digits+1
		}
		if p.point {
			p.fraction++
		} else {
			p.whole++
		}
	case '.':
		if p.point {
			c.fail(fault.Syntax, "multiple decimal points")
		}
		p.point = true
	case 'S', 'M':
		if p.sign != 0 {
			c.fail(fault.Syntax, "cannot place the sign twice")
		}
		p.sign, p.signLeads = mark, mark == 'S' && digits == 0
	}
	p.marks = append(p.marks, mark)
}

// format lays out a number that has been rounded to some digits of fraction.
func (p *picture) format(c *call, number string, fraction int) []byte {
	if strings.ContainsAny(number, "NI") {
		c.fail(fault.NotSupported, "to_char of NaN or an infinity is not supported yet")
		return nil
	}
	number, negative := strings.CutPrefix(number, "-")
	digits, first, end := p.digits(number, fraction)
	out, literals, place, started := c.buf, p.literals, 0, false
	for _, mark := range p.marks {
		isDigit := mark == '9' || mark == '0'
		if !started && (mark == '.' || isDigit && place >= first) {
			out, started = append(out, p.leadingSign(negative)...), true
		}
		switch {
		case isDigit:
			if place++; place > first && place <= end {
				out = append(out, digits[place-1])
			} else if place <= first {
				out = append(out, p.blank()...)
			}
		case mark == 'q':
			out, literals = append(out, literals[0]...), literals[1:]
		case mark == '.' && (fraction > 0 || bytes.HasPrefix(digits, []byte("#"))), mark == ',' && started:
			out = append(out, mark)
		case mark == ',', mark == 'M' && !negative:
			out = append(out, p.blank()...)
		case mark == 'M', mark == 'S' && !p.signLeads:
			out = append(out, plusOrMinus(negative)...)
		}
	}
	return out
}

// digits returns a digit for each place, and the places that are to be shown.
func (p *picture) digits(number string, fraction int) (digits []byte, first, end int) {
	whole, rest, _ := strings.Cut(number, ".")
	end = p.whole + fraction
	if whole == "0" && p.whole > 0 && p.fraction > 0 {
		whole = ""
	}
	if len(whole) > p.whole {
		return bytes.Repeat([]byte("#"), end), 0, end
	}
	digits = []byte(strings.Repeat("0", p.whole-len(whole)) + whole + rest)
	first = min(p.whole-len(whole), p.firstZero)
	if p.compact {
		end = min(end, max(p.whole+len(strings.TrimRight(rest, "0")), p.lastZero))
		if end == p.whole && first == p.whole && first > 0 {
			first-- // zero is not left as a bare point
		}
	}
	return digits, first, end
}

func (p *picture) blank() string {
	if p.compact {
		return ""
	}
	return " "
}

func (p *picture) leadingSign(negative bool) string {
	switch {
	case p.signLeads || p.sign == 0 && negative:
		return plusOrMinus(negative)
	case p.sign == 0:
		return p.blank()
	}
	return ""
}

func plusOrMinus(negative bool) string {
	if negative {
		return "-"
	}
	return "+"
}
