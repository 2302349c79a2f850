# The packages, and the trials of each way to install. scripts/build.mk includes this.

.PHONY: dist-deps tree dist wheel deb gpu-check rehearse-gpu-check try-installs check-wheel
tree dist wheel deb gpu-check try-installs check-wheel: export VERSION := $(VERSION)

dist-deps:
	@scripts/install-deps dist

tree: all dist-deps plugins
	NVJPEG='$(NVJPEG)' scripts/package tree

dist wheel: tree
	scripts/package $@

check-wheel: wheel
	scripts/try-installs venv

NFPM_VERSION := 2.45.2
NFPM := $(CACHE)/nfpm-$(NFPM_VERSION)/nfpm
$(NFPM):
	CGO_ENABLED=0 GOFLAGS= GOBIN=$(@D) go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v$(NFPM_VERSION)

deb: all $(NFPM)
	NVJPEG='$(NVJPEG)' NFPM='$(NFPM)' scripts/package deb

WAYS ?= tarball deb wheel pip go readme readme-gpu
try-installs: all dist-deps $(if $(filter tarball,$(WAYS)),dist) $(filter deb wheel,$(WAYS))
	@scripts/install-deps bare
	scripts/try-installs $(WAYS)

# Short clips of more sizes than a card keeps decoders for show what reconfiguring one gains.
build/sizes/done: scripts/packages.mk
	rm -rf $(@D) && mkdir -p $(@D) && for width in $$(seq 320 16 560); do \
		ffmpeg -v error -f lavfi -i smptebars=r=30:d=1 $$(for height in $$(seq 176 16 416); do echo "-s $${width}x$$height -preset ultrafast $(@D)/$${width}x$$height.mp4"; done) || exit 1; done
	@touch $@

gpu-check: dist plugins build/fixtures/done build/sizes/done $(CLIP)
	@$(if $(CUDA_SHIM),,$(error gpu-check needs the GPU back end))
	go test -c -o build/conformance.test ./tests/conformance
	go test -c -o build/convert.test ./internal/convert
	go build -o build/gpucheck ./tests/gpucheck
	CLIP=$(CLIP) scripts/package gpu-check

rehearse-gpu-check: gpu-check doubles $(TEST_PYTHON)
	PATH=$(dir $(TEST_PYTHON)):$$PATH scripts/rehearse-gpu-check dist/gpu-check-$(VERSION).tar.xz
