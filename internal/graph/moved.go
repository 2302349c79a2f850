// Package graph forwards to describe.
package graph

import "github.com/framepipe/framepipe/internal/describe"

// The functions.
var (
	Mermaid = describe.Mermaid
	DOT     = describe.DOT
)
