package inputs

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// contents finds and reads inputs, and returns their contents between spaces, or the error.
func contents(t *testing.T, f Finder, arguments ...string) string {
	t.Helper()
	found, err := f.Find(t.Context(), arguments)
	if err != nil {
		return "error: " + err.Error()
	}
	var all []string
	for _, in := range found {
		text, err := read(t, in)
		if err != nil {
			return "error: " + err.Error()
		}
		if in.Size != int64(len(text)) {
			t.Errorf("%s has %d bytes, not %d", in.Name, len(text), in.Size)
		}
		all = append(all, text)
	}
	return strings.Join(all, " ")
}

func read(t *testing.T, in Input) (string, error) {
	body, err := in.Open(t.Context())
	if err != nil {
		return "", err
	}
	defer body.Close()
	text, err := io.ReadAll(body)
	return string(text), err
}

var files = map[string]string{
	"logs/a.csv": "a", "logs/b.csv": "b", "logs/[b].csv": "brackets", "logs/.a.csv.crc": "hidden", "logs/_SUCCESS": "marker",
	"logs/day=1/c.csv": "c", "logs/day=2/d.json": "d", "logs2/e.csv": "e",
}

// globs hold for folders and for buckets.
var globs = map[string]string{
	"logs/a.csv":     "a",
	"logs/[b].csv":   "brackets",
	"logs/[ab].csv":  "a b",
	"logs/*":         "brackets a b",
	"logs/.*":        "hidden",
	"logs/day=*/*":   "c d",
	"logs*/?.csv":    "a b e",
	"logs/*.parquet": "error: no ",
	"logs/**/*.csv":  "** is not supported",
	"logs/[a":        "syntax error in pattern",
}

func check(t *testing.T, f Finder, root string, cases map[string]string) {
	t.Helper()
	for pattern, want := range cases {
		if got := contents(t, f, root+pattern); got != want && (!strings.HasPrefix(got, "error: ") || len(want) < 9 || !strings.Contains(got, want)) {
			t.Errorf("%s gave %q, want %q", pattern, got, want)
		}
	}
}

func TestFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	check(t, Finder{}, "", globs)
	check(t, Finder{}, "", map[string]string{"logs": "logs is a folder", "nope": "no such file"})
}

// fakeS3 serves the bucket "events" to one key, and lists two objects to a page.
type fakeS3 map[string]string

func (s fakeS3) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	key, inBucket := strings.CutPrefix(r.URL.Path, "/events/")
	text, exists := s[key]
	switch query := r.URL.Query(); {
	case !strings.Contains(r.Header.Get("Authorization"), "Credential=reader/"):
		w.WriteHeader(http.StatusForbidden)
	case inBucket && query.Has("list-type"):
		keys := slices.DeleteFunc(slices.Sorted(maps.Keys(s)), func(key string) bool {
			return !strings.HasPrefix(key, query.Get("prefix")) || key <= query.Get("continuation-token")
		})
		fmt.Fprint(w, "<ListBucketResult>")
		for _, key := range keys[:min(len(keys), 2)] {
			fmt.Fprintf(w, `<Contents><Key>%s</Key><Size>%d</Size><ETag>"x%x"</ETag></Contents>`, key, len(s[key]), s[key])
		}
		if len(keys) > 2 {
			fmt.Fprintf(w, "<IsTruncated>true</IsTruncated><NextContinuationToken>%s</NextContinuationToken>", keys[1])
		}
		fmt.Fprint(w, "</ListBucketResult>")
	case !inBucket || !exists:
		w.WriteHeader(http.StatusNotFound)
	default:
		w.Header().Set("ETag", fmt.Sprintf(`"x%x"`, text))
		if text == "cut short" {
			w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, text)
			return
		}
		http.ServeContent(w, r, "", time.Now(), strings.NewReader(text))
	}
}

func startS3(t *testing.T) (fakeS3, Finder) {
	objects := fakeS3(maps.Clone(files))
	objects["logs/day=3/"] = "" // a folder, as consoles make them
	server := httptest.NewServer(objects)
	t.Cleanup(server.Close)
	t.Setenv("AWS_ACCESS_KEY_ID", "reader")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	t.Setenv("AWS_REGION", "us-east-1")
	return objects, Finder{S3Endpoint: server.URL}
}

func TestS3(t *testing.T) {
	_, f := startS3(t)
	check(t, f, "s3://events/", globs)
	check(t, f, "s3://events", map[string]string{
		"": "brackets a b c d e", "/logs": "brackets a b c d", "/logs/day=*/": "c d", "/logs/a": "no object matches s3://events/logs/a",
		"2/a.csv": "bucket does not exist",
	})
	t.Setenv("AWS_ENDPOINT_URL_S3", f.S3Endpoint)
	check(t, Finder{}, "s3://events/", map[string]string{"logs2/": "e"})
	t.Setenv("AWS_ACCESS_KEY_ID", "stranger")
	check(t, f, "s3://events/", map[string]string{"logs/a.csv": "Access Denied", "logs/*": "Access Denied"})
	check(t, Finder{S3Endpoint: f.S3Endpoint + "/events"}, "s3://events/", map[string]string{"a": "must be a URL with no path"})
}

func TestAnObjectThatChangesOrIsCutShortFails(t *testing.T) {
	objects, f := startS3(t)
	found, err := f.Find(t.Context(), []string{"s3://events/logs2/"})
	if err != nil {
		t.Fatal(err)
	}
	objects["logs2/e.csv"], objects["short"] = "other", "cut short"
	if text, err := read(t, found[0]); err == nil {
		t.Errorf("read %q", text)
	}
	check(t, f, "s3://events/", map[string]string{"short": "unexpected EOF"})
}
