# Formatters and linters. FILES="a.c b.c" narrows the C ones.

FILES ?= $(shell find ops api server tests examples -name '*.[ch]' 2>/dev/null)
PYTHON_SOURCE = $(shell find api server -name '*.py' -not -path '*/build/*')
# Their results differ between versions, so the version is fixed.
CLANG_FORMAT ?= clang-format-22
CLANG_TIDY ?= clang-tidy-22

.PHONY: lint lint-format lint-tidy lint-python format

lint: ## check format, clang-tidy, warnings as errors, ruff and mypy
	$(NEED) $(TEST_PACKAGES) clang-format-22 clang-tidy-22 libomp-22-dev
	@$(MAKE) $(JOBS) --keep-going lint-format lint-python lint-tidy

lint-format:
	@$(CLANG_FORMAT) --dry-run -Werror $(FILES)

lint-tidy: $(patsubst %,tidy/%,$(filter %.c,$(FILES)))

# The analyzer's default budget for each function would take it a quarter of an hour.
TIDY_FLAGS += -Xclang -analyzer-config -Xclang max-nodes=20000

tidy/%:
	@$(CLANG_TIDY) --quiet $* -- $(LANGUAGE) $(WARNINGS) -Werror $(TIDY_FLAGS) 2>/dev/null

lint-python: $(VENV)/.installed
	$(VENV)/bin/ruff format --check -q .
	$(VENV)/bin/ruff check -q .
	$(VENV)/bin/mypy $(PYTHON_SOURCE)

format: $(VENV)/.installed ## format all C and Python
	@$(CLANG_FORMAT) -i $(FILES)
	$(VENV)/bin/ruff format -q .
