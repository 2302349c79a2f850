# The rules that need the system packages to be in place. See the Makefile.

ifneq ($(shell pkg-config --exists gstreamer-video-1.0 libavformat libswscale libjpeg libpng && echo yes),yes)
$(error the GStreamer, FFmpeg, libjpeg-turbo or libpng headers are missing; 'make deps' installs them)
endif

ifneq ($(GPU),off)
$(shell mkdir -p build $(CACHE) && CACHE='$(CACHE)' CUDA_HOME='$(CUDA_HOME)' CUDA_VERSION='$(CUDA_VERSION)' scripts/cuda-env >build/cuda.mk)
ifneq ($(.SHELLSTATUS),0)
$(error scripts/cuda-env failed; GPU=off builds without the GPU back end)
endif
include build/cuda.mk
endif

# Position-independent code lets the program, the plugin and the tests share one
# build of go-gst, which takes minutes. A repeated flag would build it again, so
# ours are first taken out of what a nested make, or a shell after 'make env', inherits.
# gocloud.dev imports gRPC, whose trace pages make the linker keep every method of the AWS SDK: 10 MB.
COMMA := ,
OUR_GOFLAGS := -buildmode=pie -tags=$(if $(CUDA_SHIM),cuda$(COMMA))grpcnotrace
export GOFLAGS := $(filter-out $(OUR_GOFLAGS),$(shell go env GOFLAGS)) $(OUR_GOFLAGS)
ifdef CUDA_SHIM
OUR_CPPFLAGS := -I$(CUDA_SHIM) -I$(CUDA_INCLUDE)
export CGO_CPPFLAGS := $(OUR_CPPFLAGS) $(filter-out $(OUR_CPPFLAGS),$(CGO_CPPFLAGS))
export CGO_LDFLAGS := -L$(CUDA_SHIM) $(filter-out -L$(CUDA_SHIM),$(CGO_LDFLAGS))
DOUBLES := $(addprefix build/doubles/,libcuda.so.1 libnvcuvid.so.1 libnvjpeg.so.13 misuse)
else ifeq ($(GPU),required)
$(error GPU=required, but the GPU back end cannot be built)
endif

# The binaries look for nvJPEG beside themselves, where a link leads to the toolkit's.
LINK := -ldflags='-r $$ORIGIN'

.PHONY: all test-tools run-tests soak lint ptx check-ptx bench bench-tools bench-page bench-reload bench-scale dist gpu-check rehearse-gpu-check env
all:
	go build $(LINK) -o bin/pipeline ./cmd/pipeline
	go build $(LINK) -buildmode=c-shared -o bin/libgstframepipe.so ./cmd/gstplugin
	@rm -f bin/libgstframepipe.h bin/libnvjpeg.so.*
	@$(if $(NVJPEG),ln -s $(NVJPEG) bin/)

# eval "$(make -s env)" lets go and an editor build as make does.
env:
	@echo "export GOFLAGS='$$GOFLAGS' CGO_CPPFLAGS='$$CGO_CPPFLAGS' CGO_LDFLAGS='$$CGO_LDFLAGS'"

## Tests

VIDEOS ?= $(wildcard ../shared/videos)
export G_DEBUG := fatal-warnings

build/fixtures/done: $(wildcard tests/fixtures/*.go tests/fixtures/generate/*.go) build/videos-used
	rm -rf $(@D)
	go run ./tests/fixtures/generate $(@D) $(VIDEOS)
	@touch $@

build/videos-used: FORCE
	@echo '$(VIDEOS)' | cmp -s - $@ || echo '$(VIDEOS)' >$@
FORCE:

DOUBLE_CC = $(CC) -O2 -g -Wall -Wextra -Werror -Wno-unused-parameter -Wno-unknown-pragmas -fPIC -pthread -isystem $(CUDA_INCLUDE)
DOUBLE_LIBRARY = mkdir -p $(@D) && $(DOUBLE_CC) -shared -Wl,-soname,$(@F),-rpath,'$$ORIGIN',-z,defs -o $@ $(filter %.c %.so.1,$^)
DOUBLE_HEADERS := $(wildcard tests/doubles/c/*.h)

build/doubles/libcuda.so.1: $(addprefix tests/doubles/c/,core.c cuda.c kernels.c) $(DOUBLE_HEADERS) $(wildcard internal/convert/*.cu internal/convert/*.h)
	$(DOUBLE_LIBRARY) -Iinternal/convert -O3 -Wno-psabi -fno-strict-aliasing -fsanitize=alignment -fsanitize-undefined-trap-on-error
build/doubles/libnvcuvid.so.1: $(wildcard tests/doubles/c/nvcuvid_*.c) build/doubles/libcuda.so.1 $(DOUBLE_HEADERS)
	$(DOUBLE_LIBRARY) $(shell pkg-config --cflags --libs libavcodec libavutil ffnvcodec)
build/doubles/libnvjpeg.so.13: tests/doubles/c/nvjpeg.c build/doubles/libcuda.so.1 $(DOUBLE_HEADERS)
	$(DOUBLE_LIBRARY) $(shell pkg-config --cflags --libs libjpeg)
build/doubles/misuse: tests/doubles/c/misuse.c build/doubles/libcuda.so.1 build/doubles/libnvjpeg.so.13
	$(DOUBLE_CC) -Wl,-rpath,'$$ORIGIN' -o $@ $^

# Preloaded, this makes libavcodec crash or hang on pictures of a chosen width.
FAULTY := build/faulty-decoder.so
$(FAULTY): tests/datasets/c/faulty_decoder.c
	mkdir -p $(@D) && $(CC) -O2 -Wall -Wextra -Werror -fPIC -shared -o $@ $< $(shell pkg-config --cflags libavcodec) -ldl

# Debian has no RTSP or S3 server and no webdataset, and Ubuntu no Chromium but a snap. The
# tests that need one skip without it, unless FRAMEPIPE_TEST_ALL is set.
MEDIAMTX_VERSION := 1.17.1
MEDIAMTX := $(CACHE)/mediamtx-$(MEDIAMTX_VERSION)
SEAWEEDFS_VERSION := 4.18
SEAWEEDFS := $(CACHE)/seaweedfs-$(SEAWEEDFS_VERSION)
test-tools: webdataset slurm
	@command -v chromium >/dev/null || scripts/install-deps browser || echo "framepipe: without Chromium, the live view's page is not tested" >&2
	@[ -x $(MEDIAMTX)/bin/mediamtx ] || ! command -v micromamba >/dev/null || micromamba create -q -y -p $(MEDIAMTX) -c conda-forge mediamtx=$(MEDIAMTX_VERSION)
	@mkdir -p build && server=$$(PATH="$(MEDIAMTX)/bin:$$PATH" command -v mediamtx) && ln -sf "$$server" build/mediamtx || \
		echo "framepipe: without micromamba or mediamtx, RTSP is not tested" >&2
	@[ -x $(SEAWEEDFS)/bin/weed ] || ! command -v micromamba >/dev/null || micromamba create -q -y -p $(SEAWEEDFS) -c conda-forge seaweedfs=$(SEAWEEDFS_VERSION)
	@server=$$(PATH="$(SEAWEEDFS)/bin:$$PATH" command -v weed) && ln -sf "$$server" build/weed || \
		echo "framepipe: without micromamba or seaweedfs, S3 is not tested" >&2

# The package asks for PyTorch, but reads shards without it.
WEBDATASET_VERSION := 1.0.2
WEBDATASET := $(CACHE)/webdataset-$(WEBDATASET_VERSION)
HAS_WEBDATASET := ls $(WEBDATASET)/conda-meta/webdataset-*.json >/dev/null 2>&1
.PHONY: webdataset
webdataset:
	@$(HAS_WEBDATASET) || ! command -v micromamba >/dev/null || { \
		micromamba create -q -y -p $(WEBDATASET) -c conda-forge python=3.13 numpy pyyaml braceexpand && \
		micromamba install -q -y -p $(WEBDATASET) -c conda-forge --no-deps webdataset=$(WEBDATASET_VERSION); }
	@mkdir -p build && $(HAS_WEBDATASET) && ln -sf $(WEBDATASET)/bin/python build/webdataset-python || \
		echo "framepipe: without micromamba, shards are not read back with webdataset" >&2

# Only root can run the Slurm test.
CODENAME := $(shell . /etc/os-release 2>/dev/null && echo $$VERSION_CODENAME)
SLURM := $(CACHE)/slurm-$(CODENAME)
.PHONY: slurm
slurm:
	@[ -d $(SLURM) ] || [ "$$(id -u)" != 0 ] || { mkdir -p $(CACHE) && scripts/install-deps slurm $(SLURM); } || true
	@mkdir -p build && [ -d $(SLURM) ] && ln -sfn $(SLURM) build/slurm || \
		echo "framepipe: without root and apt, Slurm is not tested" >&2

# The conformance suite runs twice: on the CPU with any real GPU hidden, then on the doubles.
run-tests: all build/fixtures/done test-tools $(FAULTY) $(DOUBLES)
	CUDA_VISIBLE_DEVICES= go test -count=1 $$(go list ./... | grep -v /tests/doubles)
ifdef CUDA_SHIM
	LD_LIBRARY_PATH=$(CURDIR)/build/doubles FRAMEPIPE_TEST_BACKEND=gpu go test -count=1 ./tests/conformance ./tests/doubles ./tests/camera ./tests/live ./tests/stills
	LD_LIBRARY_PATH=$(CURDIR)/build/doubles FRAMEPIPE_TEST_BACKEND=gpu go test -count=1 -run 'GPU|KilledJob|RecordsDescribe|StandardOutputIs' ./tests/datasets
else
	@echo "framepipe: the GPU back end is not built in, so it was not tested" >&2
endif

soak: all build/fixtures/done test-tools $(DOUBLES)
	CUDA_VISIBLE_DEVICES= EDITS=500 FRAMEPIPE_TEST_ALL=1 go test -count=1 -v -run RandomEdits ./tests/live
	$(if $(CUDA_SHIM),LD_LIBRARY_PATH=$(CURDIR)/build/doubles FRAMEPIPE_TEST_BACKEND=gpu EDITS=500 go test -count=1 -v -run RandomEdits ./tests/live)

## Checks

PTX := internal/convert/kernel.ptx
COMPILE_PTX := cd internal/convert && clang-14 -x cuda --cuda-device-only -nocudainc -nocudalib --cuda-path=/nonexistent \
	--cuda-gpu-arch=sm_52 -Xclang -target-feature -Xclang +ptx63 -O3 -Wall -Werror -S kernel.cu -o

ptx:
	@scripts/install-deps ptx
	$(COMPILE_PTX) $(CURDIR)/$(PTX)

check-ptx:
	@scripts/install-deps ptx
	$(COMPILE_PTX) $(CURDIR)/build/kernel.ptx
	@cmp build/kernel.ptx $(PTX) || { echo "$(PTX) is out of date; run 'make ptx'" >&2; exit 1; }
	for arch in sm_75 sm_90; do $(PTXAS) -Werror -arch=$$arch -o /dev/null $(PTX) || exit 1; done

LINTER_VERSION := 2.12.2
LINTER := $(CACHE)/golangci-lint-$(LINTER_VERSION)/bin/golangci-lint
$(LINTER):
	if command -v micromamba >/dev/null; then micromamba create -q -y -p $(dir $(@D)) -c conda-forge golangci-lint=$(LINTER_VERSION); \
	else GOFLAGS= GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINTER_VERSION); fi

# The second go vet sees the files of the CPU-only build.
lint: $(LINTER) $(if $(CUDA_SHIM),check-ptx)
	@unformatted=$$(gofmt -l .); [ -z "$$unformatted" ] || { echo "not formatted: $$unformatted" >&2; exit 1; }
	go vet ./...
	go vet -tags= ./...
	$(LINTER) run ./...

## Benchmarks and packages

build/clip.mp4:
	@scripts/install-deps test
	ffmpeg -v error -y -f lavfi -i 'testsrc2=s=1920x1080:r=30,noise=alls=6:allf=t' -frames:v 300 -c:v libx264 -preset fast \
		-b:v 6M -pix_fmt yuv420p -colorspace bt709 -color_primaries bt709 -color_trc bt709 $@
CLIP ?= build/clip.mp4

build/bench-inputs/done: bench/make-inputs
	@scripts/install-deps test
	bench/make-inputs $(@D)
	@touch $@

build/floor: bench/floor/floor.c
	mkdir -p $(@D) && $(CC) -O2 -Wall -Wextra -Werror -fopenmp -o $@ $< $(shell pkg-config --cflags --libs libavformat libavcodec libavutil libjpeg)

# A peer that cannot be had is shown as not measured. Debian's OpenCV and PyAV are years older than these.
GST_LIBAV := $(CACHE)/gst-libav-$(CODENAME)
PEERS := $(CACHE)/peers-opencv-4.13-av-17-torchcodec-0.10
wants-tool = $(if $(TOOLS),$(filter $(1),$(subst $(COMMA), ,$(TOOLS))),all)
bench-tools:
	@scripts/install-deps bench
	@$(if $(call wants-tool,gstreamer%),[ -d $(GST_LIBAV) ] || { mkdir -p $(CACHE) && scripts/install-deps gst-libav $(GST_LIBAV); } || true)
	@$(if $(PEER_PYTHON),,$(if $(call wants-tool,opencv pyav torchcodec),ls $(PEERS)/conda-meta/torchcodec-*.json >/dev/null 2>&1 || \
		micromamba create -q -y -p $(PEERS) -c conda-forge 'py-opencv=4.13=headless*' av=17 pillow 'torchcodec=0.10=cpu*' 'torchvision=*=cpu*' || true))

# Only a whole run rewrites the docs, unless PAGE says otherwise. Paths go by the environment, where the shell leaves them whole.
OWN_CLIP := $(filter-out file,$(origin CLIP))
bench bench-page: export PAGE ?= $(if $(OWN_CLIP)$(JOBS)$(TOOLS)$(ROUNDS)$(PEER_ROUNDS),build/bench,docs)/performance.md
bench: all bench-tools build/floor $(if $(OWN_CLIP),$(filter build/clip.mp4,$(CLIP)),$(if $(INPUTS),,build/bench-inputs/done))
	G_DEBUG= go run ./bench/peers $(if $(OWN_CLIP),-clip "$$CLIP",-inputs "$${INPUTS:-build/bench-inputs}") -page "$$PAGE" \
		-jobs "$$JOBS" -tools "$$TOOLS" $(ROUNDS:%=-rounds %) $(PEER_ROUNDS:%=-peer-rounds %) \
		-python "$${PEER_PYTHON:-$(PEERS)/bin/python}" -gst-libav $(GST_LIBAV)/usr/lib

bench-page:
	go run ./bench/peers -render -page "$$PAGE"

bench-reload: all test-tools
	FRAMEPIPE_TEST_ALL=1 go test -run '^$$' -bench SaveToFirstFrame -benchtime 100x ./tests/live

bench-scale: all
	@scripts/install-deps test
	go run ./bench/scale

dist: export VERSION := $(VERSION)
dist: all
	@scripts/install-deps dist
	NVJPEG='$(NVJPEG)' scripts/package dist

gpu-check: export VERSION := $(VERSION)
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
include scripts/endurance.mk
