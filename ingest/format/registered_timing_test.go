//go:build unix

package format

import (
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/avro"

	"livecube/configs"
	"livecube/ingest/schema"
)

var clickTexts = []string{"user_id", "event", "platform", "country", "city", "channel", "app_version", "category", "page"}

// clicksAs returns the events of clicksIn, encoded again by a library.
func clicksAs(t testing.TB, format schema.Format, events []Record) (Decoder, []Record) {
	text, encode := clicksInProtobuf(t)
	if format == schema.Avro {
		text, encode = clicksInAvro(t)
	}
	records := make([]string, len(events))
	for i, event := range events {
		records[i] = encode(event.Value)
	}
	file, err := configs.FS.ReadFile("clicks.yaml")
	must(t, err)
	return newRegistered(t, format, string(file[strings.Index(string(file), "time:"):]), text), recordsOf(records...)
}

func clicksInAvro(t testing.TB) (string, func([]byte) string) {
	members := []string{"ts", logical("long", "timestamp-millis")}
	for _, name := range clickTexts {
		members = append(members, name, `"string"`)
	}
	text := avroRecord("Click", append(members, "campaign", `["null","string"]`,
		"amount", `["null",{"type":"bytes","logicalType":"decimal","precision":18,"scale":2}]`, "latency_ms", `"int"`)...)
	writer := avro.MustParse(text)
	return text, func(event []byte) string {
		var v fields
		must(t, json.Unmarshal(event, &v))
		v["ts"], _ = time.Parse(time.RFC3339, v["ts"].(string))
		if v["amount"] != nil {
			v["amount"] = rat(fmt.Sprint(v["amount"]))
		}
		body, err := writer.Encode(v)
		must(t, err)
		return frame(0, string(body))
	}
}

func clicksInProtobuf(t testing.TB) (string, func([]byte) string) {
	text := protoHead + "message Click { google.protobuf.Timestamp ts = 1;"
	for i, name := range clickTexts {
		text += fmt.Sprintf("string %s = %d;", name, i+2)
	}
	text += "optional string campaign = 11; optional double amount = 12; int32 latency_ms = 13; }"
	click := firstMessage(t, text)
	return text, func(event []byte) string { return frameProto(0, encodeProto(t, click, string(event))) }
}

func TestAvroAndProtobufGiveTheRowsOfJSONWithNoAllocationPerRow(t *testing.T) {
	plain, events := clicksIn(t, "compact", 1000)
	want, _ := plain.Decode(events)
	for _, format := range []schema.Format{schema.Avro, schema.Protobuf} {
		d, records := clicksAs(t, format, events)
		got, rejects := d.Decode(records)
		if len(rejects) > 0 {
			t.Fatalf("%s: %s", format, rejects[0].Reason)
		}
		for row := range want.Len {
			if showRow(got, row) != showRow(want, row) {
				t.Fatalf("%s: got %s, want %s", format, showRow(got, row), showRow(want, row))
			}
		}
		if allocations := testing.AllocsPerRun(3, func() { d.Decode(records) }); allocations > float64(2*len(got.Cols)) {
			t.Errorf("%s: %v allocations a batch", format, allocations)
		}
	}
}

// BenchmarkRegistered decodes the same events as JSON in turn, so that both
// figures suffer alike from whatever else the machine does.
func BenchmarkRegistered(b *testing.B) {
	for _, format := range []schema.Format{schema.Avro, schema.Protobuf} {
		for _, size := range []int{1600, 16_000} {
			b.Run(fmt.Sprint(format, "/", size), func(b *testing.B) {
				plain, events := clicksIn(b, "compact", size)
				d, records := clicksAs(b, format, events)
				var own, json time.Duration
				for b.Loop() {
					own += cpuTimeOf(b, func() { d.Decode(records) })
					json += cpuTimeOf(b, func() { plain.Decode(events) })
				}
				b.ReportMetric(float64(own)/float64(b.N*size), "cpu-ns/event")
				b.ReportMetric(float64(json)/float64(b.N*size), "json-cpu-ns/event")
				b.ReportMetric(float64(own)/float64(json), "x-json")
			})
		}
	}
}

func cpuTimeOf(t testing.TB, work func()) time.Duration {
	var before, after syscall.Rusage
	must(t, syscall.Getrusage(syscall.RUSAGE_SELF, &before))
	work()
	must(t, syscall.Getrusage(syscall.RUSAGE_SELF, &after))
	return time.Duration(after.Utime.Nano() + after.Stime.Nano() - before.Utime.Nano() - before.Stime.Nano())
}
