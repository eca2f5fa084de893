// Package configs embeds the example cube files.
package configs

import "embed"

// FS holds the examples under their file names, such as "clicks.yaml".
//
//go:embed clicks.yaml orders.yaml wikiticker.yaml
var FS embed.FS
