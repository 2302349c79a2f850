# The rules that need the system packages to be in place. See the Makefile.

ifneq ($(shell pkg-config --exists gstreamer-video-1.0 libavformat libswscale libjpeg libpng libwebp && echo yes),yes)
$(error the GStreamer, FFmpeg, libjpeg-turbo, libpng or libwebp headers are missing; 'make deps' installs them)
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
# The race detector takes no position-independent code.
OUR_GOFLAGS := $(if $(filter -race,$(GOFLAGS)),,-buildmode=pie) $(if $(CUDA_SHIM),-tags=cuda)
export GOFLAGS := $(filter-out $(OUR_GOFLAGS),$(shell go env GOFLAGS)) $(OUR_GOFLAGS)
ifdef CUDA_SHIM
OUR_CPPFLAGS := -I$(CUDA_SHIM) -I$(CUDA_INCLUDE)
export CGO_CPPFLAGS := $(OUR_CPPFLAGS) $(filter-out $(OUR_CPPFLAGS),$(CGO_CPPFLAGS))
export CGO_LDFLAGS := -L$(CUDA_SHIM) $(filter-out -L$(CUDA_SHIM),$(CGO_LDFLAGS))
DOUBLES := $(addprefix build/doubles/,libcuda.so.1 libnvcuvid.so.1 libnvjpeg.so.13 nvidia-parser.so misuse)
else ifeq ($(GPU),required)
$(error GPU=required, but the GPU back end cannot be built)
endif

# The binaries look for nvJPEG beside themselves, where a link leads to the toolkit's, and in the
# lib/framepipe of an installation.
LINK_PROGRAM := -ldflags='-r $$ORIGIN:$$ORIGIN/../lib/framepipe'
LINK_PLUGIN := -ldflags='-r $$ORIGIN:$$ORIGIN/../framepipe:$$ORIGIN/../../framepipe'

.PHONY: all env
all:
	go build $(LINK_PROGRAM) -o bin/pipeline ./cmd/pipeline
	go build $(LINK_PLUGIN) -buildmode=c-shared -o bin/libgstframepipe.so ./cmd/gstplugin
	@rm -f bin/libnvjpeg.so.*
	@$(if $(NVJPEG),ln -s $(NVJPEG) bin/)

# eval "$(make -s env)" lets go and an editor build as make does.
env:
	@echo "export GOFLAGS='$$GOFLAGS' CGO_CPPFLAGS='$$CGO_CPPFLAGS' CGO_LDFLAGS='$$CGO_LDFLAGS'"

include scripts/tests.mk
include scripts/sanitizers.mk
include scripts/endurance.mk
include scripts/lint.mk
include scripts/bench.mk
include scripts/packages.mk
