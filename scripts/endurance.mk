# The long forms of the endurance tests; 'make test' has the quick ones. See docs/dev/endurance.md.

FUZZTIME ?= 30s
CORRUPTIONS ?= 2000
DURATION ?= 20m

LONG_TEST := FRAMEPIPE_TEST_ALL=1 REPORTS=$(CURDIR)/build/endurance go test -count=1 -v -timeout 0
ON_CPU := CUDA_VISIBLE_DEVICES=

.PHONY: fuzz corruptions endure gpu-failures
fuzz: build/fixtures/done
	scripts/fuzz '$(FUZZTIME)' '$(FUZZ)'

corruptions: all build/fixtures/done $(DOUBLES)
	$(ON_CPU) CORRUPTIONS=$(CORRUPTIONS) $(LONG_TEST) -run CorruptedVideos ./tests/endurance
	$(if $(CUDA_SHIM),$(ON_DOUBLES) CORRUPTIONS=$(CORRUPTIONS) $(LONG_TEST) -run CorruptedVideos ./tests/endurance)

endure: all build/fixtures/done test-tools
	$(ON_CPU) DURATION=$(DURATION) $(LONG_TEST) -run ASoak ./tests/endurance

gpu-failures: all build/fixtures/done $(DOUBLES)
	@$(if $(CUDA_SHIM),,$(error gpu-failures needs the GPU back end))
	$(ON_DOUBLES) GPU_FAILURES=all $(LONG_TEST) -run EachGPUCall ./tests/doubles
