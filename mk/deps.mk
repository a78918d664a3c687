# The targets that work on a bare machine. Each installs its Debian packages and then calls make
# again, since this one looked for the compiler before there was one.

BUILD_PACKAGES := gcc libc6-dev pkgconf libmicrohttpd-dev libcjson-dev zlib1g-dev libdnnl-dev
TEST_PACKAGES := $(BUILD_PACKAGES) check python3-venv ca-certificates curl git openssl
NEED := @mk/need
JOBS = $(if $(findstring -j,$(MAKEFLAGS)),,-j$(shell nproc)) --no-print-directory

.PHONY: build-packages run test

build-packages:
	$(NEED) $(BUILD_PACKAGES)

run: build-packages ## install what is missing, build, and serve; ARGS="--port 9000" passes flags
	@$(MAKE) $(JOBS) all
	$(BUILD)/opserve $(ARGS)

test: ## install what is missing, then run the Check suites and the Python integration tests
	$(NEED) $(TEST_PACKAGES)
	@$(MAKE) $(JOBS) all $(SUITES:%=$(BUILD)/tests/%) $(VENV)/.installed
	@$(MAKE) $(JOBS) --output-sync test-c test-example test-python
