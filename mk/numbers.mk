# The number codec's exhaustive test, which takes minutes, and its timings.

.PHONY: test-floats bench-numbers

$(BUILD)/tests/numbers/%: $(BUILD)/obj/tests/numbers/%.o $(API_ARCHIVES)
	@mkdir -p $(@D)
	@$(LINK) $^ $(API_LIBS) -o $@

test-floats: $(BUILD)/tests/numbers/every_float ## write and read back all 2^32 float32 values
	$<

bench-numbers: $(BUILD)/tests/numbers/speed ## time reading and writing JSON numbers
	@$<
