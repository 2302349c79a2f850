package config

import "github.com/framepipe/framepipe/internal/config/document"

// MaxFileSize forwards to document.
const MaxFileSize = document.MaxFileSize

// Read forwards to document.
var Read = document.Read
