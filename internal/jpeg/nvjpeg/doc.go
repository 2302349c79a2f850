// Package nvjpeg binds nvJPEG's encoder. Every call needs the device current.
// The package is empty without the build tag cuda.
package nvjpeg
