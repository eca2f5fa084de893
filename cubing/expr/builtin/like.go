package builtin

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"livecube/internal/fault"
)

func init() {
	for _, not := range []string{"", "!"} {
		definePrepared(not+"~~", []int{1}, prepareLike(false, not == ""), boolean, text, text)
		definePrepared(not+"~~*", []int{1}, prepareLike(true, not == ""), boolean, text, text)
	}
	fn2("like_escape", text, text, text, (*call).likeEscape)
	fn1("similar_to_escape", text, text, func(c *call, pattern []byte) []byte { return c.similarToRegex(pattern, []byte(`\`)) })
	fn2("similar_to_escape", text, text, text, (*call).similarToRegex)
}

// anyCharacter stands for _ in a segment. Text never holds a NUL.
const anyCharacter = 0

// like is a pattern cut at each %.
type like [][]byte

func prepareLike(fold, wanted bool) preparer {
	return func(c *call) behaviour {
		pattern := c.args[1].Str(0)
		if fold {
			pattern = strings.ToLower(pattern)
		}
		segments := c.compileLike(pattern)
		return behaviour{run: lift1(text, boolean, func(c *call, s []byte) bool {
			if fold {
				s = c.lower(s)
			}
			return c.search(len(s), len(pattern)) && segments.matches(s) == wanted
		})}
	}
}

func (c *call) compileLike(pattern string) like {
	segments := like{nil}
	for i := 0; i < len(pattern); i++ {
		b := pattern[i]
		switch b {
		case '%':
			segments = append(segments, nil)
			continue
		case '_':
			b = anyCharacter
		case '\\':
			if i++; i == len(pattern) {
				c.fail(fault.InvalidEscape, "LIKE pattern must not end with escape character")
				return nil
			}
			b = pattern[i]
		}
		segments[len(segments)-1] = append(segments[len(segments)-1], b)
	}
	return segments
}

// matches anchors the first and the last segment, and takes the earliest place
// for each of the others, so it never backtracks.
func (l like) matches(s []byte) bool {
	s, ok := cutSegment(s, l[0])
	if !ok || len(l) == 1 {
		return ok && len(s) == 0
	}
	for _, segment := range l[1 : len(l)-1] {
		if s, ok = findSegment(s, segment); !ok {
			return false
		}
	}
	last := l[len(l)-1]
	if bytes.IndexByte(last, anyCharacter) < 0 {
		return bytes.HasSuffix(s, last)
	}
	_, ok = cutSegment(s[fromEither(s, -int64(utf8.RuneCount(last))):], last)
	return ok
}

// cutSegment returns what follows a segment at the start of s.
func cutSegment(s, segment []byte) ([]byte, bool) {
	for _, b := range segment {
		switch {
		case len(s) == 0 || b != anyCharacter && b != s[0]:
			return nil, false
		case b == anyCharacter:
			s = s[skip(s, 1):]
		default:
			s = s[1:]
		}
	}
	return s, true
}

// findSegment returns what follows the first place of a segment in s.
func findSegment(s, segment []byte) ([]byte, bool) {
	if bytes.IndexByte(segment, anyCharacter) < 0 {
		_, rest, found := bytes.Cut(s, segment)
		return rest, found
	}
	for ; len(s) > 0; s = s[skip(s, 1):] {
		if rest, ok := cutSegment(s, segment); ok {
			return rest, true
		}
	}
	return nil, false
}

// escapeRune reads an ESCAPE clause. With an empty one, nothing matches the result.
func (c *call) escapeRune(escape []byte) rune {
	r, size := utf8.DecodeRune(escape)
	if size < len(escape) {
		c.fail(fault.InvalidEscape, "invalid escape string: it must be empty or one character")
	}
	if size == 0 {
		return -1
	}
	return r
}

// likeEscape rewrites a pattern to use the backslash as its escape.
func (c *call) likeEscape(pattern, escape []byte) []byte {
	mark, escaped := c.escapeRune(escape), false
	for _, r := range string(pattern) {
		switch {
		case !escaped && r == mark:
			c.buf, escaped = append(c.buf, '\\'), true
			continue
		case !escaped && r == '\\':
			c.buf = append(c.buf, '\\')
		}
		c.buf, escaped = utf8.AppendRune(c.buf, r), false
	}
	return c.buf
}

// similarToRegex rewrites a pattern of SIMILAR TO as a regular expression.
func (c *call) similarToRegex(pattern, escape []byte) []byte {
	mark, escaped, inClass := c.escapeRune(escape), false, false
	c.buf = append(c.buf, "^(?:"...)
	for _, r := range string(pattern) {
		before := ""
		switch {
		case escaped && r == '"' && !inClass:
			c.fail(fault.NotSupported, "the quote separators of SIMILAR TO are not supported yet")
		case escaped:
			before, escaped = `\`, false
		case r == mark:
			escaped = true
			continue
		case r == '\\' || !inClass && strings.ContainsRune(".^$", r):
			before = `\`
		case inClass || r == '[':
			inClass = r != ']'
		case r == '%':
			before, r = ".", '*'
		case r == '_':
			r = '.'
		case r == '(':
			before, r = "(?", ':'
		}
		c.buf = utf8.AppendRune(append(c.buf, before...), r)
	}
	return c.keep(append(c.buf, ")$"...))
}
