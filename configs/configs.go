// Package configs holds the shipped configs, for a program that was installed without them.
package configs

import "embed"

// Files are the configs, as NAME.yaml.
//
//go:embed *.yaml
var Files embed.FS
