# The short way in. Each target installs what it needs, on Debian; CMake does the building.
BUILD ?= build
VENV ?= .venv
SHARED ?= ../shared
CMAKE_FLAGS ?=
PYTHON = $(VENV)/bin/python
C_FILES = $(shell find bench examples gen include python src tests -name '*.[ch]' 2>/dev/null)

.PHONY: all demo reference wheel test test-sanitized test-threads lint conformance format clean

all:
	@tools/install-packages.sh build
	@[ -f $(BUILD)/build.ninja ] || cmake -S . -B $(BUILD) -G Ninja $(CMAKE_FLAGS)
	@cmake --build $(BUILD) -j $(shell nproc)

demo: all
	$(BUILD)/trestle run examples/digits/model -i image=examples/digits/seven.npy

reference: all
	$(BUILD)/trestle opt -print-reference > $(BUILD)/reference.md

# auditwheel puts the libraries that it needs into it, and gives it a manylinux tag.
wheel:
	@tools/install-packages.sh build && tools/install-packages.sh wheel
	python3 -m venv $(BUILD)/wheel
	$(BUILD)/wheel/bin/pip install --quiet auditwheel patchelf
	$(BUILD)/wheel/bin/pip wheel --no-deps --config-settings cmake.define.TRESTLE_BUNDLE=OFF \
	  --wheel-dir $(BUILD)/wheel/plain .
	PATH=$(abspath $(BUILD))/wheel/bin:$$PATH auditwheel repair -w $(BUILD)/dist $(BUILD)/wheel/plain/*.whl

$(VENV)/installed: tests/requirements.txt
	@tools/install-packages.sh test
	[ -d $(VENV) ] || python3 -m venv $(VENV)
	$(PYTHON) -m pip install --quiet -r $<
	$(PYTHON) -m pip install --quiet --no-deps tensorflow-serving-api # It would add a second TensorFlow.
	@touch $@

test: all $(VENV)/installed
	@tools/install-packages.sh test
	cmake $(BUILD) > /dev/null && cmake --build $(BUILD) -j $(shell nproc) --target unit_tests
	ctest --test-dir $(BUILD) -j $(shell nproc) --output-on-failure
	$(VENV)/bin/lit --succinct --verbose --param build=$(abspath $(BUILD)) tests/lit
	TRESTLE_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest --quiet -n auto $(PYTEST_FLAGS)

test-sanitized:
	$(MAKE) test BUILD=$(BUILD)/sanitized CMAKE_FLAGS="$(CMAKE_FLAGS) -DTRESTLE_SANITIZE=ON" \
	  PYTEST_FLAGS="-m 'not release_only'"

# Only the tests of concurrency.
THREADS = $(abspath $(BUILD))/threads
test-threads: $(VENV)/installed
	$(MAKE) all BUILD=$(THREADS) CMAKE_FLAGS="$(CMAKE_FLAGS) -DTRESTLE_SANITIZE_THREADS=ON"
	cmake --build $(THREADS) --target api_test process_test state_test
	$(THREADS)/unit/api_test
	$(THREADS)/unit/process_test
	$(THREADS)/unit/state_test
	$(VENV)/bin/lit --succinct --verbose --param build=$(THREADS) tests/lit/concurrency
	TRESTLE_BUILD=$(THREADS) $(PYTHON) -m pytest --quiet -m concurrent

lint: all $(VENV)/installed
	@tools/install-packages.sh lint
	clang-format --dry-run --Werror $(C_FILES)
	$(VENV)/bin/ruff check . && $(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy $(shell find bench examples gen python tools -name '*.py' 2>/dev/null)
	$(PYTHON) tools/check_layers.py
	$(PYTHON) tools/run_clang_tidy.py $(BUILD)

# TensorFlow's own test cases are not part of the project. This scores them where they are at hand.
conformance: all $(VENV)/installed
	$(PYTHON) $(SHARED)/conformance/run --trestle $(BUILD)/trestle \
	  --known-failures tests/conformance-known-failures.txt
	$(PYTHON) $(SHARED)/conformance/run --trestle $(BUILD)/trestle --root $(SHARED)/further \
	  --min 92 bridge lite missed tfrt
	@# Two of these 13 expect the names that functions get beside those of other cases.
	$(PYTHON) $(SHARED)/conformance/run --trestle $(BUILD)/trestle --root $(SHARED)/further --min 84 graph

format: $(VENV)/installed
	clang-format -i $(C_FILES)
	$(VENV)/bin/ruff format .

clean:
	rm -rf $(BUILD)
