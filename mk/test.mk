# Check suites (one program for each of tests/ops, tests/api and tests/server) and Python tests.

CHECK_LIBS = $(shell pkg-config --libs check)
TEST_SUPPORT := $(call objects,$(call sources,tests/support))
SUITES := ops api server
PYTEST = OPSERVE_BIN=$(abspath $(BUILD)/opserve) PYTHONPATH=$(CURDIR)/api/python \
         $(1)/bin/python -m pytest $(PYTEST_FLAGS)

.PHONY: test-c test-python test-peers $(SUITES:%=test-c-%)

$(BUILD)/tests/ops: $(call objects,$(call sources,tests/ops)) $(BUILD)/libopserve.a
$(BUILD)/tests/ops: SUITE_LIBS = $(OPS_LIBS)
$(BUILD)/tests/api: $(call objects,$(call sources,tests/api)) $(API_ARCHIVES)
$(BUILD)/tests/api: SUITE_LIBS = $(API_LIBS)
$(BUILD)/tests/server: $(call objects,$(call sources,tests/server)) $(SERVER_ARCHIVES)
$(BUILD)/tests/server: SUITE_LIBS = $(SERVER_LIBS)
$(SUITES:%=$(BUILD)/tests/%): $(TEST_SUPPORT)
	@mkdir -p $(@D)
	@$(LINK) $(filter %.o,$^) $(filter %.a,$^) $(SUITE_LIBS) $(CHECK_LIBS) -o $@

$(SUITES:%=test-c-%): test-c-%: $(BUILD)/tests/%
	$(EMULATOR) $<

test-c: $(SUITES:%=test-c-%) ## run the Check suites; CK_RUN_CASE=tests/ops/gather.c picks a file

test-python: all $(VENV)/.installed ## run the Python integration tests
	$(call PYTEST,$(VENV)) tests/python

test-peers: all $(PEERS)/.installed ## compare with PyTorch and JAX (needs micromamba)
	$(call PYTEST,$(PEERS)) tests/peers

$(VENV)/.installed: $(wildcard tests/python/requirements*.txt)
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install -q $(addprefix -r ,$^)
	@touch $@

# JAX needs a newer Python than Debian 12's. With PyPI's torch this takes 6 GB.
$(PEERS)/.installed: $(wildcard tests/peers/requirements*.txt)
	test -d $(PEERS) || micromamba create -q -y -p $(abspath $(PEERS)) -c conda-forge python=3.12 pip
	$(PEERS)/bin/pip install -q $(addprefix -r ,$^)
	@touch $@
