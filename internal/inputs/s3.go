package inputs

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"livecube/internal/fault"
)

const (
	s3Scheme = "s3://"
	// s3Tries keeps a wrong endpoint from taking long to show.
	s3Tries = 4
)

// s3Client takes its keys from the AWS_* variables or the shared credentials
// file. With neither, it reads as the public does.
func (f Finder) s3Client() (*minio.Client, error) {
	endpoint := cmp.Or(f.S3Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "s3.amazonaws.com")
	if !strings.Contains(endpoint, "://") {
		endpoint = "https://" + endpoint
	}
	address, err := url.Parse(endpoint)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || strings.Trim(address.Path, "/") != "" {
		return nil, fault.New(fault.InvalidParameter, "the S3 endpoint must be a URL with no path, such as http://localhost:9000")
	}
	return minio.New(address.Host, &minio.Options{
		Creds:      credentials.NewChainCredentials([]credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}),
		Secure:     address.Scheme == "https",
		Region:     cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
		MaxRetries: s3Tries,
	})
}

// findInS3 takes a key as it is if there is such an object, and else as a glob or
// as a folder, which has everything below it.
func (f Finder) findInS3(ctx context.Context, address string) ([]Input, error) {
	name, key, _ := strings.Cut(strings.TrimPrefix(address, s3Scheme), "/")
	client, err := f.s3Client()
	if err != nil {
		return nil, err
	}
	b := bucket{client, name}
	if key != "" && !strings.HasSuffix(key, "/") {
		object, err := client.StatObject(ctx, name, key, minio.StatObjectOptions{})
		status := minio.ToErrorResponse(err).StatusCode
		switch {
		case err == nil:
			return []Input{b.input(object)}, nil
		case strings.ContainsAny(key, wildcards) && status != 0: // the right to list may cover no such key
		case status != http.StatusNotFound:
			return nil, s3Error(address, err)
		default:
			key += "/"
		}
	}
	found, err := b.list(ctx, key)
	if err != nil {
		return nil, s3Error(address, err)
	}
	if len(found) == 0 {
		return nil, fault.New(fault.InvalidParameter, "no object matches %s", address)
	}
	return found, nil
}

type bucket struct {
	client *minio.Client
	name   string
}

// list returns the objects that match a glob, or are below a folder that does.
func (b bucket) list(ctx context.Context, pattern string) (found []Input, err error) {
	if err := checkGlob(pattern); err != nil {
		return nil, err
	}
	prefix := pattern
	if i := strings.IndexAny(pattern, wildcards+`\`); i >= 0 {
		prefix = pattern[:i]
	}
	levels := strings.Split(pattern, "/")
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		if object.Err != nil {
			return nil, object.Err
		}
		if matches(levels, strings.Split(object.Key, "/")) {
			found = append(found, b.input(object))
		}
	}
	return found, ctx.Err()
}

// matches compares a key with a pattern, level by level. An empty last level of
// the pattern stands for any number.
func matches(pattern, key []string) bool {
	last := len(pattern) - 1
	if len(key) <= last || key[len(key)-1] == "" || pattern[last] != "" && len(key) != len(pattern) {
		return false
	}
	for i, name := range key {
		level := cmp.Or(pattern[min(i, last)], "*")
		if ok, _ := path.Match(level, name); !ok || isHidden(name, level) {
			return false
		}
	}
	return true
}

// input reads an object in one request, and only if it is still the one that was found.
func (b bucket) input(object minio.ObjectInfo) Input {
	name := s3Scheme + b.name + "/" + object.Key
	return Input{Name: name, Size: object.Size, Open: func(ctx context.Context) (io.ReadCloser, error) {
		var options minio.GetObjectOptions
		_ = options.SetMatchETag(object.ETag) // it fails if the store gave no tag, and then there is none to match
		body, _, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, object.Key, options)
		if err != nil {
			return nil, s3Error(name, err)
		}
		return body, nil
	}}
}

func s3Error(address string, err error) error {
	if fault.Is(err, fault.InvalidParameter) || fault.Is(err, fault.NotSupported) {
		return err
	}
	failure := fault.New(fault.IO, "%s: %w", address, err)
	switch minio.ToErrorResponse(err).StatusCode {
	case http.StatusForbidden:
		return failure.WithHint("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE")
	case http.StatusPreconditionFailed:
		return failure.WithHint("the object changed after it was listed")
	}
	return failure
}
