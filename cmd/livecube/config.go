package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"

	"livecube/internal/fault"
)

// configFile is the flag that names a YAML file of a command's other flags.
type configFile string

// BeforeResolve is kong's hook for adding a source of values. It is on the
// command because a flag's own hook misses a value that comes from a variable.
func (*serveCommand) BeforeResolve(invocation *kong.Context) error {
	var path configFile
	flags := map[string]*kong.Flag{}
	for _, flag := range invocation.Selected().Flags {
		if named, ok := invocation.FlagValue(flag).(configFile); ok {
			path = named
		} else {
			flags[flag.Name] = flag
		}
	}
	if path == "" {
		return nil
	}
	text, err := os.ReadFile(string(path))
	if err != nil {
		return err
	}
	settings, err := parseConfig(text, flags)
	if err != nil {
		return inFile(string(path), err)
	}
	invocation.AddResolver(kong.ResolverFunc(func(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
		if slices.ContainsFunc(flag.Envs, isSet) {
			return nil, nil // left to kong, the file would override the variable
		}
		return settings[flag.Name], nil
	}))
	return nil
}

func isSet(variable string) bool {
	_, set := os.LookupEnv(variable)
	return set
}

// parseConfig returns each flag's value as the text that it would have on the
// command line. Errors start with their line.
func parseConfig(text []byte, flags map[string]*kong.Flag) (map[string]any, error) {
	file, err := parser.ParseBytes(text, 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		return nil, fmt.Errorf("line %d: %s", syntax.GetToken().Position.Line, syntax.GetMessage())
	} else if err != nil {
		return nil, err
	}
	settings := map[string]any{}
	for _, document := range file.Docs {
		if document.Body == nil {
			continue
		}
		mapping, ok := document.Body.(*ast.MappingNode)
		if !ok {
			return nil, atLine(document.Body, errors.New("expected lines of the form `flag: value`"))
		}
		for _, entry := range mapping.Values {
			name := entry.Key.GetToken().Value
			if settings[name], err = parseSetting(name, entry.Value, flags); err != nil {
				return nil, atLine(entry.Key, err)
			}
		}
	}
	return settings, nil
}

func atLine(node ast.Node, err error) error {
	return fmt.Errorf("line %d: %w", node.GetToken().Position.Line, err)
}

// parseSetting checks a value now, while its line is known.
func parseSetting(name string, value ast.Node, flags map[string]*kong.Flag) (string, error) {
	flag := flags[name]
	if flag == nil {
		nearest, _ := fault.Nearest(name, slices.Sorted(maps.Keys(flags)))
		return "", fault.New(fault.InvalidParameter, "unknown key %q", name).WithHint("the nearest valid one is %q", nearest)
	}
	if list, ok := value.(*ast.SequenceNode); ok && flag.IsSlice() {
		texts := make([]string, len(list.Values))
		for i, element := range list.Values {
			var err error
			if texts[i], err = parseSetting(name, element, flags); err != nil {
				return "", err
			}
		}
		return kong.JoinEscaped(texts, flag.Tag.Sep), nil
	}
	switch value.(type) {
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
	default:
		return "", fmt.Errorf("%s needs one plain value", name)
	}
	text := value.GetToken().Value
	if flag.Enum != "" && !flag.EnumMap()[text] {
		return "", fmt.Errorf("%s must be %s", name, strings.Join(flag.EnumSlice(), " or "))
	}
	scanner := kong.ScanFromTokens(kong.Token{Type: kong.FlagValueToken, Value: text})
	return text, flag.Parse(scanner, reflect.New(flag.Target.Type()).Elem())
}
