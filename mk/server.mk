# The server's own checks.

SERVER_LIBS += -lgnutls

.PHONY: test-tsan test-metrics bench-service soak

# tests/server/allocation.c makes these fail, and stuck_work.c makes the last hang.
WRAPPED := malloc calloc mmap open_memstream pthread_create api_finish
$(BUILD)/tests/server: LINK += $(foreach name,$(WRAPPED),-Xlinker --wrap=$(name))

# Everything that threads share is instrumented, and built without OpenMP, whose runtime is not.
# The kernels, which share nothing and take long to compile, come from the ordinary archives.
TSAN_FLAGS := -O1 -g1 -fsanitize=thread
TSAN_SOURCES := $(call sources,server api ops/core ops/graph, \
                  -not -path 'server/drivers/*' -not -name '*_loops.c')
TSAN_TESTS := workload or lanes or oldest or gets_504 or longest_idle or under_load

$(BUILD)/obj/tsan/%.o: override OPENMP = -fopenmp-simd
$(BUILD)/obj/tsan/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) $(TSAN_FLAGS) -c $< -o $@

$(BUILD)/opserve-tsan: $(TSAN_SOURCES:%.c=$(BUILD)/obj/tsan/%.o) $(API_ARCHIVES)
	@$(LINK) $(TSAN_FLAGS) $^ $(SERVER_LIBS) -o $@

# ThreadSanitizer cannot run under the address randomisation of recent kernels.
test-tsan: all $(BUILD)/opserve-tsan $(VENV)/.installed ## run concurrent clients under ThreadSanitizer
	TSAN_OPTIONS=halt_on_error=1 OPSERVE_BIN=$(abspath $(BUILD)/opserve-tsan) \
	    setarch -R $(VENV)/bin/python -m pytest tests/python/server -k '$(TSAN_TESTS)'

test-metrics: $(BUILD)/opserve $(VENV)/.installed ## check /metrics with promtool
	@command -v promtool >/dev/null || mk/need prometheus
	$(call PYTEST,$(VENV)) tests/python/server/promtool.py

RUN_SERVICE_SCRIPT = OPSERVE_BIN=$(abspath $(BUILD)/opserve) $(VENV)/bin/python -m

bench-service: $(BUILD)/opserve $(VENV)/.installed ## measure latency under load, memory and start-up
	$(RUN_SERVICE_SCRIPT) tests.bench.service

soak: $(BUILD)/opserve $(VENV)/.installed ## ten minutes of good, bad and aborted requests
	$(RUN_SERVICE_SCRIPT) tests.bench.soak $(ARGS)
