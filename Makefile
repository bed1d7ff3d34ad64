PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
PYTEST := $(BIN)/python -m pytest -q
IN_PARALLEL := --numprocesses auto --maxprocesses 4
CORE := $(shell find pipeline/native -name '*.h' -o -name '*.cpp')
BUILT_FROM := pyproject.toml $(CORE) $(wildcard pipeline/native/unicode/*.inc) pipeline/native/CMakeLists.txt

# The tests start tok hundreds of times, and without its bytecode each start takes twice as long.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint format test-slow test-scale test-gpu test-core test-floor test-wheel test-arm fuzz benchmark clean

demo: $(VENV)/.tok
	@rm -rf demo && mkdir demo
	@echo 'input = "../sample_data/stories"' > demo/tok.toml
	@cd demo && for command in "vocab --size 800 --fraction 0.05" shard pack "bench --seconds 8" \
	  "build -o built" "report built -o card.html"; do \
	  printf '\n$$ tok %s\n' "$$command" && $(BIN)/tok $$command < /dev/null || exit; done
	@printf '\nThe outputs are in demo/, with a data card in demo/card.html. To use tok yourself:\n  source %s/bin/activate\n' "$(VENV)"

test: $(VENV)/.test
	$(PYTEST) $(IN_PARALLEL)

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(CORE)

format: $(VENV)/.lint
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	$(BIN)/clang-format -i $(CORE)

# transformers, Lightning, Accelerate, JAX, torchrun, the model hub, the examples and the stated limits
test-slow: $(VENV)/.test $(VENV)/.slow
	$(PYTEST) $(IN_PARALLEL) --dist worksteal -m slow

# Ray and an S3 server, both on 127.0.0.1
test-scale: $(VENV)/.test $(VENV)/.scale build/seaweedfs
	PATH="$(abspath build/seaweedfs)/bin:$$PATH" $(PYTEST) -m scale

build/seaweedfs:
	if command -v weed > /dev/null; then mkdir -p $@; else micromamba create -qy -p $(abspath $@) -c conda-forge seaweedfs; fi

test-gpu: $(VENV)/.test
	$(PYTEST) -m gpu
	$(BIN)/python -m benchmarks.run gpu

# The core's tests on three more builds: with no vector instructions by name, without AVX-512, and under ASan and UBSan
test-core: $(VENV)/.test build/PORTABLE build/NO_AVX512 build/SANITIZE
	TOK_TEST_CORE=build/PORTABLE $(PYTEST) $(IN_PARALLEL) tests/native
	TOK_TEST_CORE=build/NO_AVX512 $(PYTEST) $(IN_PARALLEL) tests/native -k "not learner"
	TOK_TEST_CORE=build/SANITIZE ASAN_OPTIONS=detect_leaks=0 \
	  LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
	  $(PYTEST) $(IN_PARALLEL) tests/native

build/PORTABLE build/NO_AVX512 build/SANITIZE: $(BUILT_FROM) $(VENV)/.tok
	rm -rf $@ && $(PIP) --no-deps --target $@ -Ccmake.define.TOK_$(@F)=ON -Ccmake.define.TOK_WERROR=ON .

# The readers' tests on the oldest pyarrow that pyproject.toml allows
test-floor: $(VENV)/.test
	$(PIP) --no-deps --upgrade --target build/floor "$$(grep -om1 'pyarrow>=[0-9.]*' pyproject.toml | tr '>' '=')"
	PYTHONPATH=build/floor $(PYTEST) tests/corpus

# Needs micromamba, to fetch other Pythons from conda-forge
test-wheel: $(VENV)/.wheel
	PYTHON=$(BIN)/python bash tests/check_install.sh

# Needs micromamba too, a cross-compiler and an emulator (Debian: g++-aarch64-linux-gnu, qemu-user)
test-arm: $(VENV)/.tok
	PYTHON=$(BIN)/python bash tests/check_arm.sh

# Needs clang and its runtime (Debian: clang, libclang-rt-dev)
FUZZ_SECONDS ?= 60
fuzz: $(VENV)/.test $(VENV)/.fuzz
	rm -rf build/FUZZ && CXX=clang++ CXXFLAGS=-fsanitize=address,fuzzer-no-link $(PIP) --no-deps --target build/FUZZ .
	mkdir -p build/fuzz-corpus
	TOK_TEST_CORE=build/FUZZ ASAN_OPTIONS=detect_leaks=0 PYTHONPATH=tests \
	  LD_PRELOAD="$$($(BIN)/python -c 'import atheris; print(atheris.path())')/asan_with_fuzzer.so" \
	  $(BIN)/python tests/native/fuzz.py build/fuzz-corpus -max_total_time=$(FUZZ_SECONDS) -max_len=3000 -artifact_prefix=build/

benchmark: $(VENV)/.test $(VENV)/.slow $(VENV)/.scale $(VENV)/.benchmark build/seaweedfs
	PATH="$(abspath build/seaweedfs)/bin:$$PATH" $(BIN)/python -m benchmarks.run $(ONLY)

clean:
	rm -rf build dist demo tok-out

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)
	$(PIP) 'pip>=25.1'

$(VENV)/.tok: $(BUILT_FROM) | $(VENV)/pyvenv.cfg
	$(PIP) --editable . $(if $(CI),-Ccmake.define.TOK_WERROR=ON)
	@touch $@

$(addprefix $(VENV)/.,test lint slow scale wheel fuzz benchmark): $(VENV)/.%: pyproject.toml | $(VENV)/.tok
	$(PIP) --group $*
	@touch $@
