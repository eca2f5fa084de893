package upload

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"livecube/coord"
	"livecube/ingest/format"
	"livecube/internal/fault"
	"livecube/segments"
	"livecube/segments/segmentstest"
)

// sales is a table with the one column amt.
type sales struct {
	*testing.T
	store *segmentstest.Store
}

func newSales(t *testing.T) sales {
	s := sales{t, segmentstest.Open(t)}
	s.store.Create("cube: sales\ncolumns: {amt: bigint}")
	return s
}

func (s sales) load(body io.Reader, o Options) (coord.Counts, error) {
	return Load(s.Context(), s.store.Get("sales"), body, o)
}

func (s sales) wantLoaded(body string, o Options, want coord.Counts) {
	s.Helper()
	if got, err := s.load(strings.NewReader(body), o); err != nil || got != want {
		s.Fatalf("%.40q gave %+v and the error %v, want %+v", body, got, err, want)
	}
}

func (s sales) wantRefused(body io.Reader, o Options, code fault.Code, text string) {
	s.Helper()
	if _, err := s.load(body, o); !fault.Is(err, code) || !strings.Contains(err.Error(), text) {
		s.Errorf("got the error %v, want %s with %q", err, code, text)
	}
}

func (s sales) wantSum(want int64) {
	s.Helper()
	amounts, sum := s.store.Column("sales", "amt"), int64(0)
	for i := range amounts.Len {
		sum += amounts.Int(i)
	}
	if sum != want {
		s.Fatalf("the sum is %d, want %d", sum, want)
	}
}

// manyRows fill several blocks.
const manyRows, manySum = 50_000, manyRows * (manyRows + 1) / 2

func manyLines() []string {
	lines := make([]string, manyRows)
	for i := range lines {
		lines[i] = fmt.Sprintf(`{"amt":%d,"note":"%s"}`, i+1, strings.Repeat("x", i%300))
	}
	return lines
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	w.Close()
	return out.String()
}

func zstdPacked(text string, options ...zstd.EOption) string {
	var out bytes.Buffer
	w, _ := zstd.NewWriter(&out, options...)
	_, _ = io.WriteString(w, text)
	w.Close()
	return out.String()
}

func TestEveryLayoutGivesTheSameRows(t *testing.T) {
	s, lines := newSales(t), manyLines()
	plain, array := strings.Join(lines, "\n"), "["+strings.Join(lines, ",")+"]"
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte(array), "", "  "); err != nil {
		t.Fatal(err)
	}
	objects := strings.ReplaceAll(strings.Trim(indented.String(), "[]"), "},", "}")
	bodies := []string{
		plain, "\uFEFF" + strings.Join(lines, "\r\n\r\n") + "\r\n", array, indented.String(), objects,
		gzipped(plain[:1000]) + gzipped(plain[1000:]), zstdPacked("\uFEFF" + plain),
	}
	for _, body := range bodies {
		s.wantLoaded(body, Options{}, coord.Counts{Accepted: manyRows})
	}
	for _, empty := range []string{"", "\n", "[]", gzipped("")} {
		s.wantLoaded(empty, Options{}, coord.Counts{})
	}
	s.wantSum(int64(len(bodies)) * manySum)
}

func TestBadLinesFailTheUploadOrBecomeRejects(t *testing.T) {
	s, lines := newSales(t), manyLines()
	bad := []int{20_000, 20_001, 40_000, 50_000}
	lines[bad[0]-1], lines[bad[1]-1], lines[bad[2]-1] = `{"amt":"lots"}`, `{"amt":`, `[3,4]`
	lines[bad[3]-1] = `{"note":"` + strings.Repeat("x", 3*format.MaxRecordBytes) + `"}`
	body := strings.Join(lines, "\n") + "\n" + `{"amt":1}`

	_, err := s.load(strings.NewReader(body), Options{})
	if got := fault.From(err); !strings.HasPrefix(got.Message, `line 20000: column "amt": `) || !strings.Contains(got.Hint, "--skip-bad") {
		t.Errorf("got %+v", got)
	}
	s.wantSum(0)

	s.wantLoaded(body, Options{SkipBad: true}, coord.Counts{Accepted: manyRows + 1 - 4, Rejected: 4})
	sum, rejects := int64(manySum+1), s.store.Rejects("sales")
	for i, line := range bad {
		sum -= int64(line)
		text := lines[line-1][:min(len(lines[line-1]), format.MaxRecordBytes)]
		if r := rejects[i]; r.Partition != segments.NoPartition || r.Offset != int64(line) || string(r.Payload) != text {
			t.Errorf("reject %d is line %d, %.40q", i, r.Offset, r.Payload)
		}
	}
	s.wantSum(sum)
}

func TestABrokenStreamLoadsNothing(t *testing.T) {
	s, text := newSales(t), strings.Join(manyLines(), "\n")
	for name, packed := range map[string]string{"gzip": gzipped(text), "zstd": zstdPacked(text)} {
		for _, length := range []int{5, len(packed) / 2, len(packed) - 1} {
			s.wantRefused(strings.NewReader(packed[:length]), Options{SkipBad: true}, fault.BadData, name+" stream is cut short")
		}
		damaged := []byte(packed)
		damaged[len(damaged)-2]++
		s.wantRefused(bytes.NewReader(damaged), Options{SkipBad: true}, fault.BadData, "damaged")
	}
	for _, cause := range []error{io.ErrUnexpectedEOF, errors.New("connection reset")} {
		for _, start := range []string{"", text, gzipped(text)} {
			body := io.MultiReader(strings.NewReader(start), iotest.ErrReader(cause))
			s.wantRefused(body, Options{SkipBad: true}, fault.BadData, "cannot read the upload: "+cause.Error())
		}
	}
	s.wantRefused(strings.NewReader(`[{"amt":1},{"amt":2}`), Options{SkipBad: true}, fault.BadData, "not closed")
	s.wantRefused(strings.NewReader("[{\"amt\":true},\n{]"), Options{}, fault.BadData, "line 1: column")
	s.wantRefused(strings.NewReader(zstdPacked(text, zstd.WithWindowSize(2*maxZstdWindow))), Options{}, fault.LimitExceeded, "window")
	s.wantSum(0)
}

func TestAKeyLoadsOnce(t *testing.T) {
	s, o := newSales(t), Options{IdempotencyKey: "monday"}
	s.wantRefused(strings.NewReader("lots"), o, fault.BadData, "line 1")
	s.wantLoaded(`{"amt":1}`, o, coord.Counts{Accepted: 1})
	s.store.Restart()
	if got, err := s.load(iotest.ErrReader(errors.New("the body was read")), o); err != nil || got.Accepted != 1 {
		t.Errorf("got %+v and the error %v", got, err)
	}
	s.wantSum(1)
}

func TestOtherFormatsAreNamed(t *testing.T) {
	s := newSales(t)
	for _, contentType := range []string{"Application/JSON; charset=utf-8", "application/x-www-form-urlencoded", "text/plain; odd"} {
		s.wantLoaded(`{"amt":1}`, Options{ContentType: contentType}, coord.Counts{Accepted: 1})
	}
	s.wantRefused(strings.NewReader(`{"amt":1}`), Options{ContentType: "multipart/form-data; boundary=x"}, fault.NotSupported, "multipart")
	s.wantRefused(strings.NewReader("PK\x03\x04"), Options{SkipBad: true}, fault.NotSupported, "spreadsheets")
	s.wantRefused(strings.NewReader("\x00{\x00}"), Options{SkipBad: true}, fault.InvalidEncoding, "UTF-16")
	s.wantSum(3)
}
