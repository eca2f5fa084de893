package secret

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"livecube/internal/fault"
)

func TestOnlyListedSecretsAreRead(t *testing.T) {
	top := t.TempDir()
	dir := filepath.Join(top, "listed")
	write := func(name, value string) error { return os.WriteFile(filepath.Join(top, name), []byte(value), 0o600) }
	if err := errors.Join(
		os.MkdirAll(filepath.Join(dir, "..data"), 0o700), os.Mkdir(dir+"-not", 0o700),
		write("listed/plain", "open\r\n"), write("listed/..data/mounted", "open"), write("listed/empty", "\n"),
		write("listed/huge", strings.Repeat("hidden", MaxBytes)), write("outside", "hidden"), write("listed-not/near", "hidden"),
		os.Symlink("..data/mounted", dir+"/mounted"), os.Symlink("../outside", dir+"/up"),
		os.Symlink(top+"/outside", dir+"/absolute"), os.Symlink("..", dir+"/parent"),
	); err != nil {
		t.Fatal(err)
	}
	t.Setenv("LISTED", "open")
	t.Setenv("UNLISTED", "hidden")
	reader := Reader{Env: []string{"LISTED", "LISTED_BUT_UNSET"}, Dirs: []string{dir}}
	for ref, want := range map[Ref]fault.Code{
		{Env: "LISTED"}:                 "",
		{File: dir + "/plain"}:          "",
		{File: dir + "/mounted"}:        "",
		{Env: "UNLISTED"}:               fault.Forbidden,
		{File: top + "/outside"}:        fault.Forbidden,
		{File: top + "/missing"}:        fault.Forbidden,
		{File: dir + "/../outside"}:     fault.Forbidden,
		{File: dir + "-not/near"}:       fault.Forbidden,
		{File: "plain"}:                 fault.Forbidden,
		{Env: "LISTED_BUT_UNSET"}:       fault.InvalidParameter,
		{File: dir}:                     fault.InvalidParameter,
		{File: dir + "/up"}:             fault.InvalidParameter,
		{File: dir + "/absolute"}:       fault.InvalidParameter,
		{File: dir + "/parent/outside"}: fault.InvalidParameter,
		{File: dir + "/empty"}:          fault.InvalidParameter,
		{File: dir + "/huge"}:           fault.InvalidParameter,
	} {
		value, err := reader.Read(ref)
		if want == "" && (err != nil || value != "open") ||
			want != "" && (!fault.Is(err, want) || value != "" || strings.Contains(err.Error(), "hidden")) {
			t.Errorf("%s gave %.20q, %v; want the code %q", ref, value, err, want)
		}
	}
}
