# Each folder of server/drivers/ that has a main.c becomes $(BUILD)/opserve-driver-FOLDER.

DRIVERS := $(patsubst server/drivers/%/main.c,%,$(wildcard server/drivers/*/main.c))
DRIVER_KIT := $(call objects,$(call sources,server/drivers/common))

all: $(DRIVERS:%=$(BUILD)/opserve-driver-%)

$(foreach name,$(DRIVERS),$(eval \
    $(BUILD)/opserve-driver-$(name): $(call objects,$(call sources,server/drivers/$(name)))))

$(DRIVERS:%=$(BUILD)/opserve-driver-%): $(DRIVER_KIT) $(API_ARCHIVES)
	$(LINK) $(filter %.o,$^) $(filter %.a,$^) $(API_LIBS) -o $@

# Intel's plugin offers a device only on Intel hardware. Intel's own build of ONNX Runtime has the
# OpenVINO provider built in and runs on any x86-64, so the tests use that too.
ORT_OPENVINO := $(ENVS)/ort-openvino

$(ORT_OPENVINO)/.installed: tests/npu/requirements-ort.txt $(ENVS)/venv/.installed
	$(ENVS)/venv/bin/pip install -q --no-deps --upgrade --target $(@D) -r $<
	@mkdir -p $(@D) && touch $@

test-npu: $(ORT_OPENVINO)/.installed
test-npu: export ORT_OPENVINO_DIR = $(abspath $(ORT_OPENVINO))

.PHONY: bench-forwarding
bench-forwarding: all $(ENVS)/venv/.installed ## measure what a driver adds to a small op
	OPSERVE_BIN=$(abspath $(BUILD)/opserve) $(ENVS)/venv/bin/python -m tests.bench.forwarding
