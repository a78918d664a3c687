# The NPU toolchains. Nothing else in the build needs them.

NPU := $(ENVS)/npu

.PHONY: npu-tools run-npu test-npu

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

run-npu: all npu-tools ## serve with the NPU drivers attached
	$(BUILD)/opserve --driver arm --driver ort

test-npu: all npu-tools $(VENV)/.installed ## test the drivers with the real NPU toolchains
	$(call PYTEST,$(VENV)) tests/npu
