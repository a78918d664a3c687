# On x86-64, GCC interleaves the chains of OPS_FILL_ABREAST only when asked. Clang has no such flags.
SCHEDULING := $(if $(CLANG),,-fschedule-insns -fsched-pressure)
$(BUILD)/obj/ops/elementwise/dtypes/float%.o $(BUILD)/obj/ops/norm/%.o: FILE_FLAGS += $(SCHEDULING)
