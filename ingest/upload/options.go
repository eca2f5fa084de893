// Package upload loads a file or a request body into a table, all or nothing.
package upload

// Options describes one upload.
type Options struct {
	// ContentType is the body's media type; empty means JSON.
	ContentType string
	// SkipBad turns bad records into rejects. Without it the first one fails
	// the upload.
	SkipBad bool
	// IdempotencyKey, if not empty, makes a repeat of this upload return the
	// first one's counts and load nothing.
	IdempotencyKey string
}
