# libFuzzer with AddressSanitizer and UBSan. Each file in tests/fuzz but fuzz.c is one fuzzer.
# Seeds are made from the op examples; they and what is found stay in $(FUZZ_BUILD)/corpus. To see
# the request and reply of a finding: FUZZ_SHOW=1 $(FUZZ_BUILD)/fuzz-NAME FILE

FUZZERS ?= $(filter-out fuzz,$(basename $(notdir $(wildcard tests/fuzz/*.c))))
FUZZ_SECONDS ?= 600
FUZZ_BUILD ?= $(BUILD)/fuzz
FUZZ_CC ?= clang-22
FUZZ_CFLAGS := -O1 -g1 -fno-omit-frame-pointer -fsanitize=address,undefined,fuzzer-no-link \
               -fno-sanitize-recover=all

.PHONY: fuzz fuzz-run

fuzz: ## fuzz each parser and all op arguments; FUZZERS="json v2" FUZZ_SECONDS=60 narrow it
	$(NEED) $(BUILD_PACKAGES) clang-22 libclang-rt-22-dev llvm-22
	@$(MAKE) $(JOBS) BUILD=$(FUZZ_BUILD) CC="$(FUZZ_CC)" CFLAGS="$(FUZZ_CFLAGS)" OPENMP= VECTORIZE= \
	    fuzz-run

fuzz-run: $(FUZZERS:%=fuzz-run-%)

fuzz-run-%: $(BUILD)/fuzz-% $(BUILD)/libopserve-onednn.so
	@mkdir -p $(BUILD)/corpus/$*
	@FUZZ_SEEDS=$(BUILD)/corpus/$* $< -max_total_time=$(FUZZ_SECONDS) -timeout=20 -max_len=4096 \
	    -dict=tests/fuzz/words.dict -artifact_prefix=$(BUILD)/$*- $(FUZZ_FLAGS) $(BUILD)/corpus/$* \
	    2>$(BUILD)/$*.log || { tail -n 60 $(BUILD)/$*.log; exit 1; }
	@echo "$*: $$(tail -n 1 $(BUILD)/$*.log)"

$(BUILD)/fuzz-%: $(call objects,tests/fuzz/%.c tests/fuzz/fuzz.c tests/api/service.c \
                   tests/api/samples.c) $(API_ARCHIVES)
	@$(LINK) -fsanitize=fuzzer $^ $(API_LIBS) -o $@
