# The checks of the source. scripts/build.mk includes this.

.PHONY: lint lint-python ptx check-ptx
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

PYTHON_LINTERS := $(CACHE)/ruff-0.16.9-mypy-2.3.0/bin
$(PYTHON_LINTERS)/mypy:
	micromamba create -q -y -p $(dir $(@D)) -c conda-forge ruff=0.16.9 mypy=2.3.0

# mypy reads the types of NumPy and PyTorch from the tests' environment. It checks no tests.
lint-python: $(PYTHON_LINTERS)/mypy $(TORCH_PYTHON)
	$(PYTHON_LINTERS)/ruff check --no-cache .
	$(PYTHON_LINTERS)/mypy --python-version=3.10 --python-executable=$(TORCH_PYTHON) --cache-dir='$(CACHE)/mypy$(CURDIR)' --strict python/framepipe python/examples python/*.py
	$(PYTHON_LINTERS)/mypy --cache-dir=build/mypy --ignore-missing-imports $$(git ls-files '*.py' ':!python' ':!tests')

# The second go vet sees the files of the CPU-only build. The linter's cache holds paths, so checkouts cannot share one.
lint: $(LINTER) lint-python $(if $(CUDA_SHIM),check-ptx)
	@unformatted=$$(gofmt -l .); [ -z "$$unformatted" ] || { echo "not formatted: $$unformatted" >&2; exit 1; }
	go vet ./...
	go vet -tags= ./...
	GOLANGCI_LINT_CACHE='$(CACHE)/lint$(CURDIR)' $(LINTER) run ./...
