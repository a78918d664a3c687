$(BUILD)/obj/ops/table.o: $(wildcard ops/*/table.def)
