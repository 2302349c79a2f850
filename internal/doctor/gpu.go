//go:build cuda

package doctor

import (
	"errors"
	"fmt"

	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/cuvid"
	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/cuda"
	"github.com/framepipe/framepipe/internal/jpeg"
	"github.com/framepipe/framepipe/internal/jpeg/nvjpeg"
)

const (
	driverRemedy = "Install the NVIDIA driver. In a container, pass the GPU in (docker run --gpus all). Check CUDA_VISIBLE_DEVICES."
	nvdecRemedy  = "Install the driver's libnvcuvid (Debian: libnvcuvid1; Ubuntu: libnvidia-decode-*). " +
		"In a container, set NVIDIA_DRIVER_CAPABILITIES=compute,video,utility."
	kernelRemedy = "Install the driver's libnvidia-ptxjitcompiler, which compiles the kernel."
	nvjpegRemedy = "Install libnvjpeg 12, or 13 with driver 580 or later (from the CUDA toolkit or conda-forge), " +
		"and put it on the library path or in " + nvjpeg.PathVariable + "."
)

func examineGPUs() []finding {
	driver, err := cuda.Load()
	if err == nil && driver.Devices == 0 {
		err = errors.New("the driver sees no GPU")
	}
	findings := []finding{{"driver", fmt.Sprintf("CUDA %s, %s", driver.Version, driver.Path), err, driverRemedy}}
	for ordinal := range driver.Devices {
		findings = append(findings, examineGPU(ordinal)...)
	}
	return findings
}

func examineGPU(ordinal int) []finding {
	subject := fmt.Sprintf("GPU %d", ordinal)
	device, err := cuda.Open(ordinal)
	if err != nil {
		return []finding{{subject: subject, problem: err, remedy: "Check with nvidia-smi that the GPU is healthy and has free memory."}}
	}
	videoLibrary, _ := cuvid.Load()
	jpegLibrary, jpegErr := jpeg.CheckGPU(ordinal)
	reconfigures := "decoders are not reconfigured"
	if codec.Reconfigures(ordinal) {
		reconfigures = "H.264 decoders are reconfigured"
	}
	return []finding{
		{subject: subject, detail: fmt.Sprintf("%s, %d MiB", device.Name, device.Memory>>20)},
		{"  NVDEC", "its frames equal libavcodec's; " + reconfigures + "; " + videoLibrary, codec.CheckGPU(ordinal), nvdecRemedy},
		{"  CUDA kernel", "its output equals the CPU's", convert.CheckGPU(ordinal), kernelRemedy},
		{"  nvJPEG", "its picture matches libjpeg-turbo's; " + jpegLibrary, jpegErr, nvjpegRemedy},
		{"  nvJPEG decoding", fmt.Sprintf("its samples are within %d levels of libavcodec's", codec.JPEGTolerance), codec.CheckJPEG(ordinal), nvjpegRemedy},
	}
}
