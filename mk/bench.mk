# Benchmarks beside the peers. ARGS passes flags to one of them; try ARGS=--help.

BENCH_VENV := $(ENVS)/bench
BENCH_ENV = OPSERVE_BIN=$(abspath $(BUILD)/opserve) OPSERVE_HARNESS=$(abspath $(BUILD)/harness.so) \
            PYTHONPATH=$(CURDIR)/api/python:$(CURDIR)
.PHONY: bench bench-kernels bench-http docs-chart

bench: ## time kernels and HTTP beside the peers (needs micromamba and two idle cores)
	$(NEED) $(TEST_PACKAGES) wrk libarchive13 libb64-0d
	@$(MAKE) $(JOBS) all $(BUILD)/harness.so $(BUILD)/echo
	@$(MAKE) -j1 --no-print-directory bench-kernels bench-http

$(BUILD)/harness.so: $(call objects,$(wildcard tests/bench/*.c)) $(API_ARCHIVES)
	$(LINK) -shared $^ $(API_LIBS) -o $@

$(BUILD)/echo: $(BUILD)/obj/tests/bench/peers/echo.o
	$(LINK) $^ -lmicrohttpd -o $@

# Only Triton's server is taken from its wheel, whose own Python layer would slow it. Its
# backend returns empty tensors with NumPy 2.
$(BENCH_VENV)/.installed: tests/bench/requirements.txt | $(PEERS)/.installed
	$(PEERS)/bin/python -m venv --system-site-packages $(BENCH_VENV)
	$(BENCH_VENV)/bin/pip install -q -r $<
	$(BENCH_VENV)/bin/pip install -q --no-deps nvidia-pytriton
	$(BENCH_VENV)/bin/pip install -q --no-deps --upgrade --target $(BENCH_VENV)/numpy1 'numpy<2'
	@touch $@

bench-kernels: $(BUILD)/harness.so | $(VENV)/.installed $(BENCH_VENV)/.installed
	$(BENCH_ENV) $(VENV)/bin/python -m tests.bench.kernels \
	    --peers-python $(BENCH_VENV)/bin/python --save $(BUILD)/kernels.json $(ARGS)

bench-http: all $(BUILD)/echo $(BUILD)/harness.so | $(BENCH_VENV)/.installed
	$(BENCH_ENV) $(BENCH_VENV)/bin/python -m tests.bench.serving --build $(BUILD) $(ARGS)

docs-chart: ## redraw docs/performance.svg from the last `make bench`
	python3 -m tests.bench.chart $(BUILD) >docs/performance.svg
