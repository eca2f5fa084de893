package httpapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"livecube/internal/fault"
	"livecube/serving/api"
)

var (
	queryKeys     = []string{"sql", "params", "zone", "consistency", "cache", "cuboids", "timeout_ms"}
	consistencies = []string{string(api.Live), string(api.Latest), string(api.Available)}
)

// parseQuery reads the body of POST /v1/query. The result does not alias body.
func parseQuery(body []byte) (api.Query, error) {
	var query api.Query
	if !utf8.Valid(body) {
		return query, fault.New(fault.InvalidEncoding, "the request is not valid UTF-8")
	}
	d := jx.GetDecoder()
	defer jx.PutDecoder(d)
	d.ResetBytes(body)
	err := d.Obj(func(d *jx.Decoder, key string) error { return parseMember(d, key, &query) })
	if err == nil && d.Skip() != io.EOF { //nolint:errorlint // a wrapped EOF is a value cut short
		err = errors.New("text follows the object")
	}
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return query, known
	}
	const hint = `send an object such as {"sql": "SELECT 1"}`
	if err != nil {
		return query, fault.New(fault.InvalidText, "the request is not a JSON object: %w", err).WithHint(hint)
	}
	if query.SQL == "" {
		return query, fault.New(fault.InvalidParameter, `the request has no "sql"`).WithHint(hint)
	}
	return query, nil
}

// parseMember reads one key's value into query. A null is as good as no key.
func parseMember(d *jx.Decoder, key string, query *api.Query) (err error) {
	if !slices.Contains(queryKeys, key) {
		return unknownName("key", key, queryKeys)
	}
	if d.Next() == jx.Null {
		return d.Null()
	}
	want := "a string"
	switch key {
	case "sql":
		query.SQL, err = d.Str()
	case "zone":
		query.Zone, err = d.Str()
	case "consistency":
		var level string
		if level, err = d.Str(); err == nil && !slices.Contains(consistencies, level) {
			return unknownName("consistency", level, consistencies)
		}
		query.Consistency = api.Consistency(level)
	case "params":
		want = "an array of strings, numbers, booleans, nulls and flat arrays of those"
		query.Params, err = parseArray(d, parseParam)
	case "cache":
		want = "true or false"
		query.Cache, err = parseBool(d)
	case "cuboids":
		want = "true or false"
		query.Cuboids, err = parseBool(d)
	case "timeout_ms":
		want = "a whole number from 0 to 4294967295"
		var ms uint32
		ms, err = d.UInt32()
		query.TimeoutMS = int64(ms)
	}
	if err != nil {
		return fault.New(fault.InvalidParameter, "%q must be %s: %w", key, want, err)
	}
	return nil
}

func parseBool(d *jx.Decoder) (*bool, error) {
	value, err := d.Bool()
	return &value, err
}

func parseArray(d *jx.Decoder, parseItem func(*jx.Decoder) (any, error)) ([]any, error) {
	items := []any{}
	err := d.Arr(func(d *jx.Decoder) error {
		item, err := parseItem(d)
		items = append(items, item)
		return err
	})
	return items, err
}

func parseParam(d *jx.Decoder) (any, error) {
	if d.Next() == jx.Array {
		return parseArray(d, parseScalar)
	}
	return parseScalar(d)
}

func parseScalar(d *jx.Decoder) (any, error) {
	switch kind := d.Next(); kind {
	case jx.Null:
		return nil, d.Null()
	case jx.Bool:
		return d.Bool()
	case jx.String:
		return d.Str()
	case jx.Number:
		digits, err := d.Raw()
		return json.Number(bytes.TrimSpace(digits)), err
	default:
		return nil, errors.New("found " + kind.String())
	}
}
