# The NPU toolchains. Nothing else in the build needs them.

NPU := $(ENVS)/npu
NPU_PACKAGES := python3-venv ca-certificates libvulkan1 mesa-vulkan-drivers

.PHONY: npu-tools run-npu test-npu docs-npu

$(NPU)/.installed: $(wildcard server/drivers/*/requirements.txt)
	python3 -m venv $(NPU)
	$(NPU)/bin/pip install -q $(addprefix -r ,$^)
	@touch $@

# Drivers look for their tools in the folder `npu` beside them.
npu-tools: $(NPU)/.installed ## install the NPU toolchains
ifneq ($(abspath $(ENVS)),$(abspath $(BUILD)))
	@mkdir -p $(BUILD)
	@ln -sfn $(abspath $(NPU)) $(BUILD)/npu
endif

run-npu: ## as `run`, with the NPU toolchains installed and their drivers attached
	$(NEED) $(BUILD_PACKAGES) $(NPU_PACKAGES)
	@$(MAKE) $(JOBS) all npu-tools
	$(BUILD)/opserve --driver arm --driver ort $(ARGS)

test-npu: ## install what is missing, then test the drivers with the real NPU toolchains
	$(NEED) $(BUILD_PACKAGES) $(NPU_PACKAGES)
	@$(MAKE) $(JOBS) all npu-tools $(VENV)/.installed
	$(call PYTEST,$(VENV)) tests/npu

docs-npu: all $(VENV)/.installed npu-tools ## rewrite the op-by-backend table in docs/npu.md
	OPSERVE_BIN=$(abspath $(BUILD)/opserve) PYTHONPATH=api/python \
	    $(VENV)/bin/python -m tests.npu.test_support_table
