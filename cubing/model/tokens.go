package model

import (
	"strings"

	"github.com/goccy/go-yaml/token"

	"livecube/internal/fault"
)

// The YAML parser's work grows faster than its input with each of these, so
// they are checked on the tokens, before it runs.
const (
	maxDepth     = 16 // a cube file needs 6
	maxNameBytes = 63 // PostgreSQL's limit for an identifier
	maxKeys      = 4 * MaxCuboids
	maxAnchors   = 256
)

// brackets holds the opening tokens of the [...] and {...} around a token.
type brackets []token.Type

func (b *brackets) pass(t *token.Token) {
	switch t.Type {
	case token.SequenceStartType, token.MappingStartType:
		*b = append(*b, t.Type)
	case token.SequenceEndType, token.MappingEndType:
		*b = (*b)[:max(len(*b)-1, 0)]
	}
}

func (b brackets) innermostIs(start token.Type) bool { return len(b) > 0 && b[len(b)-1] == start }

// rejoinColons mends a fault of the lexer, which cuts {brokers: [host:9092]} at
// the second colon. In YAML, a colon with no space after it is plain text.
func rejoinColons(tokens token.Tokens) (mended token.Tokens) {
	var open brackets
	for i := 0; i < len(tokens); i++ {
		t := tokens[i]
		open.pass(t)
		parts := []string{t.Value}
		for ; open.innermostIs(token.SequenceStartType) && i+2 < len(tokens) && isCutAtColon(tokens[i], tokens[i+1], tokens[i+2]); i += 2 {
			parts = append(parts, tokens[i+2].Value)
		}
		if len(parts) > 1 {
			text := strings.Join(parts, ":")
			t = token.String(text, text, t.Position)
		}
		t.Prev, t.Next = nil, nil
		mended.Add(t)
	}
	return mended
}

func isCutAtColon(before, colon, after *token.Token) bool {
	return before.Indicator == token.NotIndicator && colon.Type == token.MappingValueType &&
		after.Indicator == token.NotIndicator && after.Type != token.InvalidType && strings.HasPrefix(after.Origin, after.Value)
}

// checkTokens enforces the limits above, and explains the commonest slip.
func checkTokens(tokens token.Tokens) error {
	var open brackets
	var indents []int // the columns of the open blocks
	keys, anchors := 0, 0
	for _, t := range tokens {
		line, isKey := t.Position.Line, isKey(t, open)
		open.pass(t)
		if isKey {
			keys++
		}
		switch {
		case t.Type == token.AnchorType:
			anchors++
		case t.Type == token.MappingKeyType || t.Type == token.TagType || t.Type == token.MergeKeyType:
			return atLine(line, fault.New(fault.Syntax, "YAML's %q has no use in a cube file", strings.TrimSpace(t.Value)).WithHint(quotingHint))
		case len(open) > 0 && isCutAtComma(t):
			return atLine(line, fault.New(fault.Syntax, "YAML cuts %q at the comma, because it is inside [...] or {...}", t.Value+", ...)").
				WithHint(`Put the whole value in quotes, as in {type: "decimal(18,2)"}.`))
		case isKey && len(open) == 0 || t.Type == token.SequenceEntryType:
			for len(indents) > 0 && indents[len(indents)-1] >= t.Position.Column {
				indents = indents[:len(indents)-1]
			}
			indents = append(indents, t.Position.Column)
		}
		switch {
		case isKey && len(t.Value) > maxNameBytes:
			return limitError(line, "the name %.20q... is longer than %d bytes", t.Value, maxNameBytes)
		case len(indents)+len(open) > maxDepth:
			return limitError(line, "values are nested more than %d deep", maxDepth)
		case keys > maxKeys:
			return limitError(line, "the file has more than %d keys", maxKeys)
		case anchors > maxAnchors:
			return limitError(line, "the file has more than %d anchors", maxAnchors)
		}
	}
	return nil
}

// isKey reports whether t is a key, which in {...} needs no colon.
func isKey(t *token.Token, open brackets) bool {
	startsEntry := t.PreviousType() == token.MappingStartType || t.PreviousType() == token.CollectEntryType
	return t.NextType() == token.MappingValueType ||
		startsEntry && open.innermostIs(token.MappingStartType) && t.Type != token.CommentType
}

// isCutAtComma reports whether t is unquoted text like "decimal(18" before a comma.
func isCutAtComma(t *token.Token) bool {
	return t.Type == token.StringType && t.NextType() == token.CollectEntryType &&
		strings.Count(t.Value, "(") > strings.Count(t.Value, ")")
}
