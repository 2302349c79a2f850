//go:build !cuda

package doctor

import "github.com/framepipe/framepipe/internal/backend"

func examineGPUs() []finding {
	return []finding{{
		subject: "build", problem: backend.ErrNotBuilt,
		remedy: "Build with make on x86-64, with the CUDA 12 or 13 headers or with micromamba, which fetches them.",
	}}
}
