# The oneDNN module, and the tests of whole models.

ONEDNN_MODULE := $(BUILD)/libopserve-onednn.so
ONEDNN_LIBS ?= -ldnnl

.PHONY: signatures test-models

# Patient with a slow mirror. huggingface_hub 2 cannot connect at all with a wait past 24 days.
export HF_HUB_ETAG_TIMEOUT := 600

$(ONEDNN_MODULE): $(call objects,$(call sources,ops/onednn))
	$(LINK) -shared $^ $(ONEDNN_LIBS) -o $@

# A program looks for the module in its own folder.
$(BUILD)/tests/$(notdir $(ONEDNN_MODULE)): $(ONEDNN_MODULE)
	@mkdir -p $(@D)
	@ln -sf ../$(@F) $@

# Without oneDNN everything else still builds, and the ops that need it say what to install.
ifneq ($(shell $(CC) $(CPPFLAGS) -E -include dnnl.h -x c /dev/null >/dev/null 2>&1 && echo found),)
all: $(ONEDNN_MODULE)
$(BUILD)/tests/ops $(BUILD)/tests/api: | $(BUILD)/tests/$(notdir $(ONEDNN_MODULE))
endif

signatures: $(BUILD)/opserve ## rewrite the exporter's copy of the op table
	OPSERVE_BIN=$(abspath $<) python3 -m tests.python.test_export_signatures

# ALL_MODELS=1 adds DistilBERT, ViT and a large embedding table.
test-models: all $(ENVS)/peers/.installed ## export public models, and compare them with PyTorch
	$(call PYTEST,$(PEERS)) tests/models
