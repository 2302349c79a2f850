# The tests under the race detector and AddressSanitizer. scripts/build.mk includes this.

.PHONY: test-race test-asan sanitized-suite sanitize-engines
test-race test-asan: test-%: all $(TEST_INPUTS)
	scripts/sanitize $* $(MAKE) --no-print-directory sanitized-suite ROOT=$(CURDIR)/build/$*/root

# The tests find an instrumented runner in a tree of links. The plugin stays as it is, since
# gst-launch-1.0 has no sanitizer; tests/conformance has the same elements in its own process.
sanitized-suite: export FRAMEPIPE_ROOT = $(ROOT)
sanitized-suite: override TESTFLAGS += -skip=MemoryIsFlat
sanitized-suite:
	rm -rf $(ROOT) && mkdir -p $(ROOT)/bin
	ln -s $(addprefix $(CURDIR)/,$(filter-out bin,$(wildcard *))) $(ROOT)
	ln -s $(CURDIR)/bin/lib* $(ROOT)/bin
	go build $(LINK_PROGRAM) -o $(ROOT)/bin/pipeline ./cmd/pipeline
	$(SUITE)

# The quick form leaves out go-gst, which each sanitizer would compile again.
sanitize-engines: build/fixtures/done
	CUDA_VISIBLE_DEVICES= scripts/sanitize race $(GO_TEST) ./internal/frame ./internal/output/... ./internal/watch ./internal/records/...
	CUDA_VISIBLE_DEVICES= scripts/sanitize asan $(GO_TEST) ./internal/convert/... ./internal/jpeg/... ./internal/source/still/...
