package format

import (
	"slices"
	"testing"

	"livecube/cubing/calendar"
	"livecube/cubing/model"
)

func TestATopicsCSVRecordIsOneRowInColumnOrder(t *testing.T) {
	cube, err := model.Parse([]byte(`cube: events
source: {kafka: {brokers: [localhost:9092], topic: events}, format: csv}
columns: {s: text, twice: {type: integer, sql: n * 2}, at: {type: bigint, kafka: offset}, n: integer}`), calendar.UTC)
	if err != nil {
		t.Fatal(err)
	}
	d, err := NewDecoder(cube.Source.Format, cube)
	if err != nil {
		t.Fatal(err)
	}
	got := outcomes(t, d, "a,1", "\"b\n\"\"\",2\r\n", ",", "a,1\nb,2", "a", "a,\"1,234\"", "s,n")
	want := []string{
		"a|2|NULL|1", "b\n\"|4|NULL|2", "NULL|NULL|NULL|NULL",
		"bad: the record holds more than one row",
		"bad: the row should have 2 fields separated by ',', and has 1",
		`bad: column "n": "1,234" could be 1234 or 1.234: say which with --decimal-mark point or --decimal-mark comma`,
		`bad: column "n": invalid input syntax for type integer: "n"`,
	}
	if !slices.Equal(got, want) {
		t.Errorf(" got %q\nwant %q", got, want)
	}
}
