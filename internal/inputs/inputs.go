// Package inputs finds and opens the files that a command is given: paths, globs,
// standard input, and objects in S3.
package inputs

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"

	"livecube/internal/fault"
)

// Input is one file to be read.
type Input struct {
	// Name is how messages call it.
	Name string
	// Size is its length in bytes, or 0 if that is not known.
	Size int64
	// Open returns its bytes. They allow random access if they can be read twice.
	Open func(context.Context) (io.ReadCloser, error)
}

// Finder turns arguments into inputs.
type Finder struct {
	// S3Endpoint is the URL of a store other than Amazon's. It overrides the variables.
	S3Endpoint string
}

// Find returns the inputs in the order of the arguments, and those of one
// pattern in the order of their names. An argument that names nothing is an error.
func (f Finder) Find(ctx context.Context, arguments []string) ([]Input, error) {
	var all []Input
	for _, argument := range arguments {
		var found []Input
		var err error
		switch {
		case argument == "-":
			found = []Input{stdin()}
		case strings.HasPrefix(argument, s3Scheme):
			found, err = f.findInS3(ctx, argument)
		default:
			found, err = findFiles(argument)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// Stdin is the name of standard input.
const Stdin = "stdin"

func stdin() Input {
	in := Input{Name: Stdin, Open: func(context.Context) (io.ReadCloser, error) { return os.Stdin, nil }}
	if info, err := os.Stdin.Stat(); err == nil && info.Mode().IsRegular() {
		in.Size = info.Size()
	}
	return in
}

// wildcards start the parts of a glob that are not literal.
const wildcards = "*?["

// findFiles takes a name as it is if there is such a file, and else as a glob.
func findFiles(pattern string) (found []Input, err error) {
	info, err := os.Stat(pattern)
	switch {
	case err == nil && info.IsDir():
		return nil, fault.New(fault.InvalidParameter, "%s is a folder", pattern).
			WithHint("name the files in it: %s", filepath.Join(pattern, "*"))
	case err == nil:
		return []Input{file(pattern, info)}, nil
	case !strings.ContainsAny(pattern, wildcards):
		return nil, err
	}
	if err := checkGlob(pattern); err != nil {
		return nil, err
	}
	paths, _ := filepath.Glob(pattern) // it fails only on a bad pattern
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() && !isHidden(filepath.Base(path), filepath.Base(pattern)) {
			found = append(found, file(path, info))
		}
	}
	if len(found) == 0 {
		return nil, fault.New(fault.InvalidParameter, "no file matches %s", pattern)
	}
	return found, nil
}

func checkGlob(pattern string) error {
	if strings.Contains(pattern, "**") { // read as *, it would leave files out in silence
		return fault.New(fault.NotSupported, "%s: ** is not supported", pattern).WithHint("write one */ for each level of folders")
	}
	if _, err := filepath.Match(pattern, ""); err != nil {
		return fault.New(fault.InvalidParameter, "%s: %w", pattern, err)
	}
	return nil
}

// isHidden reports whether a wildcard passes over a file: one such as .DS_Store,
// as in a shell, or the marker that Hadoop and Spark write beside their output.
func isHidden(name, pattern string) bool {
	return (strings.HasPrefix(name, ".") || name == "_SUCCESS") && !strings.HasPrefix(pattern, name[:1])
}

func file(path string, info os.FileInfo) Input {
	return Input{Name: path, Size: info.Size(), Open: func(context.Context) (io.ReadCloser, error) { return os.Open(path) }}
}
