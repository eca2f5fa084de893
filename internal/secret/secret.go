// Package secret reads the passwords, tokens and keys that cube files name but
// never hold. No error of it shows a secret's value.
package secret

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"livecube/internal/fault"
)

// MaxBytes bounds a secret. The largest in use are bundles of certificates, of
// about 200 KiB.
const MaxBytes = 1 << 20

// Ref says where a secret is: in a variable or in a file. The zero Ref stands
// for a secret that was not given.
type Ref struct {
	Env, File string
}

// IsSet reports whether the secret was given.
func (r Ref) IsSet() bool { return r != Ref{} }

// String spells r as a cube file does.
func (r Ref) String() string {
	if r.File != "" {
		return "{file: " + r.File + "}"
	}
	return "{env: " + r.Env + "}"
}

// Reader reads the secrets that the server's configuration lists. The zero
// Reader refuses all.
type Reader struct {
	// Env has the names of variables, and Dirs the folders, that may be read.
	Env, Dirs []string
}

// Read returns a secret's present value without the line ends that follow it,
// or "" for the zero Ref. Callers read at each use, so a secret can be rotated.
func (r Reader) Read(ref Ref) (string, error) {
	if !ref.IsSet() {
		return "", nil
	}
	read := r.readEnv
	if ref.File != "" {
		read = r.readFile
	}
	value, err := read(ref)
	if value = strings.TrimRight(value, "\r\n"); err == nil && value == "" {
		err = fault.New(fault.InvalidParameter, "the secret %s is missing or empty on the server", ref)
	}
	return value, err
}

// Check returns the first error that reading the secrets gives.
func (r Reader) Check(refs ...Ref) error {
	for _, ref := range refs {
		if _, err := r.Read(ref); err != nil {
			return err
		}
	}
	return nil
}

func (r Reader) readEnv(ref Ref) (string, error) {
	if !slices.Contains(r.Env, ref.Env) {
		return "", fault.New(fault.Forbidden, "the server may not read the secret %s", ref).
			WithHint("Start it with --secret-env %s.", ref.Env)
	}
	return os.Getenv(ref.Env), nil
}

// readFile tells nothing about a file outside the folders, not even whether it
// exists.
func (r Reader) readFile(ref Ref) (string, error) {
	failure := fault.New(fault.Forbidden, "the server may not read the secret %s", ref).
		WithHint("Start it with --secret-dir and the folder that holds the file.")
	for _, dir := range r.Dirs {
		dir, err := filepath.Abs(dir)
		if err != nil {
			continue
		}
		name, err := filepath.Rel(dir, ref.File)
		if err != nil || !filepath.IsLocal(name) {
			continue
		}
		value, err := readWithin(dir, name)
		if err == nil {
			return value, nil
		}
		if inPath, ok := errors.AsType[*fs.PathError](err); ok {
			err = inPath.Err
		}
		failure = fault.New(fault.InvalidParameter, "the server cannot read the secret %s: %w", ref, err).
			WithHint("It must be a file in %s. A link to it must be relative, and stay in that folder.", dir)
	}
	return "", failure
}

// readWithin follows only the links that stay in dir, as those of Kubernetes do.
func readWithin(dir, name string) (string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	if info, err := root.Stat(name); err != nil {
		return "", err
	} else if !info.Mode().IsRegular() { // opening a pipe would wait for ever
		return "", errors.New("not a regular file")
	}
	file, err := root.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	value, err := io.ReadAll(io.LimitReader(file, MaxBytes+1))
	if len(value) > MaxBytes {
		return "", errors.New("larger than the limit of 1 MiB")
	}
	return string(value), err
}
