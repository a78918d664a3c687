# The tests and timings that use other people's clients.

CLIENTS := $(ENVS)/clients

.PHONY: test-clients bench-client

test-clients: all $(CLIENTS)/.installed ## test with Triton's clients, schemathesis and Chromium
	$(call PYTEST,$(CLIENTS)) tests/clients

bench-client: all $(VENV)/.installed ## time the Python client over loopback
	OPSERVE_BIN=$(BUILD)/opserve PYTHONPATH=api/python $(VENV)/bin/python tests/bench/client.py

# perf_analyzer's own wheels need a newer glibc than Debian 12's, so it comes from an older
# tritonclient that held it. It links CUDA's runtime, but uses no GPU.
$(CLIENTS)/.installed: tests/clients/requirements.txt
	$(NEED) chromium git libb64-0d python3-venv
	python3 -m venv $(CLIENTS)
	$(CLIENTS)/bin/pip install -q -r $<
	$(CLIENTS)/bin/pip install -q --no-deps --upgrade --target $(CLIENTS)/perf-analyzer \
	    tritonclient==2.51.0 nvidia-cuda-runtime-cu12
	@touch $@
