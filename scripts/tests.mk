# The tests, and what they need. scripts/build.mk includes this.

.PHONY: doubles test-tools run-tests run-quick-tests test-python soak
VIDEOS ?= $(wildcard ../shared/videos)
export G_DEBUG := fatal-warnings

build/fixtures/done: tests/fixtures/fixtures.go $(wildcard tests/fixtures/generate/*.go) build/videos-used
	rm -rf $(@D)
	go run ./tests/fixtures/generate $(@D) $(VIDEOS)
	@touch $@

build/videos-used: FORCE
	@mkdir -p $(@D) && echo '$(VIDEOS)' | cmp -s - $@ || echo '$(VIDEOS)' >$@
FORCE:

DOUBLE_CC = $(CC) $(LDFLAGS) -O2 -g -Wall -Wextra -Werror -Wno-unused-parameter -Wno-unknown-pragmas -fPIC -pthread -isystem $(CUDA_INCLUDE)
DOUBLE_LIBRARY = mkdir -p $(@D) && $(DOUBLE_CC) -shared -Wl,-soname,$(@F),-rpath,'$$ORIGIN',-z,defs -o $@ $(filter %.c %.so.1,$^)
DOUBLE_HEADERS := $(wildcard tests/doubles/c/*.h)

build/doubles/libcuda.so.1: $(addprefix tests/doubles/c/,core.c cuda.c sharing.c streams.c kernels.c) $(DOUBLE_HEADERS) $(wildcard internal/convert/*.cu internal/convert/*.h internal/convert/plan/*.h)
	$(DOUBLE_LIBRARY) -Iinternal/convert -O3 -Wno-psabi -fno-strict-aliasing -fsanitize=alignment -fsanitize-undefined-trap-on-error
build/doubles/libnvcuvid.so.1: $(wildcard tests/doubles/c/nvcuvid_*.c) build/doubles/libcuda.so.1 $(DOUBLE_HEADERS)
	$(DOUBLE_LIBRARY) $(shell pkg-config --cflags --libs libavcodec libavutil ffnvcodec)
build/doubles/libnvjpeg.so.13: $(wildcard tests/doubles/c/nvjpeg_*.c) build/doubles/libcuda.so.1 $(DOUBLE_HEADERS)
	$(DOUBLE_LIBRARY) $(shell pkg-config --cflags --libs libjpeg)
build/doubles/misuse: tests/doubles/c/misuse.c build/doubles/libcuda.so.1 build/doubles/libnvjpeg.so.13
	$(DOUBLE_CC) -Wl,-rpath,'$$ORIGIN' -o $@ $^

# NVCUVID names a libnvcuvid to take the parser from, in place of Debian's.
PARSER := build/doubles/nvidia-parser.so
NO_PARSER := framepipe: the doubles need the parser of libnvcuvid, which could not be fetched from Debian non-free; NVCUVID=FILE names a copy
$(PARSER): $(NVCUVID)
	@mkdir -p $(@D) && library=$(or $(NVCUVID),$$(scripts/fetch-parser)) && cp "$$library" $@ || \
		{ echo "$(NO_PARSER)" >&2; [ -z "$$FRAMEPIPE_TEST_ALL" ]; }

doubles: export FRAMEPIPE_TEST_ALL := 1
doubles: $(DOUBLES)
	@$(if $(CUDA_SHIM),,$(error the doubles need the GPU back end))

# Preloaded, this makes libavcodec crash or hang on pictures of a chosen width.
FAULTY := build/faulty-decoder.so
$(FAULTY): tests/datasets/c/faulty_decoder.c
	mkdir -p $(@D) && $(CC) -O2 -Wall -Wextra -Werror -fPIC -shared -o $@ $< -Wl,--no-as-needed $(shell pkg-config --cflags --libs libavformat libavcodec) -ldl

RIVAL := build/libgstrival.so
$(RIVAL): tests/install/c/rival.c
	mkdir -p $(@D) && $(CC) $(LDFLAGS) -O2 -Wall -Werror -fPIC -shared -o $@ $< $(shell pkg-config --cflags --libs gstreamer-1.0)

# Debian has no RTSP or S3 server and no webdataset, and Ubuntu no Chromium but a snap. The
# tests that need one skip without it, unless FRAMEPIPE_TEST_ALL is set.
MEDIAMTX_VERSION := 1.17.1
MEDIAMTX := $(CACHE)/mediamtx-$(MEDIAMTX_VERSION)
SEAWEEDFS_VERSION := 4.18
SEAWEEDFS := $(CACHE)/seaweedfs-$(SEAWEEDFS_VERSION)
test-tools: webdataset slurm plugins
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

# The parsers that stand before nvdec, and webpenc.
PLUGINS = $(CACHE)/plugins-$(CODENAME)-$(shell sha256sum scripts/fetch-plugins | cut -c1-8)
.PHONY: plugins
plugins:
	@[ -d $(PLUGINS) ] || { mkdir -p $(CACHE) && scripts/fetch-plugins $(PLUGINS); } || true
	@mkdir -p build && [ -d $(PLUGINS) ] && ln -sfn $(PLUGINS) build/plugins || \
		echo "framepipe: without apt and patchelf, nvdec is tested only if gst-plugins-bad is installed" >&2

# Only root can run the Slurm test.
CODENAME := $(shell . /etc/os-release 2>/dev/null && echo $$VERSION_CODENAME)
SLURM := $(CACHE)/slurm-$(CODENAME)
.PHONY: slurm
slurm:
	@[ -d $(SLURM) ] || [ "$$(id -u)" != 0 ] || { mkdir -p $(CACHE) && scripts/install-deps slurm $(SLURM); } || true
	@mkdir -p build && [ -d $(SLURM) ] && ln -sfn $(SLURM) build/slurm || \
		echo "framepipe: without root and apt, Slurm is not tested" >&2

# Many tests mostly wait, so more packages run at once than there are cores. 'make lint' runs go vet.
TESTFLAGS ?=
GO_TEST = go test -count=1 -vet=off -timeout=60m -p=$$((2 * $$(nproc))) $(TESTFLAGS)
ON_DOUBLES := LD_LIBRARY_PATH=$(CURDIR)/build/doubles FRAMEPIPE_TEST_BACKEND=gpu
TEST_INPUTS := build/fixtures/done test-tools $(FAULTY) $(RIVAL) $(DOUBLES)

# The conformance suite runs twice: on the CPU with any real GPU hidden, then on the doubles.
define SUITE
CUDA_VISIBLE_DEVICES= $(GO_TEST) $$(go list ./... | grep -v /tests/doubles)
if [ -z "$(CUDA_SHIM)" ]; then echo "framepipe: the GPU back end is not built in, so it was not tested" >&2; \
elif [ ! -f $(PARSER) ]; then echo "$(NO_PARSER). The GPU back end was not tested" >&2; \
else $(ON_DOUBLES) $(GO_TEST) ./tests/conformance ./tests/doubles ./tests/camera ./tests/live ./tests/stills ./tests/pictures . && \
	$(ON_DOUBLES) $(GO_TEST) -run 'GPU|KilledJob|RecordsDescribe|StandardOutputIs' ./tests/datasets; fi
endef

run-tests: all $(TEST_INPUTS) test-python
	$(SUITE)

# The oldest Python that the package supports, with PyTorch. Without micromamba, the tests that need PyTorch skip.
TORCH_PYTHON := $(CACHE)/python-3.10-torch-2.10/bin/python
$(TORCH_PYTHON):
	micromamba create -q -y -p $(dir $(@D)) -c conda-forge python=3.10 pytest pip 'pytorch=2.10=cpu_generic*'

TEST_PYTHON := $(if $(FRAMEPIPE_TEST_ALL)$(wildcard $(TORCH_PYTHON))$(shell command -v micromamba),$(TORCH_PYTHON),/usr/bin/python3)
PYTESTFLAGS ?= -q
test-python: all build/fixtures/done test-tools $(FAULTY) $(DOUBLES) $(TEST_PYTHON)
	$(TEST_PYTHON) -m pytest $(PYTESTFLAGS) python/tests

# Under -short, a test that needs a server or a browser skips. The conformance suite takes longest, so it goes first.
SLOW_TESTS := MemoryIsFlat|EverySamplerGives|UnderConstantCollection|ItsOwnSizeAndPixelAspect|ConcealedFrames|DamageIsFoundEveryTime
SLOW_TESTS := $(SLOW_TESTS)|MovesToAnotherPID|OrientationMessagesLast|FirstFramesLook|SampleTableGives|DependOnThe(Budgets|Cache)|OneSamplerAfterAnother
run-quick-tests: all build/fixtures/done plugins
	CUDA_VISIBLE_DEVICES= $(GO_TEST) -short -skip='$(SLOW_TESTS)' ./tests/conformance ./tests/golden ./tests/layers ./internal/... ./elements/... .

# Each pair is a source of GStreamer and FFmpeg, and a version of the CUDA headers.
SYSTEMS ?= debian:13.0 conda-forge:12
.PHONY: test-systems check-arm64
test-systems: check-arm64
	@scripts/install-deps test
	for pair in $(SYSTEMS); do scripts/on-system $${pair%:*} $${pair#*:} make run-tests VIDEOS='$(abspath $(VIDEOS))' || exit 1; done

check-arm64: all
	@scripts/install-deps arm64
	scripts/check-arm64

soak: all build/fixtures/done test-tools $(DOUBLES)
	CUDA_VISIBLE_DEVICES= EDITS=500 FRAMEPIPE_TEST_ALL=1 go test -count=1 -v -run RandomEdits ./tests/live
	$(if $(CUDA_SHIM),LD_LIBRARY_PATH=$(CURDIR)/build/doubles FRAMEPIPE_TEST_BACKEND=gpu EDITS=500 go test -count=1 -v -run RandomEdits ./tests/live)
