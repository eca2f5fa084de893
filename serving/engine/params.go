package engine

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"livecube/cubing/calendar"
	"livecube/cubing/expr"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

// parameters makes constants of JSON values. Each has the type that the same
// literal would in SQL: a string or an array takes the type of its context.
func parameters(values []any) ([]*expr.Expr, error) {
	params := make([]*expr.Expr, len(values))
	for i, value := range values {
		var err error
		if params[i], err = parameter(value); err != nil {
			return nil, fmt.Errorf("parameter $%d: %w", i+1, err)
		}
	}
	return params, nil
}

func parameter(value any) (*expr.Expr, error) {
	switch value := value.(type) {
	case nil:
		return expr.Null(vector.Unknown.Type()), nil
	case bool:
		return expr.Bool(value), nil
	case string:
		return untyped(value)
	case json.Number:
		kind := vector.Numeric
		if _, err := strconv.ParseInt(value.String(), 10, 32); err == nil {
			kind = vector.Int4
		} else if _, err := value.Int64(); err == nil {
			kind = vector.Int8
		}
		literal, err := untyped(value.String())
		if err != nil {
			return nil, err
		}
		return expr.Cast(calendar.UTC, literal, kind.Type())
	case []any:
		return arrayLiteral(value)
	}
	return nil, errNotScalar
}

var errNotScalar = fault.New(fault.InvalidParameter, "a parameter is null, a boolean, a number, a string, or an array of those")

func untyped(text string) (*expr.Expr, error) {
	if strings.ContainsRune(text, 0) {
		return nil, fault.New(fault.InvalidEncoding, "text cannot hold a NUL character")
	}
	value := vector.OfText(text)
	value.Type = vector.Unknown.Type()
	return expr.Const(value), nil
}

var elementEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func arrayLiteral(values []any) (*expr.Expr, error) {
	elements := make([]string, len(values))
	for i, value := range values {
		switch value.(type) {
		case nil:
			elements[i] = "NULL"
		case bool, string, json.Number:
			elements[i] = `"` + elementEscapes.Replace(fmt.Sprint(value)) + `"`
		default:
			return nil, errNotScalar
		}
	}
	return untyped("{" + strings.Join(elements, ",") + "}")
}
