package format

import (
	"strings"
	"testing"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"livecube/ingest/schema"
)

// firstMessage compiles a file for Google's own encoder and decoder.
func firstMessage(t testing.TB, text string) protoreflect.MessageDescriptor {
	t.Helper()
	resolver := &protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(map[string]string{"f": text})}
	files, err := (&protocompile.Compiler{Resolver: protocompile.WithStandardImports(resolver)}).Compile(t.Context(), "f")
	must(t, err)
	return files[0].Messages().Get(0)
}

// encodeProto returns the body of a message that is given as JSON.
func encodeProto(t testing.TB, d protoreflect.MessageDescriptor, json string) string {
	t.Helper()
	message := dynamicpb.NewMessage(d)
	must(t, protojson.Unmarshal([]byte(json), message))
	body, err := proto.MarshalOptions{Deterministic: true}.Marshal(message)
	must(t, err)
	return string(body)
}

func frameProto(id int, bodies ...string) string { return frame(id, "\x00"+strings.Join(bodies, "")) }

const protoHead = `syntax = "proto3";
import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto"; import "google/protobuf/struct.proto";`

func TestProtobufValues(t *testing.T) {
	for _, c := range []struct{ field, column, json, want, absent string }{
		{"bool", "boolean", "true", "t", "f"},
		{"int32", "integer", "-5", "-5", "0"},
		{"optional int32", "integer", "0", "0", "NULL"},
		{"sint64", "bigint", "-9223372036854775808", "-9223372036854775808", "0"},
		{"uint64", "text", "18446744073709551615", "18446744073709551615", "0"},
		{"fixed32", "bigint", "4294967295", "4294967295", "0"},
		{"sfixed32", "bigint", "-1", "-1", "0"},
		{"sfixed64", "bigint", "-2", "-2", "0"},
		{"float", "double precision", "0.1", "0.1", "0"},
		{"double", `"decimal(9,2)"`, "19.99", "19.99", "0.00"},
		{"string", "text", `"é"`, "é", ""},
		{"bytes", "text", `"/wA="`, "/wA=", ""},
		{"Kind", "text", `"BUY"`, "BUY", "VIEW"},
		{"Kind", "text", "7", "7", "VIEW"},
		{"google.protobuf.Timestamp", "timestamptz", `"1969-03-01T23:30:00.123456789Z"`, "1969-03-01 23:30:00.123457+00", "NULL"},
		{"google.protobuf.Int64Value", "bigint", "0", "0", "NULL"},
		{"google.protobuf.StringValue", "text", `"x"`, "x", "NULL"},
		{"google.protobuf.Struct", "text", `{"a":[1,null,"b",{}]}`, `{"a":[1,null,"b",{}]}`, "NULL"},
		{"google.protobuf.Struct", "{type: integer, field: v.a.b}", `{"a":{"b":4}}`, "4", "NULL"},
		{"repeated sint32", "text", "[1,-2]", "[1,-2]", "[]"},
		{"repeated M", "text", `[{},{"v":[{}]}]`, `[{"v":[]},{"v":[{"v":[]}]}]`, "[]"},
		{"map<int32,Kind>", "text", `{"-1":"BUY","0":"VIEW"}`, `{"-1":"BUY","0":"VIEW"}`, "{}"},
		{"map<string,int64>", "{type: bigint, field: v.a.b}", `{"A.b":1,"a.b":2,"c":3}`, "2", "NULL"},
	} {
		text := protoHead + "message M { " + c.field + " v = 1000; } enum Kind { VIEW = 0; BUY = 1; }"
		d := newRegistered(t, schema.Protobuf, "columns:\n  v: "+c.column, text)
		expect(t, d, frameProto(0, encodeProto(t, firstMessage(t, text), `{"v":`+c.json+`}`)), c.want, frameProto(0), c.absent)
	}
}

const orderProto = protoHead + `message Order {
  int64 n = 1; Device device = 2; repeated int32 sizes = 3;
  oneof pay { string card = 4; string cash = 5; }
  Order parent = 6; map<string, double> tags = 7; google.protobuf.Value extra = 8; google.protobuf.Timestamp at = 9;
  message Device { string os = 1; int32 year = 2; }
}`

const orderColumns = `columns: {n: bigint, os: {type: text, field: device.os}, year: {type: integer, field: device.year}, sizes: text, card: text, parent: text}`

func TestProtobufWireRules(t *testing.T) {
	order := firstMessage(t, orderProto)
	part := func(json string) string { return encodeProto(t, order, json) }
	deep := ""
	for range 300 {
		deep = string(protowire.AppendString([]byte{6<<3 | 2}, deep))
	}
	d := newRegistered(t, schema.Protobuf, orderColumns, orderProto,
		`syntax = "proto2"; message V2 { optional string N = 7 [default = "5"]; optional group Device = 1 { required string os = 1; } }`,
		`syntax = "proto3"; import "nowhere.proto";`)
	expect(t, d,
		frameProto(0, part(`{"n":1,"device":{"os":"a"},"sizes":[1],"card":"c"}`), "\x18\x02", part(`{"n":2,"device":{"year":9},"sizes":[3],"cash":""}`)),
		"2|a|9|[1,2,3]|NULL|NULL",
		frameProto(0, "\xf8\x07\x01\x7b\x08\x01\x7c", part(`{"device":{},"card":""}`)), "0||0|[]||NULL", // unknown fields first
		frame(0, "\x04\x00\x02"), "NULL|NULL|NULL|NULL|NULL|NULL", // Order.Device
		frame(0, "\x02\x00\x08\x05"), "5|NULL|NULL|[]|NULL|NULL",
		frameProto(1, "\x0b\x0a\x01x\x0c"), "NULL|x|NULL|NULL|NULL|NULL",
		frameProto(1, "\x3a\x018"), "8|NULL|NULL|NULL|NULL|NULL",
		frameProto(2), "bad: it imports nowhere.proto",
		frame(0, "\x02\x02"), "bad: no message at the record's indexes",
		frame(0, ""), "bad: no valid message indexes",
		frame(0, "\x7f"), "bad: no valid message indexes",
		frameProto(0, "\x0a\x00"), "bad: the field n is not written as its type is",
		frameProto(0, "\x12\xff\xff\xff\xff\x0f"), "bad: cut short",
		frameProto(0, "\x00\x00"), "bad: tag is not valid",
		frameProto(0, "\x22\x01\xff"), `bad: column "card": text must be valid UTF-8`,
		frameProto(0, deep), "bad: nested deeper",
		frameProto(0, strings.Repeat("\x7b", 100_000)), "bad: nested deeper",
	)
}

func TestProtobufTypesThatRegistriesBuildIn(t *testing.T) {
	d := newRegistered(t, schema.Protobuf, `columns: {price: "decimal(18,2)", day: date}`, `syntax = "proto3";
		import "confluent/meta.proto"; import "confluent/type/decimal.proto"; import "google/type/date.proto";
		import "google/type/decimal.proto"; import "google/type/latlng.proto"; import "google/type/money.proto"; import "google/type/timeofday.proto";
		message M {
		  confluent.type.Decimal price = 1 [(confluent.field_meta) = {params: [{key: "scale", value: "2"}]}];
		  google.type.Date day = 2;
		}`)
	expect(t, d,
		frameProto(0, "\x0a\x05\x0a\x01\xfe\x18\x02", "\x12\x07\x08\xe9\x0f\x10\x03\x18\x01"), "-0.02|2025-03-01",
		frameProto(0, "\x12\x02\x10\x03"), `bad: column "day": year 0, month 3, day 0 is not a whole date`)
}
