// Package nvjpeg binds nvJPEG's encoder and decoder.
// The package is empty without the build tag cuda.
package nvjpeg
