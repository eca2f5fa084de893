package value

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"livecube/cubing/vector"
	"livecube/internal/fault"
)

var kindsByName = map[string]vector.Kind{
	"text": vector.Text, "varchar": vector.Text, "character varying": vector.Text,
	"boolean": vector.Bool, "bool": vector.Bool,
	"smallint": vector.Int2, "int2": vector.Int2,
	"integer": vector.Int4, "int": vector.Int4, "int4": vector.Int4,
	"bigint": vector.Int8, "int8": vector.Int8,
	"double precision": vector.Float8, "float8": vector.Float8, "float": vector.Float8,
	"decimal": vector.Numeric, "numeric": vector.Numeric,
	"date":      vector.Date,
	"timestamp": vector.Timestamp, "timestamp without time zone": vector.Timestamp,
	"timestamptz": vector.Timestamptz, "timestamp with time zone": vector.Timestamptz,
	"interval": vector.Interval, "bitmap": vector.Bitmap,
}

var decimalType = regexp.MustCompile(`^(?:decimal|numeric) ?\( ?(\d{1,4}) ?(?:, ?(\d{1,4}) ?)?\)$`)

// ParseType reads the name of a type.
func ParseType(sql string) (vector.Type, error) {
	name := strings.Join(strings.Fields(strings.ToLower(sql)), " ")
	if kind, ok := kindsByName[name]; ok {
		return kind.Type(), nil
	}
	if element, isArray := strings.CutSuffix(name, "[]"); isArray {
		if kind, ok := kindsByName[element]; ok {
			return vector.Type{Kind: vector.Array, Elem: kind}, nil
		}
	}
	if match := decimalType.FindStringSubmatch(name); match != nil {
		precision, scale := number(match[1]), number(match[2])
		if precision < 1 || precision > vector.MaxPrecision || scale > precision {
			return vector.Type{}, fault.New(fault.InvalidParameter, "%s needs a precision from 1 to %d, and a scale no greater", name, vector.MaxPrecision)
		}
		return vector.Decimal(uint8(precision), uint8(scale)), nil
	}
	err := fault.New(fault.UndefinedObject, "type %s does not exist", quoted(sql))
	if nearest, likely := fault.Nearest(name, slices.Sorted(maps.Keys(kindsByName))); likely {
		return vector.Type{}, err.WithHint("Perhaps you meant %s.", nearest)
	}
	return vector.Type{}, err.WithHint("The types are text, boolean, smallint, integer, bigint, double precision, decimal(p,s), date, timestamp and timestamptz.")
}
