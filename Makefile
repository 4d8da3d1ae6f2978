# Each target first installs whatever it needs and this machine lacks.
#
#   make demo     run the examples on every device present
#   make test     run all the tests
#   make bench    time Twinfold beside its peers
#   make sanitize run the C++ tests under AddressSanitizer and UBSan, or with SANITIZERS=thread under ThreadSanitizer
#   make lint     check format, static analysis, types and layering
#   make format   reformat the code
#   make bundle   make dist/twinfold, which runs on a GPU machine with Python 3.12, no network and no LLVM

PYTHON ?= python3
BUILD ?= build
BUNDLE ?= dist/twinfold
BUNDLE_PYTHON ?= python3.12
CMAKE_FLAGS ?=
# Another version would format and warn differently.
CLANG_VERSION := 22

# One environment for each version of Python.
venv = $(CURDIR)/.venv/$(shell $(PYTHON) -c 'import sys; print(sys.implementation.cache_tag)')
in_venv = PATH="$(venv)/bin:$$PATH"
files = $(wildcard $(shell git ls-files --cached --others --exclude-standard $(1)))

.PHONY: build demo test bench sanitize lint format bundle clean system-packages linters
.NOTPARALLEL:

build: tools-build
	cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING -DPython_EXECUTABLE=$(venv)/bin/python $(CMAKE_FLAGS)
	cmake --build $(BUILD) --target $(or $(targets),all)

demo: targets = examples twinfold_python
demo: tools-demo build
	$(in_venv) scripts/run-programs $(BUILD) examples
	$(in_venv) PYTHONPATH=$(BUILD)/python python -m twinfold compare 'x**2 * 123.4 / 44.3'

test: tools-test build
	$(in_venv) scripts/run-tests $(BUILD)

bench: targets = bench twinfold_python
bench: tools-bench build
	$(in_venv) scripts/run-programs $(BUILD) bench

# Generated code is out of their sight; the Python tests put guard pages around its arrays.
# ThreadSanitizer lets no forked child of several threads start one, so it leaves out the tests that fork.
SANITIZERS ?= address,undefined
comma := ,
sanitized = $(BUILD)-sanitize/$(subst $(comma),-,$(SANITIZERS))
sanitize: system-packages
	cmake -S . -B $(sanitized) -G Ninja --log-level=WARNING -DTWINFOLD_PYTHON=OFF -DCMAKE_BUILD_TYPE=None \
	  -DCMAKE_CXX_FLAGS='-O1 -g1 -fsanitize=$(SANITIZERS) -fno-sanitize=vptr -fno-sanitize-recover=all'
	cmake --build $(sanitized) --target twinfold_tests
	$(sanitized)/tests/twinfold_tests --gtest_brief=1 $(if $(findstring thread,$(SANITIZERS)),--gtest_filter='-*Fork*')

# The build supplies clang-tidy's compile commands, and the stubs that are generated for mypy. Left to
# itself, clang-tidy would read the standard library of the system's GCC, which may be older than the build's.
lint: linters build
	clang-format-$(CLANG_VERSION) --dry-run --Werror $(call files,'*.cpp' '*.hpp')
	$(in_venv) ruff format --check .
	$(in_venv) ruff check .
	$(in_venv) mypy $(BUILD)/python/twinfold $(call files,'*.py' ':!python/twinfold' ':!tests')
	$(in_venv) python scripts/check_layers.py
	printf '%s\n' $(call files,'*.cpp') | xargs -P $$(nproc) -n 1 clang-tidy-$(CLANG_VERSION) --quiet -p $(BUILD) \
	  --extra-arg=--gcc-install-dir=$(dir $(shell $(CXX) -print-libgcc-file-name))

format: linters
	clang-format-$(CLANG_VERSION) -i $(call files,'*.cpp' '*.hpp')
	$(in_venv) ruff format .

# The C++ peers in the benchmarks are built for AVX-512, since the bundle runs on another machine than this.
bundle:
	$(MAKE) build PYTHON=$(BUNDLE_PYTHON) BUILD=$(BUILD)-bundle CMAKE_FLAGS='-DTWINFOLD_BENCH_ARCH=x86-64-v4 $(CMAKE_FLAGS)'
	scripts/bundle $(BUILD)-bundle $(BUNDLE)

clean:
	rm -rf $(BUILD) $(BUILD)-bundle $(BUILD)-sanitize $(BUNDLE)

# The stem is a dependency group of pyproject.toml. The system comes first, since it may lack even Python.
tools-%: system-packages
	@scripts/install-python-packages $(PYTHON) $(venv) $*

system-packages:
	@scripts/install-system-packages

linters: tools-lint
	@scripts/install-system-packages clang-format-$(CLANG_VERSION) clang-tidy-$(CLANG_VERSION) git
