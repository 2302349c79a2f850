// Package schema forwards to describe.
package schema

import "github.com/framepipe/framepipe/internal/describe"

// The functions.
var (
	For = describe.Schema
)
