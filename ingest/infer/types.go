package infer

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"livecube/cubing/value"
	"livecube/cubing/vector"
)

var (
	// labelWords name what is written in digits but is no number.
	labelWords = words("zip zipcode postcode postal plz phone mobile tel fax version isbn ean upc sku iban ssn")
	moneyWords = words("price amount amt cost revenue total subtotal fee fees tax tip fare discount balance salary sales " +
		"payment paid spend profit charge refund income usd eur gbp")
	// countWords say that a name such as total_items is no money after all.
	countWords = words("count num number n qty quantity items units cents micros bytes ms seconds time views clicks rate percent pct")
	flagWords  = words("is has can was flag enabled")

	// number leaves out leading zeros and plus signs, which a number would lose.
	number = regexp.MustCompile(`^-?(0|[1-9]\d*)?(?:\.(\d+))?([eE][+-]?\d+)?$`)
)

const (
	// integerDigits leaves an integer column room to grow two thousandfold.
	integerDigits = 6
	// maxMoneyScale is the most decimals that a price is likely to have.
	maxMoneyScale = 4
	// doubleDigits is the most significant digits that a double is printed with.
	doubleDigits  = 17
	widestDecimal = 38
)

// parse returns the values as a type, if they are all of it.
func parse(t vector.Type, o value.Options, values []string) (*vector.Vector, bool) {
	o.Lenient = true
	parser, err := value.NewParser(t, o)
	if err != nil {
		return nil, false
	}
	parsed := vector.New(t, 0)
	for _, text := range values {
		if parser.Append(parsed, []byte(text)) != nil {
			return nil, false
		}
	}
	return parsed, true
}

// try gives the column a type if all the values fit it.
func (c *column) try(t vector.Type, values []string) bool {
	parsed, ok := parse(t, value.Options{Format: c.format}, values)
	if ok {
		c.typ, c.eventTime = t, t.Kind.IsTime() && plausibleTimes(parsed) == parsed.Len
	}
	return ok
}

func (s *Sample) chooseType(c *column) {
	c.typ = vector.Text.Type()
	switch declared := c.declared.Kind; {
	case c.array || c.object:
		c.remark = "JSON text"
	case declared == vector.Text:
		c.tryTime()
	case declared.IsInteger() && c.tryEpoch():
	case declared == vector.Float8 && c.isMoney() && c.tryNumber(c.values) && c.typ.Kind == vector.Numeric:
	case declared != vector.Unknown && c.try(c.declared, c.values):
	case len(c.values) == 0:
		c.remark = "always NULL in the sample, so its type is a guess"
	case c.tryBoolean(), c.tryEpoch(), c.tryTime():
	case c.has(labelWords) && (c.quoted || s.flat != nil), c.quoted && c.isNamedID():
	default:
		values, ok := c.values, true
		if s.Respell != nil {
			values, ok = s.Respell(values)
		}
		if !ok {
			c.remark = "numbers whose decimal mark is not certain: give a type, and load with --decimal-mark"
		} else if !c.tryNumber(values) {
			c.remarkOnStrays(values)
		}
	}
}

func (c *column) tryBoolean() bool {
	seen := map[string]bool{}
	for _, text := range c.values {
		if seen[strings.ToLower(text)] = true; len(seen) > 2 {
			return false
		}
	}
	count := func(a, b string) int { return vector.Bit(seen[a]) + vector.Bit(seen[b]) }
	named := len(c.words) > 0 && slices.Contains(flagWords, c.words[0]) || c.endsIn(flagWords)
	ok := count("true", "false") == len(seen) || count("yes", "no") == 2 || count("y", "n") == 2 || count("t", "f") == 2 ||
		named && count("0", "1")+count("yes", "no")+count("y", "n") == len(seen)
	return ok && c.try(vector.Bool.Type(), c.values)
}

func (c *column) isMoney() bool { return c.has(moneyWords) && !c.has(countWords) && !c.isNamedID() }

// digits describes a column's numbers by the most digits that any has.
type digits struct {
	whole, scale, significant int
	exponent                  bool
	// cents says that every number has exactly two decimals.
	cents bool
}

func measure(values []string) (d digits, ok bool) {
	d.cents = true
	for _, text := range values {
		parts := number.FindStringSubmatch(text)
		if parts == nil || parts[1] == "" && parts[2] == "" {
			return d, false
		}
		d.whole, d.scale = max(d.whole, len(parts[1])), max(d.scale, len(parts[2]))
		d.significant = max(d.significant, len(strings.Trim(parts[1]+parts[2], "0")))
		d.exponent, d.cents = d.exponent || parts[3] != "", d.cents && len(parts[2]) == 2
	}
	return d, true
}

func (c *column) tryNumber(values []string) bool {
	d, ok := measure(values)
	switch whole := d.scale == 0 && !d.exponent; {
	case !ok:
		return false
	case d.exponent:
	case c.isMoney() && d.scale <= maxMoneyScale, d.cents:
		return c.tryDecimal(d.whole, max(d.scale, 2), values)
	case whole && d.whole <= integerDigits && !c.isNamedID() && !c.has(growingWords):
		return c.try(vector.Int4.Type(), values)
	case whole:
		return c.try(vector.Int8.Type(), values) || !c.isNamedID() && c.tryDecimal(d.whole, 0, values)
	case d.significant > doubleDigits && c.tryDecimal(d.whole, d.scale, values):
		return true
	}
	return c.try(vector.Float8.Type(), values)
}

// growingWords name integers that may outgrow any sample.
var growingWords = words("bytes size offset seq sequence total ns nanos us micros cents")

// tryDecimal prefers 18 digits, which are faster, if they leave room to grow.
func (c *column) tryDecimal(whole, scale int, values []string) bool {
	precision := vector.NarrowPrecision
	if whole+scale+2 > precision {
		precision = widestDecimal
	}
	return whole+scale <= precision && c.try(vector.Type{Kind: vector.Numeric, Precision: uint8(precision), Scale: uint8(scale)}, values)
}

// remarkOnStrays names what keeps a column of numbers from being one.
func (c *column) remarkOnStrays(values []string) {
	var strays []string
	for _, text := range values {
		if _, ok := measure([]string{text}); !ok {
			strays = append(strays, text)
		}
	}
	if len(strays) == 0 {
		return
	}
	if _, err := strconv.ParseUint(strays[0], 10, 64); err == nil {
		c.remark = fmt.Sprintf("a number would lose the zeros of %s", example(strays[0]))
	} else if len(strays) <= 3 && len(values) > len(strays) {
		c.remark = fmt.Sprintf("has numbers, but also %s", example(strays[0]))
	}
}
