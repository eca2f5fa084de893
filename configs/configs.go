// Package configs embeds the example cube files.
package configs

import "embed"

// FS holds the examples under their file names, such as "clicks.yaml".
//
//go:embed *.yaml
var FS embed.FS
