// Package cuda is the CUDA driver as the engines use it: devices, streams,
// pooled memory and kernels, on top of gorgonia.org/cu.
//
// A picture in GPU memory is complete when it is handed on: whoever fills it
// waits for its stream first. Stages therefore never order work across streams.
//
// The package is empty without the build tag cuda.
package cuda
