package builtin

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"livecube/cubing/vector"
	"livecube/internal/fault"
)

func init() {
	for name, flags := range map[string]string{"~": "", "~*": "i", "!~": "", "!~*": "i"} {
		definePrepared(name, []int{1}, func(c *call) behaviour {
			return regexTest(c.compileRegex(c.args[1].Str(0), flags, needsTruth), name[0] != '!')
		}, boolean, text, text)
	}
	defineRegex("regexp_like", needsTruth, func(re *regex) behaviour { return regexTest(re, true) }, boolean, text, text)
	defineRegex("regexp_match", needsPlace, perText(textArray, (*call).groups), textArray, text, text)
	defineRegex("regexp_split_to_array", needsPlace, perText(textArray, (*call).regexSplit), textArray, text, text)
	defineRegex("regexp_replace", needsPlace, func(re *regex) behaviour {
		return behaviour{run: func(c *call) *vector.Vector {
			return eachRow(c, text, func(row int) []byte { return c.regexReplace(re, c.text(0, row), c.text(2, row)) })
		}}
	}, text, text, text, text)

	defineBareRegex("substring", perText(text, func(c *call, re *regex, s []byte) []byte { return c.group(re, s, min(re.NumSubexp(), 1)) }), text)
	defineBareRegex("regexp_substr", perText(text, func(c *call, re *regex, s []byte) []byte { return c.group(re, s, 0) }), text)
	defineBareRegex("regexp_count", perText(integer, func(c *call, re *regex, s []byte) int64 { return int64(len(c.matches(re, s, true))) }), integer)
	defineBareRegex("regexp_instr", perText(integer, func(c *call, re *regex, s []byte) int64 {
		if found := c.matches(re, s, false); found != nil {
			return int64(utf8.RuneCount(s[:found[0][0]])) + 1
		}
		return 0
	}), integer)
}

// defineRegex defines a function whose second argument is a pattern, both with
// and without a last argument of flags.
func defineRegex(name string, need needs, with func(*regex) behaviour, result typed, params ...typed) {
	prepare := func(c *call) behaviour {
		flags := ""
		if len(c.args) > len(params) {
			flags = c.args[len(params)].Str(0)
		}
		if strings.Contains(flags, "g") && name != "regexp_replace" {
			c.fail(fault.InvalidParameter, `%s() does not support the "global" option`, name)
		}
		return with(c.compileRegex(c.args[1].Str(0), flags, need))
	}
	definePrepared(name, []int{1}, prepare, result, params...)
	definePrepared(name, []int{1, len(params)}, prepare, result, append(params, text)...)
}

// defineBareRegex defines a function of a text and a pattern.
func defineBareRegex(name string, with func(*regex) behaviour, result typed) {
	definePrepared(name, []int{1}, func(c *call) behaviour {
		return with(c.compileRegex(c.args[1].Str(0), "", needsPlace))
	}, result, text, text)
}

func perText[R any](result sql[R], f func(c *call, re *regex, s []byte) R) func(*regex) behaviour {
	return func(re *regex) behaviour {
		return behaviour{run: lift1(text, result, func(c *call, s []byte) R { return f(c, re, s) })}
	}
}

func regexTest(re *regex, wanted bool) behaviour {
	return perText(boolean, func(c *call, re *regex, s []byte) bool { return c.search(len(s), re.size) && re.Match(s) == wanted })(re)
}

// matchWeight is about the bytes that one match, or one of its groups, takes.
const matchWeight = 64

// matches returns the bounds of the first match, or of all, and of their groups.
func (c *call) matches(re *regex, s []byte, all bool) [][]int {
	if !c.search(len(s), re.size) {
		return nil
	}
	if !all {
		return re.FindAllSubmatchIndex(s, 1)
	}
	// Each match may search the rest of the text.
	cost := matchWeight*(1+re.NumSubexp()) + len(s)/stepsPerByte
	found := re.FindAllSubmatchIndex(s, baseAllowance/cost+1)
	if len(found)*cost > baseAllowance {
		c.ok(ErrAllowance)
		return nil
	}
	return withEmptyMatches(re, s, found)
}

// withEmptyMatches adds those that directly follow another match, which
// PostgreSQL counts and Go does not.
func withEmptyMatches(re *regex, s []byte, found [][]int) [][]int {
	if re.afterText == nil {
		return found
	}
	var all [][]int
	for i, match := range found {
		all = append(all, match)
		end := match[1]
		if end == match[0] || i+1 < len(found) && found[i+1][0] == end {
			continue
		}
		// The pattern is tried just after one character, so that anchors see it.
		_, size := utf8.DecodeLastRune(s[:end])
		if empty := re.afterText.FindSubmatchIndex(s[end-size:]); empty != nil {
			for j := range empty {
				if j < 2 || empty[j] >= 0 {
					empty[j] = end
				}
			}
			all = append(all, empty)
		}
	}
	return all
}

// group returns a group of the first match, or else NULL.
func (c *call) group(re *regex, s []byte, n int) []byte {
	found := c.matches(re, s, false)
	if c.gaveNull = found == nil || found[0][2*n] < 0; c.gaveNull {
		return nil
	}
	return s[found[0][2*n]:found[0][2*n+1]]
}

func (c *call) groups(re *regex, s []byte) list {
	found := c.matches(re, s, false)
	if c.gaveNull = found == nil; c.gaveNull {
		return list{}
	}
	for bounds := found[0][2*min(re.NumSubexp(), 1):]; len(bounds) > 0; bounds = bounds[2:] {
		if bounds[0] < 0 {
			c.out.Elems.AppendNull()
		} else {
			c.addText(s[bounds[0]:bounds[1]])
		}
	}
	return list{}
}

// regexSplit ignores empty matches at either end, and just after another match.
func (c *call) regexSplit(re *regex, s []byte) list {
	done := 0
	for _, match := range c.matches(re, s, true) {
		if match[0] < len(s) && match[1] > done {
			c.addText(s[done:match[0]])
			done = match[1]
		}
	}
	c.addText(s[done:])
	return list{}
}

func (c *call) regexReplace(re *regex, s, with []byte) []byte {
	done := 0
	for _, match := range c.matches(re, s, re.global) {
		if !c.write(s[done:match[0]]) {
			return nil
		}
		c.expand(with, s, match)
		done = match[1]
	}
	return c.keep(append(c.buf, s[done:]...))
}

// expand writes a replacement, in which \1 to \9 are groups and \& is the match.
func (c *call) expand(with, s []byte, match []int) {
	for {
		literal, rest, found := bytes.Cut(with, []byte(`\`))
		if !c.write(literal) || !found {
			return
		}
		group := -1
		if len(rest) > 0 {
			group = strings.IndexByte(`&123456789\`, rest[0])
		}
		switch with = rest[vector.Bit(group >= 0):]; {
		case group < 0 || rest[0] == '\\':
			c.buf = append(c.buf, '\\')
		case 2*group < len(match) && match[2*group] >= 0:
			c.write(s[match[2*group]:match[2*group+1]])
		}
	}
}
