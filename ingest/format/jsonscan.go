package format

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

// scanner checks JSON text token by token. Its methods take the position of a
// token and return the position after it, or the complement of the position at
// which the text goes wrong, which is negative.
type scanner struct {
	data  []byte
	depth int
	// notUTF8 is set by a string with invalid UTF-8, which does not end the scan.
	notUTF8 bool
	// unescaped holds the values of strings that have escapes.
	unescaped []byte
}

// JSONLength measures the JSON value with which data starts, for callers that
// cut a stream into records. It reports 0 if the value is invalid or nested
// deeper than MaxDepth, and -1 if that depends on what follows data. last says
// that nothing does.
func JSONLength(data []byte, last bool) int {
	s := scanner{data: data}
	switch end := s.skip(0); {
	case !last && (end == len(data) || end == ^len(data)):
		return -1
	case end < 0:
		return 0
	default:
		return end
	}
}

func (s *scanner) start(data []byte) { s.data, s.depth, s.notUTF8 = data, 0, false }

func (s *scanner) descend() bool {
	s.depth++
	return s.depth <= MaxDepth
}

// ascend passes the closing bracket at i.
func (s *scanner) ascend(i int) int {
	s.depth--
	return i + 1
}

func skipSpace(data []byte, i int) int {
	const spaces = 1<<' ' | 1<<'\t' | 1<<'\r' | 1<<'\n'
	for i < len(data) && data[i] <= ' ' && uint64(spaces)>>(data[i]&63)&1 != 0 {
		i++
	}
	return i
}

// skip passes any value, which must start at i.
func (s *scanner) skip(i int) int {
	if i == len(s.data) {
		return ^i
	}
	switch s.data[i] {
	case '"':
		return s.skipString(i)
	case '{':
		return s.skipList(i, '}')
	case '[':
		return s.skipList(i, ']')
	case 'n':
		return skipWord(s.data, i, "null")
	case 't':
		return skipWord(s.data, i, "true")
	case 'f':
		return skipWord(s.data, i, "false")
	}
	return skipNumber(s.data, i)
}

// skipList passes an object or an array.
func (s *scanner) skipList(i int, closer byte) int {
	if !s.descend() {
		return ^i
	}
	data := s.data
	if end := skipSpace(data, i+1); end < len(data) && data[end] == closer {
		return s.ascend(end)
	}
	for {
		if closer == ']' {
			i = skipSpace(data, i+1)
		} else if _, i = s.lead(i); i < 0 {
			return i
		}
		if i = s.skip(i); i < 0 {
			return i
		}
		switch i = skipSpace(data, i); {
		case i < len(data) && data[i] == closer:
			return s.ascend(i)
		case i == len(data) || data[i] != ',':
			return ^i
		}
	}
}

// lead passes the brace or comma at i, a key, a colon and any space. The key is
// returned in its quotes.
func (s *scanner) lead(i int) (key []byte, end int) {
	data := s.data
	if i = skipSpace(data, i+1); i == len(data) || data[i] != '"' {
		return nil, ^i
	}
	if end = s.skipString(i); end < 0 {
		return nil, end
	}
	key = data[i:end]
	if end = skipSpace(data, end); end == len(data) || data[end] != ':' {
		return nil, ^end
	}
	return key, skipSpace(data, end+1)
}

func skipWord(data []byte, i int, word string) int {
	if end := i + len(word); end <= len(data) && string(data[i:end]) == word {
		return end
	}
	if strings.HasPrefix(word, string(data[i:min(i+len(word), len(data))])) {
		return ^len(data)
	}
	return ^i
}

func skipNumber(data []byte, i int) int {
	if data[i] == '-' {
		i++
	}
	if i < len(data) && data[i] == '0' {
		i++
	} else if i = skipDigits(data, i); i < 0 {
		return i
	}
	if i < len(data) && data[i] == '.' {
		if i = skipDigits(data, i+1); i < 0 {
			return i
		}
	}
	if i < len(data) && data[i]|0x20 == 'e' {
		if i++; i < len(data) && (data[i] == '+' || data[i] == '-') {
			i++
		}
		return skipDigits(data, i)
	}
	return i
}

// skipDigits passes one or more digits.
func skipDigits(data []byte, i int) int {
	end := i
	for end < len(data) && data[end]-'0' <= 9 {
		end++
	}
	if end == i {
		return ^i
	}
	return end
}

func (s *scanner) skipString(i int) int {
	if i = plainEnd(s.data, i+1); i < len(s.data) && s.data[i] == '"' {
		return i + 1
	}
	return s.restOfString(i)
}

// Words with the lowest and with the highest bit of each byte set.
const ones, highs = 0x0101010101010101, 0x8080808080808080

// matching marks the bytes of w that equal c in their highest bit. Only the
// first mark can be trusted: a borrow may set later ones.
func matching(w uint64, c byte) uint64 {
	w ^= ones * uint64(c)
	return (w - ones) &^ w & highs
}

// plainBytes counts the bytes at the start of w that are printable ASCII, but not
// quotes or backslashes.
func plainBytes(w uint64) int {
	// Flipping bit 1 moves the quote to just above the control characters.
	return bits.TrailingZeros64((w|((w^ones*2)-ones*0x21)|((w^ones*'\\')-ones))&highs) >> 3
}

// plainEnd passes plain bytes, a word at a time.
func plainEnd(data []byte, i int) int {
	for ; i+8 <= len(data); i += 8 {
		if n := plainBytes(binary.LittleEndian.Uint64(data[i : i+8 : i+8])); n < 8 {
			return i + n
		}
	}
	for i < len(data) && plainBytes(uint64(data[i])) > 0 {
		i++
	}
	return i
}

// restOfString passes a string from its first byte that is not plain.
func (s *scanner) restOfString(i int) int {
	data := s.data
	for i >= 0 && i < len(data) {
		switch c := data[i]; {
		case c == '"':
			return i + 1
		case c == '\\':
			i = skipEscape(data, i)
		case c >= utf8.RuneSelf:
			r, size := utf8.DecodeRune(data[i:])
			s.notUTF8 = s.notUTF8 || r == utf8.RuneError && size == 1
			i += size
		case c < ' ':
			return ^i
		default:
			i = plainEnd(data, i)
		}
	}
	if i < 0 {
		return i
	}
	return ^i
}

func skipEscape(data []byte, i int) int {
	if i++; i == len(data) {
		return ^i
	}
	switch data[i] {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i + 1
	case 'u':
		for range 4 {
			if i++; i == len(data) || data[i]-'0' > 9 && data[i]|0x20-'a' > 5 {
				return ^i
			}
		}
		return i + 1
	}
	return ^i
}

// unquote returns the value of a string that has been scanned.
func (s *scanner) unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	var d jx.Decoder
	d.ResetBytes(quoted)
	start := len(s.unescaped)
	s.unescaped, _ = d.StrAppend(s.unescaped) // cannot fail on what the scanner passed
	return s.unescaped[start:]
}

// escapes matches each escape in a string, a surrogate pair as one, and captures
// the half of a pair that stands alone.
var escapes = regexp.MustCompile(`\\u(?i:d[89ab])..\\u(?i:d[c-f])..|(\\u(?i:d[89a-f])..)|\\.`)

// checkEscapes refuses the escapes that JSON allows and PostgreSQL's text does
// not. unquote has turned half a surrogate pair into U+FFFD, which would make
// different ids equal.
func checkEscapes(quoted, text []byte) error {
	if bytes.IndexByte(text, 0) >= 0 {
		return errors.New(`text cannot hold the character \u0000`)
	}
	if !bytes.Contains(text, []byte("\uFFFD")) {
		return nil
	}
	for rest := quoted; ; {
		match := escapes.FindSubmatchIndex(rest)
		if match == nil {
			return nil
		}
		if match[2] >= 0 {
			return errors.New(string(rest[match[2]:match[3]]) + " is half of a surrogate pair, which is not valid Unicode")
		}
		rest = rest[match[1]:]
	}
}
