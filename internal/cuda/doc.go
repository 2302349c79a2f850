// Package cuda is the CUDA driver as the engines use it: devices, streams,
// pooled memory and kernels, on top of gorgonia.org/cu.
//
// A picture in GPU memory may be handed on, or freed, while work on it is still queued.
// All work names the buffers that it touches, and the GPU runs it after the earlier
// work on those. The host therefore waits only where it needs bytes itself.
//
// The package is empty without the build tag cuda.
package cuda
