package builtin

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"livecube/internal/fault"
)

// maxRegexSize caps the instructions of a compiled pattern, each of which may
// run for every byte searched.
const maxRegexSize = 20_000

// instructionCost is charged for compiling, as each row may have its own pattern.
const instructionCost = 32

// regex is a PostgreSQL regular expression, run by Go's engine.
type regex struct {
	*regexp.Regexp
	size   int
	global bool // the g flag
	// afterText is the pattern after one character, if it can match no text.
	afterText *regexp.Regexp
}

// The classes that follow Unicode in PostgreSQL but only ASCII in Go, as the
// insides of a bracket expression.
const (
	letterClass = `\pL\p{Nl}`
	wordClass   = letterClass + `\p{Nd}_`
	spaceClass  = `\t-\r \x{85}\x{1680}\x{2000}-\x{2006}\x{2008}-\x{200A}\x{2028}\x{2029}\x{205F}\x{3000}`
)

var namedClasses = strings.NewReplacer("[:alpha:]", letterClass, "[:alnum:]", letterClass+`\p{Nd}`, "[:word:]", wordClass,
	"[:upper:]", `\p{Lu}`, "[:lower:]", `\p{Ll}`, "[:space:]", spaceClass)

// needs says what is read from a match, as some patterns match the same texts
// in both engines but not the same parts of them.
type needs uint8

const (
	needsTruth needs = iota
	needsPlace
)

// compileRegex returns nil after a failure.
func (c *call) compileRegex(pattern, flags string, need needs) *regex {
	if options, rest, found := strings.Cut(strings.TrimPrefix(pattern, "(?"), ")"); found && strings.HasPrefix(pattern, "(?") &&
		options != "" && strings.Trim(options, "bceimnpqstwx") == "" {
		pattern, flags = rest, flags+options
	}
	mode := c.regexMode(flags)
	source := regexp.QuoteMeta(pattern)
	if !mode.literal {
		source = c.translateRegex(pattern, mode.stopAtNewline)
	}
	if c.err != nil {
		return nil
	}
	source = mode.prefix() + source
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		c.regexError(err)
		return nil
	}
	program, _ := syntax.Compile(tree.Simplify())
	if len(program.Inst) > maxRegexSize {
		c.fail(fault.InvalidRegex, "invalid regular expression: regular expression is too complex")
		return nil
	}
	if !c.spend(len(program.Inst) * instructionCost) {
		return nil
	}
	re := &regex{Regexp: regexp.MustCompile(source), size: len(program.Inst), global: mode.global}
	if need == needsPlace && re.MatchString("") {
		re.afterText, _ = regexp.Compile(`\A(?s:.)(?:` + source + ")")
	}
	// In PostgreSQL the whole match is the longest, or the shortest if the
	// first quantifier is lazy. Go's lazy matching is the same only if all are.
	switch greedy, lazy, branches := quantifiers(tree); {
	case need == needsTruth:
	case !lazy:
		re.Longest()
	case greedy || branches:
		c.unsupportedRegex("mixing non-greedy quantifiers with greedy ones or with |")
		return nil
	}
	return re
}

func (c *call) unsupportedRegex(what string) {
	c.fail(fault.NotSupported, "%s in a regular expression is not supported yet", what)
}

func (c *call) regexError(err error) {
	if known, ok := errors.AsType[*syntax.Error](err); ok {
		c.fail(fault.InvalidRegex, "invalid regular expression: %s", known.Code)
	}
	c.ok(err)
}

func quantifiers(tree *syntax.Regexp) (greedy, lazy, branches bool) {
	if slices.Contains([]syntax.Op{syntax.OpStar, syntax.OpPlus, syntax.OpQuest}, tree.Op) || tree.Op == syntax.OpRepeat && tree.Min != tree.Max {
		lazy = tree.Flags&syntax.NonGreedy != 0
		greedy = !lazy
	}
	branches = tree.Op == syntax.OpAlternate
	for _, sub := range tree.Sub {
		g, l, b := quantifiers(sub)
		greedy, lazy, branches = greedy || g, lazy || l, branches || b
	}
	return greedy, lazy, branches
}

type regexMode struct{ fold, global, literal, stopAtNewline, anchorAtNewline bool }

func (c *call) regexMode(flags string) (m regexMode) {
	for _, flag := range flags {
		switch flag {
		case 'i', 'c':
			m.fold = flag == 'i'
		case 'g':
			m.global = true
		case 'q':
			m.literal = true
		case 'm', 'n', 'p', 'w', 's':
			m.stopAtNewline, m.anchorAtNewline = flag != 'w' && flag != 's', flag != 'p' && flag != 's'
		case 't':
		case 'b', 'e', 'x':
			c.unsupportedRegex("the option " + string(flag))
		default:
			c.fail(fault.InvalidParameter, "invalid regular expression option: %q", string(flag))
		}
	}
	return m
}

func (m regexMode) prefix() (prefix string) {
	if m.fold {
		prefix += "(?i)"
	}
	if m.anchorAtNewline {
		prefix += "(?m)"
	}
	if !m.stopAtNewline {
		prefix += "(?s)"
	}
	return prefix
}

// translateRegex rewrites a pattern in Go's syntax.
func (c *call) translateRegex(pattern string, stopAtNewline bool) string {
	var out strings.Builder
	for inClass := false; pattern != "" && c.err == nil; {
		from, to := pattern[:1], pattern[:1]
		switch {
		case from == `\`:
			from, to = c.translateEscape(pattern, inClass)
		case inClass && (strings.HasPrefix(pattern, "[.") || strings.HasPrefix(pattern, "[=")):
			c.unsupportedRegex("a collating element")
		case inClass && strings.HasPrefix(pattern, "[:") && strings.Contains(pattern, ":]"):
			from = pattern[:strings.Index(pattern, ":]")+2]
			to = namedClasses.Replace(from)
		case inClass:
			inClass = from != "]"
		case from == "[":
			inClass = true
			from, to = openClass(pattern, stopAtNewline)
		case strings.HasPrefix(pattern, "(?") && !strings.HasPrefix(pattern, "(?:"):
			c.unsupportedRegex("looking ahead or behind")
		case strings.HasPrefix(pattern, "***"):
			c.unsupportedRegex("the prefix ***")
		}
		out.WriteString(to)
		pattern = pattern[len(from):]
	}
	return out.String()
}

// openClass reads the start of a bracket expression, where ] stands for itself.
func openClass(pattern string, stopAtNewline bool) (from, to string) {
	from, to = "[", "["
	if strings.HasPrefix(pattern, "[^") {
		if from, to = "[^", "[^"; stopAtNewline && !strings.HasPrefix(pattern, "[^-") {
			to += `\n`
		}
	}
	if strings.HasPrefix(pattern[len(from):], "]") {
		return from + "]", to + `\]`
	}
	return from, to
}

var (
	plainEscapes = map[byte]string{
		'a': `\a`, 'b': `\x08`, 'B': `\\`, 'e': `\x1b`, 'f': `\f`, 'n': `\n`, 'r': `\r`, 't': `\t`, 'v': `\v`,
		'd': `\d`, 'D': `\D`, 'A': `\A`, 'Z': `\z`,
	}
	classEscapes = map[byte]string{'w': wordClass, 's': spaceClass}
	codeEscape   = regexp.MustCompile(`^\\(?:x[[:xdigit:]]+|u[[:xdigit:]]{4}|U[[:xdigit:]]{8})`)
)

func (c *call) translateEscape(pattern string, inClass bool) (from, to string) {
	from = pattern[:1+skip([]byte(pattern[1:min(len(pattern), 6)]), 1)]
	if len(from) == 1 {
		return from, from
	}
	switch letter, lower := from[1], from[1]|('a'-'A'); {
	case plainEscapes[letter] != "":
		return from, plainEscapes[letter]
	case classEscapes[letter] != "" && inClass:
		return from, classEscapes[letter]
	case classEscapes[letter] != "":
		return from, "[" + classEscapes[letter] + "]"
	case classEscapes[lower] != "" && !inClass:
		return from, "[^" + classEscapes[lower] + "]"
	case codeEscape.MatchString(pattern):
		from = codeEscape.FindString(pattern)
		return from, `\x{` + from[2:] + "}"
	case strings.IndexByte("0123456789cmMyYSW", letter) >= 0:
		c.unsupportedRegex("the escape " + from)
	case lower >= 'a' && lower <= 'z':
		c.fail(fault.InvalidRegex, `invalid regular expression: invalid escape \ sequence`)
	}
	return from, fmt.Sprintf(`\x{%x}`, []rune(from)[1])
}
