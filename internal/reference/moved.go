// Package reference forwards to describe.
package reference

import "github.com/framepipe/framepipe/internal/describe"

// The functions.
var (
	Help = describe.Help
)
