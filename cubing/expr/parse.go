package expr

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/sqlc-dev/oliphant"
	"github.com/sqlc-dev/oliphant/ast"
	"github.com/sqlc-dev/oliphant/parser"
	"google.golang.org/protobuf/proto"

	"livecube/internal/fault"
)

// The parser recurses without limit, and reads some bracketed text twice, which
// takes exponential time when nested. These limits, far above what people and
// tools write, keep it within a fraction of a second and a modest stack.
const (
	// MaxSQLBytes leaves room for a list of 25,000 UUIDs.
	MaxSQLBytes = 1 << 20
	maxBrackets = 200     // nested brackets and CASEs
	maxChain    = 10_000  // tokens that may each nest the tree one deeper
	maxRereads  = 1 << 19 // times that the parser may read a token again

	// Text this short, with this few places to read twice, needs no closer look.
	harmlessBytes   = 8 << 10
	harmlessRereads = 7
)

// ParseSQL parses statements, after checking that they are safe to parse.
func ParseSQL(sql string) (*ast.ParseResult, error) {
	if err := guard(sql); err != nil {
		return nil, err
	}
	tree, err := oliphant.Parse(sql)
	if err != nil {
		return nil, syntaxError(err)
	}
	return tree, nil
}

// ParseExpression parses exactly one expression. Its locations count from the
// start of sql.
func ParseExpression(sql string) (*ast.Node, error) {
	const prefix = "SELECT WHERE " // unlike a target list, this takes no alias
	tree, err := ParseSQL(prefix + sql)
	if err != nil {
		placed := fault.From(err)
		placed.Position = max(0, placed.Position-len(prefix))
		return nil, placed
	}
	statement := tree.Stmts[0].Stmt.GetSelectStmt()
	node := statement.WhereClause
	statement.WhereClause = nil
	bare := &ast.SelectStmt{LimitOption: ast.LimitOption_LIMIT_OPTION_DEFAULT, Op: ast.SetOperation_SETOP_NONE}
	if len(tree.Stmts) > 1 || !proto.Equal(statement, bare) {
		return nil, fault.New(fault.Syntax, "expected one expression, with nothing after it")
	}
	shiftLocations(node, -int32(len(prefix)))
	return node, nil
}

func syntaxError(err error) error {
	if placed, ok := errors.AsType[*parser.Error](err); ok {
		return fault.New(fault.Syntax, "%s", placed.Message).At(placed.Cursorpos)
	}
	return fault.New(fault.Syntax, "%w", err)
}

// position converts a byte offset to a count of characters from 1.
func position(sql string, offset int) int {
	if offset < 0 || offset > len(sql) {
		return 0
	}
	return utf8.RuneCountInString(sql[:offset]) + 1
}

func guard(sql string) error {
	switch nul := strings.IndexByte(sql, 0); {
	case len(sql) > MaxSQLBytes:
		return fault.New(fault.LimitExceeded, "SQL text of %d bytes is over the limit of %d", len(sql), MaxSQLBytes)
	case nul >= 0:
		return fault.New(fault.InvalidEncoding, "SQL text contains a NUL byte").At(position(sql, nul))
	case !utf8.ValidString(sql):
		return fault.New(fault.InvalidEncoding, "SQL text is not valid UTF-8")
	case len(sql) <= harmlessBytes && rereads(sql) <= harmlessRereads:
		return nil
	}
	scanned, err := oliphant.Scan(sql)
	if err != nil {
		return syntaxError(err)
	}
	return checkNesting(sql, scanned.Tokens)
}

// rereads overestimates the brackets whose contents the parser may read twice:
// those that another bracket follows, and those of a few special functions.
func rereads(sql string) (n int) {
	for rest, found := sql, true; found; {
		var before string
		before, rest, found = strings.Cut(rest, "(")
		rest = strings.TrimLeft(rest, " \t\n\r\f\v")
		if found && (rest == "" || strings.IndexByte("(-/", rest[0]) >= 0) {
			n++
		}
		for i := range before {
			// The words may be parted from their bracket by a comment.
			if c := before[i] | ('a' - 'A'); (c == 's' || c == 'o' || c == 'j') && startsReread(before[i:]) {
				n++
			}
		}
	}
	return n
}

func startsReread(text string) bool {
	for _, word := range [...]string{"substring", "overlay", "json_object"} {
		if len(text) >= len(word) && text[1]|('a'-'A') == word[1] && strings.EqualFold(text[:len(word)], word) {
			return true
		}
	}
	return false
}

// level is the inside of a bracket or a CASE.
type level struct {
	closer ast.Token
	reads  int // how often its tokens may be read
	chain  int // the chain of tokens that leads to it
}

func checkNesting(sql string, scanned []*ast.ScanToken) error {
	tokens := scanned[:0]
	for _, t := range scanned {
		if t.Token != ast.Token_SQL_COMMENT && t.Token != ast.Token_C_COMMENT {
			tokens = append(tokens, t)
		}
	}
	levels := []level{{reads: 1}}
	extra, chain := 0, 0
	for i, t := range tokens {
		inner := levels[len(levels)-1]
		extra, chain = extra+inner.reads-1, chain+1
		switch t.Token {
		case '(':
			levels = append(levels, level{')', readsWithin(tokens, i, levels), chain})
		case '[':
			levels = append(levels, level{']', inner.reads, chain})
		case ast.Token_CASE:
			levels = append(levels, level{ast.Token_END_P, inner.reads, chain})
		case ')', ']', ast.Token_END_P:
			levels, chain = closeLevel(levels, t.Token, chain)
		case ',', ';', ast.Token_AND, ast.Token_OR, ast.Token_WHEN:
			chain = inner.chain
		}
		if len(levels) > maxBrackets || chain > maxChain || extra > maxRereads {
			return fault.New(fault.TooComplex, "SQL is nested too deeply").At(position(sql, int(t.Start)))
		}
	}
	return nil
}

// closeLevel leaves the level that a token ends. CASE and END may also be
// labels, so a bracket closes any CASE inside it, and END closes no bracket.
func closeLevel(levels []level, closer ast.Token, chain int) ([]level, int) {
	for i := len(levels) - 1; i > 0; i-- {
		if levels[i].closer == closer {
			return levels[:i], levels[i].chain
		}
		if levels[i].closer != ast.Token_END_P {
			break
		}
	}
	return levels, chain
}

// readsWithin returns how often the parser may read inside the bracket that is
// token i. It tries a subquery from each of the brackets that lead up to one.
func readsWithin(tokens []*ast.ScanToken, i int, levels []level) int {
	around := levels[len(levels)-1].reads
	start, end := i, i
	for start > 0 && tokens[start-1].Token == '(' {
		start--
	}
	for end < len(tokens)-1 && tokens[end].Token == '(' && end-i <= maxBrackets {
		end++
	}
	switch tokens[end].Token {
	case ast.Token_SELECT, ast.Token_VALUES, ast.Token_TABLE, ast.Token_WITH:
		if start < i {
			return around + levels[len(levels)-(i-start)].reads
		}
	}
	if i > 0 {
		switch tokens[i-1].Token {
		case ast.Token_SUBSTRING, ast.Token_OVERLAY, ast.Token_JSON_OBJECT:
			return 2 * around
		}
	}
	return around
}
