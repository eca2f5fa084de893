package model

import (
	"errors"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"livecube/internal/fault"
)

// maxExpandedBytes bounds a file's values with its aliases written out.
const maxExpandedBytes = 4 * MaxFileBytes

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

// converter turns the parser's tree into nodes.
type converter struct {
	anchors map[string]anchor
	size    int // of the values so far, in bytes
}

type anchor struct {
	node *node
	size int
}

// convert takes the line of the nearest key or list, for values that are left out.
func (c *converter) convert(from ast.Node, line int) (*node, error) {
	if from == nil || from.Type() == ast.NullType {
		return &node{line: line}, nil
	}
	n := &node{line: from.GetToken().Position.Line}
	c.size++
	switch from := from.(type) {
	case *ast.AnchorNode:
		before := c.size
		value, err := c.convert(from.Value, n.line)
		c.anchors[from.Name.GetToken().Value] = anchor{value, c.size - before}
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
	c.size += len(n.text)
	return n, nil
}

func (c *converter) resolve(alias *node, name string) (*node, error) {
	target, ok := c.anchors[name]
	if !ok {
		return nil, alias.errorf("the alias *%s has no anchor &%[1]s before it", name).WithHint(quotingHint)
	}
	if c.size += target.size; c.size > maxExpandedBytes {
		return nil, limitError(alias.line, "the file has more than %d bytes once its aliases are expanded", maxExpandedBytes)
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
