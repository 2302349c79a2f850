// Package gstx forwards to the packages under internal/gst.
package gstx

import "github.com/framepipe/framepipe/internal/gst/registry"

// Version forwards to registry.
var Version = registry.Version
