// Package version holds framepipe's version.
package version

// Number is the release. The Makefile reads it from this line.
const Number = "0.1.0"
