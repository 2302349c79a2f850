// Package cuvid binds NVDEC's parser and decoder. Every call needs the device
// current. The package is empty without the build tag cuda.
package cuvid
