# make            bin/pipeline and the GStreamer plugin
# make demo       install what is missing, build, and run the sample
# make test       likewise, then the tests
# make soak       500 random edits of a running camera pipeline
# make lint       gofmt, go vet, golangci-lint and the PTX check
# make bench      the CPU back end beside its peers, on INPUTS=folder, CLIP=file or generated inputs;
#                 bench/README.md has the other variables
# make bench-page    write the page again from the last results
# make bench-reload  the time from saving a config to its first frame
# make bench-scale   time and memory with up to a million inputs
# make dist       a relocatable tarball
# make gpu-check  that tarball with the conformance suite, for a GPU host
#
# GPU=off builds CPU-only; GPU=required fails where the CUDA headers cannot be had.

GPU ?= auto
export CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/framepipe
VERSION := $(shell sed -n 's/^const Number = "\(.*\)"/\1/p' internal/version/version.go)

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.NOTPARALLEL:

# These run before anything is installed; scripts/build.mk has the rest.
BOOTSTRAP := demo test deps clean

.PHONY: $(BOOTSTRAP)
deps:
	@scripts/install-deps build

demo: deps
	@$(MAKE) --no-print-directory all
	bin/pipeline run configs/decode.yaml

test:
	@scripts/install-deps test
	@$(MAKE) --no-print-directory run-tests

clean:
	rm -rf bin build dist

ifneq ($(filter-out $(BOOTSTRAP),$(or $(MAKECMDGOALS),all)),)
include scripts/build.mk
endif
