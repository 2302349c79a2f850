# make                bin/pipeline and the GStreamer plugin
# make demo           install what is missing, build, and run the sample
# make test           likewise, then the tests
# make test-quick     likewise, but two minutes of tests that need no server
# make install        under PREFIX, which is /usr/local unless given
# make deb, make dist a Debian package; a relocatable tarball
# make wheel          the Python package, with the program inside
#
# GPU=off builds CPU-only; GPU=required fails where the CUDA headers cannot be had.
# docs/dev/development.md lists the other targets.

GPU ?= auto
export CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/framepipe
VERSION := $(shell sed -n 's/^const Number = "\(.*\)"/\1/p' internal/version/version.go)

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.NOTPARALLEL:

# These run before anything is installed; scripts/build.mk has the rest.
BOOTSTRAP := demo test test-quick deps install uninstall clean

.PHONY: $(BOOTSTRAP)
deps:
	@scripts/install-deps build

demo: deps
	@$(MAKE) --no-print-directory all
	bin/pipeline run configs/decode.yaml

test:
	@scripts/install-deps test
	@$(MAKE) --no-print-directory run-tests

test-quick:
	@scripts/install-deps test
	@$(MAKE) --no-print-directory run-quick-tests

# Root may have no Go, so after 'make', 'sudo make install' builds nothing.
install:
	@[ -n "$$SUDO_USER" ] && [ -x bin/pipeline ] || { scripts/install-deps build && $(MAKE) --no-print-directory all; }
	@scripts/install

uninstall:
	@scripts/install --remove

clean:
	rm -rf bin build dist

ifneq ($(filter-out $(BOOTSTRAP),$(or $(MAKECMDGOALS),all)),)
include scripts/build.mk
endif
