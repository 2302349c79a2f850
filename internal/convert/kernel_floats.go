//go:build cuda

package convert

// #include "kernel.h"
import "C"

import "github.com/framepipe/framepipe/internal/cuda"

func floatLaunch(t *floatTable) launch {
	in, out := cuda.Layout(t.Shape), cuda.Layout(t.Stored())
	samples, _ := t.PlaneSize(0)
	groups, rows := blocks(samples, C.FLOAT_GROUP), in.Size/in.Stride[0]
	plan := C.FloatPlan{
		groups: C.int(groups), rows: C.int(rows), plane_rows: C.int(rows / t.Format.Planes()),
		step: C.int(t.Format.Components[0].Step), size: C.int(t.DType.Size()),
		in_pitch: C.int(in.Stride[0]), out_pitch: C.int(out.Stride[0]),
	}
	for channel := range t.bits {
		for sample, bits := range t.bits[channel] {
			plan.bits[channel][sample] = C.uint(bits)
		}
	}
	grid := cuda.Size{X: blocks(groups, kernelBlock.X), Y: blocks(rows, kernelBlock.Y)}
	return launch{kernel: floatKernel, grid: grid, plan: bytesOf([]C.FloatPlan{plan})}
}
