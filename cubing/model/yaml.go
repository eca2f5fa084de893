package model

import (
	"errors"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"livecube/internal/fault"
)

// The YAML parser keeps every value's path, so its work grows with the depth
// and the keys' lengths. These limits are checked on the tokens, before it runs.
const (
	maxDepth     = 16 // a cube file needs 6
	maxNameBytes = 63 // PostgreSQL's limit for an identifier
	maxKeys      = 4 * MaxCuboids
	// maxValues counts a file's values with its aliases expanded.
	maxValues = 1 << 17
)

const quotingHint = `Put a value in single quotes if it starts with a quote or a bracket, or holds ": " or " #".`

// parseYAML reads one document.
func parseYAML(text string) (*node, error) {
	tokens := rejoinColons(lexer.Tokenize(text))
	if err := checkTokens(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		line, message := 1, err.Error()
		if known, ok := errors.AsType[yaml.Error](err); ok && known.GetToken() != nil {
			line, message = known.GetToken().Position.Line, known.GetMessage()
		}
		return nil, atLine(line, fault.New(fault.Syntax, "invalid YAML: %s", message).WithHint("Check the indentation, which takes spaces and not tabs. "+quotingHint))
	}
	if len(file.Docs) == 0 {
		return &node{line: 1}, nil
	}
	c := converter{anchors: map[string]anchor{}}
	return c.convert(file.Docs[0].Body, 1)
}

// rejoinColons mends a fault of the lexer, which cuts {brokers: [host:9092]} at
// the second colon. In YAML, a colon with no space after it is plain text.
func rejoinColons(tokens token.Tokens) (mended token.Tokens) {
	var brackets []token.Type // the open ones
	for i := 0; i < len(tokens); i++ {
		t := tokens[i]
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets = append(brackets, t.Type)
		case token.SequenceEndType, token.MappingEndType:
			brackets = brackets[:max(len(brackets)-1, 0)]
		}
		inList := len(brackets) > 0 && brackets[len(brackets)-1] == token.SequenceStartType
		parts := []string{t.Value}
		for ; inList && i+2 < len(tokens) && isCutAtColon(tokens[i], tokens[i+1], tokens[i+2]); i += 2 {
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

func limitError(line int, format string, args ...any) *fault.Error {
	return atLine(line, fault.New(fault.LimitExceeded, format, args...))
}

// checkTokens enforces the limits above, and explains the commonest slip.
func checkTokens(tokens token.Tokens) error {
	var indents []int // the columns of the open blocks
	brackets, keys := 0, 0
	for _, t := range tokens {
		line, isKey := t.Position.Line, t.NextType() == token.MappingValueType
		if isKey {
			keys++
		}
		switch {
		case t.Type == token.SequenceStartType || t.Type == token.MappingStartType:
			brackets++
		case t.Type == token.SequenceEndType || t.Type == token.MappingEndType:
			brackets = max(brackets-1, 0)
		case t.Type == token.MappingKeyType || t.Type == token.TagType || t.Type == token.MergeKeyType:
			return atLine(line, fault.New(fault.Syntax, "YAML's %q has no use in a cube file", strings.TrimSpace(t.Value)).WithHint(quotingHint))
		case brackets > 0 && isCutAtComma(t):
			return atLine(line, fault.New(fault.Syntax, "YAML cuts %q at the comma, because it is inside [...] or {...}", t.Value+", ...)").
				WithHint(`Put the whole value in quotes, as in {type: "decimal(18,2)"}.`))
		case isKey && len(t.Value) > maxNameBytes:
			return limitError(line, "the name %.20q... is longer than %d bytes", t.Value, maxNameBytes)
		case isKey && brackets == 0 || t.Type == token.SequenceEntryType:
			for len(indents) > 0 && indents[len(indents)-1] >= t.Position.Column {
				indents = indents[:len(indents)-1]
			}
			indents = append(indents, t.Position.Column)
		}
		if len(indents)+brackets > maxDepth {
			return limitError(line, "values are nested more than %d deep", maxDepth)
		}
		if keys > maxKeys {
			return limitError(line, "the file has more than %d keys", maxKeys)
		}
	}
	return nil
}

// isCutAtComma reports whether t is unquoted text like "decimal(18" before a comma.
func isCutAtComma(t *token.Token) bool {
	return t.Type == token.StringType && t.NextType() == token.CollectEntryType &&
		strings.Count(t.Value, "(") > strings.Count(t.Value, ")")
}

// converter turns the parser's tree into nodes.
type converter struct {
	anchors map[string]anchor
	values  int
}

type anchor struct {
	node   *node
	values int
}

// convert takes the line of the nearest key or list, for values that are left out.
func (c *converter) convert(from ast.Node, line int) (*node, error) {
	if from == nil || from.Type() == ast.NullType {
		return &node{line: line}, nil
	}
	n := &node{line: from.GetToken().Position.Line}
	c.values++
	switch from := from.(type) {
	case *ast.AnchorNode:
		before := c.values
		value, err := c.convert(from.Value, n.line)
		c.anchors[from.Name.GetToken().Value] = anchor{value, c.values - before}
		return value, err
	case *ast.AliasNode:
		return c.resolve(n, from.Value.GetToken().Value)
	case *ast.MappingNode:
		return n, c.fillMapping(n, from.Values)
	case *ast.MappingValueNode:
		return n, c.fillMapping(n, []*ast.MappingValueNode{from})
	case *ast.SequenceNode:
		return n, c.fillList(n, from.Values)
	case *ast.LiteralNode:
		n.kind, n.text = scalar, from.Value.Value
	case ast.ScalarNode:
		n.kind, n.text = scalar, from.GetToken().Value
	default:
		return nil, n.errorf("a YAML %s has no use in a cube file", from.Type().YAMLName())
	}
	return n, nil
}

func (c *converter) resolve(alias *node, name string) (*node, error) {
	target, ok := c.anchors[name]
	if !ok {
		return nil, alias.errorf("the alias *%s has no anchor &%[1]s before it", name).WithHint(quotingHint)
	}
	if c.values += target.values; c.values > maxValues {
		return nil, limitError(alias.line, "the file has more than %d values once its aliases are expanded", maxValues)
	}
	return target.node, nil
}

func (c *converter) fillList(n *node, items []ast.Node) error {
	n.kind = list
	for _, item := range items {
		line := n.line
		if item != nil {
			line = item.GetToken().Position.Line
		}
		value, err := c.convert(item, line)
		if err != nil {
			return err
		}
		n.items = append(n.items, value)
	}
	return nil
}

func (c *converter) fillMapping(n *node, pairs []*ast.MappingValueNode) error {
	n.kind = mapping
	lines := make(map[string]int, len(pairs))
	for _, pair := range pairs {
		t := pair.Key.GetToken()
		key := &node{kind: scalar, line: t.Position.Line, text: t.Value}
		if t.Type == token.AnchorType || t.Type == token.AliasType {
			return key.errorf("a key must be a plain name")
		}
		if first, repeated := lines[key.text]; repeated {
			return key.errorf("the key %q is repeated; it is also on line %d", key.text, first)
		}
		lines[key.text] = key.line
		value, err := c.convert(pair.Value, key.line)
		if err != nil {
			return err
		}
		n.keys, n.items = append(n.keys, key), append(n.items, value)
	}
	return nil
}
