package model

import (
	"slices"
	"strings"

	"livecube/internal/fault"
)

type nodeKind uint8

const (
	empty nodeKind = iota
	scalar
	list
	mapping
)

// node is a YAML value that knows its line. Aliases are resolved, and a scalar
// is kept as written, so that a column may be called 007 or true.
type node struct {
	kind nodeKind
	line int
	text string  // of a scalar
	keys []*node // of a mapping: scalars, one for each item
	// items are the elements of a list or the values of a mapping.
	items []*node
}

// errorf reports a mistake in the definition at n.
func (n *node) errorf(format string, args ...any) *fault.Error {
	return n.locate(fault.New(fault.InvalidDefinition, format, args...))
}

// locate adds n's line to an error, in place of a position in some SQL.
func (n *node) locate(err error) *fault.Error { return atLine(n.line, err) }

func atLine(line int, err error) *fault.Error {
	cause := fault.From(err)
	located := fault.New(cause.Code, "line %d: %w", line, err)
	located.Hint = cause.Hint
	return located
}

func limitError(line int, format string, args ...any) *fault.Error {
	return atLine(line, fault.New(fault.LimitExceeded, format, args...))
}

func (n *node) notSupported(what string) *fault.Error {
	return n.locate(fault.New(fault.NotSupported, "%s is not supported yet", what))
}

// key returns the key of a mapping that has the name, or nil.
func (n *node) key(name string) *node {
	if i := n.indexOf(name); i >= 0 {
		return n.keys[i]
	}
	return nil
}

// get returns a mapping's value for a key, or nil if it is missing or empty.
func (n *node) get(name string) *node {
	if i := n.indexOf(name); i >= 0 && n.items[i].kind != empty {
		return n.items[i]
	}
	return nil
}

func (n *node) indexOf(name string) int {
	return slices.IndexFunc(n.keys, func(key *node) bool { return key.text == name })
}

// checkKeys requires a mapping that has only valid keys. what names it.
func (n *node) checkKeys(what string, valid ...string) error {
	all := strings.Join(valid, ", ")
	if n.kind != mapping {
		return n.errorf("%s must be a mapping; its keys are %s", what, all)
	}
	for _, key := range n.keys {
		if !slices.Contains(valid, key.text) {
			nearest, _ := fault.Nearest(key.text, valid)
			return key.errorf("unknown key %q in %s; the nearest valid key is %q", key.text, what, nearest).
				WithHint("The keys are %s.", all)
		}
	}
	return nil
}

// require returns the value of a key that a mapping, named by what, must have.
func (n *node) require(what, name string) (*node, error) {
	if value := n.get(name); value != nil {
		return value, nil
	}
	if key := n.key(name); key != nil {
		return nil, key.errorf("%q needs a value", name)
	}
	return nil, n.errorf("%s needs the key %q", what, name)
}

// scalar returns the text of a single value, named by what.
func (n *node) scalar(what string) (string, error) {
	switch {
	case len(n.keys) == 1 && (n.key("env") != nil || n.key("file") != nil):
		return "", n.locate(fault.New(fault.NotSupported, "%s cannot be read from a secret; only credentials can", what))
	case n.kind == list || n.kind == mapping:
		return "", n.errorf("%s must be a single value", what).WithHint(quotingHint)
	case strings.TrimSpace(n.text) == "":
		return "", n.errorf("%s must not be empty", what)
	}
	return n.text, nil
}

// list returns the elements of a list, named by what. A missing value has
// none, and a single value stands for a list of one.
func (n *node) list(what string) ([]*node, error) {
	switch {
	case n == nil:
		return nil, nil
	case n.kind == list:
		return n.items, nil
	case n.kind == scalar:
		return []*node{n}, nil
	}
	if _, err := n.scalar(what); fault.Is(err, fault.NotSupported) {
		return nil, err
	}
	return nil, n.errorf("%s must be a list", what).WithHint(`Start each element with "- ", or write [a, b].`)
}

// scalars returns the texts in a list, named by what.
func (n *node) scalars(what string) ([]string, error) {
	items, err := n.list(what)
	texts := make([]string, len(items))
	for i := 0; i < len(items) && err == nil; i++ {
		texts[i], err = items[i].scalar("an element of " + what)
	}
	return texts, err
}
