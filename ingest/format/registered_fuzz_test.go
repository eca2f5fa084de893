package format

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/avro"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"

	"livecube/ingest/schema"
)

// decodeOne returns a record's values, of which the last is JSON, or its reject.
func decodeOne(t *testing.T, d Decoder, record string) (values []string, reason string) {
	rows, rejects := d.Decode(recordsOf(record))
	if len(rejects) > 0 {
		return nil, rejects[0].Reason
	}
	for _, column := range rows.Cols {
		if values = append(values, "NULL"); !column.IsNull(0) {
			values[len(values)-1] = column.Str(0)
		}
	}
	if last := values[len(values)-1]; last != "NULL" && !json.Valid([]byte(last)) {
		t.Fatalf("%q is not JSON", last)
	}
	return values, ""
}

// isOurLimit reports whether a reason is one that another decoder need not share.
func isOurLimit(reason string) bool {
	return strings.HasPrefix(reason, "column") || strings.Contains(reason, "deeper") || strings.Contains(reason, "expands") ||
		strings.Contains(reason, "not written as its type") || strings.Contains(reason, "boolean")
}

func FuzzAvro(f *testing.F) {
	text := avroRecord("R", "n", `"long"`, "tags", `{"type":"map","values":["null","string"]}`, "s", `"string"`,
		"rest", `{"type":"array","items":["R","double","boolean",`+logical("long", "timestamp-millis")+
			`,{"type":"bytes","logicalType":"decimal","precision":30,"scale":3},{"type":"enum","name":"E","symbols":["A"]}]}`)
	d := newRegistered(f, schema.Avro, "columns: {n: text, s: text, a: {type: text, field: tags.a}, rest: text}", text)
	reference := avro.MustParse(text)
	f.Add("\x02\x02\x02a\x02\x02b\x00\x02s\x0a\x00\x00\x00\x00\x00\x04\x01\x06\x09\x08\x02\xff\x0a\x00\x00")
	f.Fuzz(func(t *testing.T, body string) {
		got, reason := decodeOne(t, d, frame(0, body))
		var want fields
		switch rest, err := reference.Decode([]byte(body), &want); {
		case err != nil:
		case (reason == "") != (len(rest) == 0) && !isOurLimit(reason):
			t.Fatalf("got %q, %q; the reference leaves %d bytes", got, reason, len(rest))
		case reason == "" && (got[0] != fmt.Sprint(want["n"]) || got[1] != want["s"]):
			t.Fatalf("got %q, want %v", got, want)
		}
	})
}

func FuzzProtobuf(f *testing.F) {
	order := firstMessage(f, orderProto)
	d := newRegistered(f, schema.Protobuf, "columns: {n: text, os: {type: text, field: device.os}, card: text, a: {type: text, field: tags.a}, parent: text}", orderProto)
	f.Add(encodeProto(f, order, `{"n":1,"device":{"os":"a"},"card":"c","tags":{"a":1},
		"parent":{"sizes":[1,2],"tags":{"b":2},"extra":{"k":[1,"x"]},"at":"2025-01-01T00:00:00Z"}}`))
	f.Fuzz(func(t *testing.T, body string) {
		got, reason := decodeOne(t, d, frameProto(0, body))
		message, field := dynamicpb.NewMessage(order), order.Fields().ByName
		if !unmarshals(body, message) || isOurLimit(reason) {
			return
		}
		want := []string{message.Get(field("n")).String(), "NULL", "NULL"}
		if device := message.Get(field("device")).Message(); device.IsValid() {
			want[1] = device.Get(device.Descriptor().Fields().ByName("os")).String()
		}
		if message.Has(field("card")) {
			want[2] = message.Get(field("card")).String()
		}
		if reason != "" && !strings.Contains(reason, "tag is not valid") || reason == "" && [3]string(got) != [3]string(want) {
			t.Fatalf("got %q, %q; want %q", got, reason, want)
		}
	})
}

// unmarshals survives the panic that some map entries cause in a dynamic message.
func unmarshals(body string, message proto.Message) (ok bool) {
	defer func() { _ = recover() }()
	return proto.Unmarshal([]byte(body), message) == nil
}
