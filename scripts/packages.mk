# The packages, and the trials of each way to install. scripts/build.mk includes this.

.PHONY: dist deb gpu-check rehearse-gpu-check try-installs
dist deb gpu-check try-installs: export VERSION := $(VERSION)

dist: all
	@scripts/install-deps dist
	NVJPEG='$(NVJPEG)' scripts/package dist

NFPM_VERSION := 2.45.2
NFPM := $(CACHE)/nfpm-$(NFPM_VERSION)/nfpm
$(NFPM):
	CGO_ENABLED=0 GOFLAGS= GOBIN=$(@D) go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v$(NFPM_VERSION)

deb: all $(NFPM)
	NVJPEG='$(NVJPEG)' NFPM='$(NFPM)' scripts/package deb

WAYS ?= tarball deb go readme readme-gpu
try-installs: $(if $(filter tarball,$(WAYS)),dist) $(filter deb,$(WAYS))
	@scripts/install-deps bare
	scripts/try-installs $(WAYS)

gpu-check: dist build/fixtures/done $(CLIP)
	@$(if $(CUDA_SHIM),,$(error gpu-check needs the GPU back end))
	go test -c -o build/conformance.test ./tests/conformance
	go test -c -o build/convert.test ./internal/convert
	go build -o build/throughput ./bench/throughput
	CLIP=$(CLIP) scripts/package gpu-check

# Unpacks the bundle and runs it as a GPU host would, but on the doubles.
rehearse-gpu-check: gpu-check $(DOUBLES)
	rm -rf build/rehearsal && mkdir build/rehearsal
	tar -C build/rehearsal -xf dist/gpu-check-$(VERSION).tar.xz
	LD_LIBRARY_PATH=$(CURDIR)/build/doubles build/rehearsal/gpu-check/run --rehearse
