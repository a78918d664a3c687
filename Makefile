# `make` builds; `make help` lists the other targets. Each area keeps its rules in mk/.

BUILD ?= build
# Python environments and other downloads, which every kind of build shares.
ENVS ?= build
VENV := $(ENVS)/venv
PEERS := $(ENVS)/peers

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla \
            -Wno-missing-field-initializers
# Fused multiply-adds would make results differ between instruction sets.
LANGUAGE := -std=gnu23 -D_GNU_SOURCE -I. -ffp-contract=off -fno-math-errno -fno-trapping-math
OPENMP ?= -fopenmp
X86 := $(findstring x86_64,$(shell $(CC) -dumpmachine 2>/dev/null))
CLANG := $(findstring clang,$(shell $(CC) --version 2>/dev/null))
# GCC copies and clears a struct with `rep`, which takes longer to start than memcpy does to finish.
TUNING := $(if $(X86),$(if $(CLANG),,-mstringop-strategy=libcall))
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(TUNING) $(OPENMP) -fPIC -fvisibility=hidden \
          -ffunction-sections -fdata-sections -MMD -MP $(CPPFLAGS) $(CFLAGS) $(FILE_FLAGS)
LINK = $(CC) $(OPENMP) -pthread $(CFLAGS) $(LDFLAGS) -Wl,--gc-sections,--as-needed \
       $(if $(X86),-z pack-relative-relocs)

OPS_LIBS := -lm
API_LIBS := -lcjson -lz $(OPS_LIBS)
SERVER_LIBS := -lmicrohttpd $(API_LIBS)

# A file named *_loops.c is compiled once for each instruction set (ops/core/isa.h).
ISAS := baseline $(if $(X86),avx2 avx512)
ISA_FLAGS_baseline := -DOPS_VECTOR_BYTES=16
ISA_FLAGS_avx2 := -DOPS_VECTOR_BYTES=32 -march=x86-64-v3
ISA_FLAGS_avx512 := -DOPS_VECTOR_BYTES=64 -march=x86-64-v4 -mprefer-vector-width=512

sources = $(sort $(shell find $(1) -name '*.c' $(2) 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out %_loops.c,$(1))) \
          $(foreach isa,$(ISAS),$(patsubst %.c,$(BUILD)/obj/%.$(isa).o,$(filter %_loops.c,$(1))))

OPS_OBJECTS := $(call objects,$(call sources,ops,-not -path 'ops/onednn/*'))
API_OBJECTS := $(call objects,$(call sources,api))
SERVER_OBJECTS := $(call objects,$(call sources,server,-not -path 'server/drivers/*' -not -name main.c))
API_ARCHIVES := $(BUILD)/libapi.a $(BUILD)/libopserve.a
SERVER_ARCHIVES := $(BUILD)/libserver.a $(API_ARCHIVES)

.PHONY: all clean compiler help
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/opserve $(BUILD)/libopserve.a $(BUILD)/libopserve.so ## build the server, drivers and library

compiler:
	@test "$$($(CC) -dumpversion | cut -d. -f1)" -ge $(if $(CLANG),22,16) || \
	    { echo "opserve needs GCC 16 or Clang 22; name one with CC=" >&2; exit 1; }

$(BUILD)/obj/%.o: %.c | compiler
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

define isa_rule
$(BUILD)/obj/%.$(1).o: %.c | compiler
	@mkdir -p $$(@D)
	$$(COMPILE) $$(VECTORIZE) -DOPS_ISA=$(1) $$(ISA_FLAGS_$(1)) -c $$< -o $$@
endef
VECTORIZE ?= -O3
$(foreach isa,$(ISAS),$(eval $(call isa_rule,$(isa))))

$(BUILD)/libopserve.a: $(OPS_OBJECTS)
$(BUILD)/libapi.a: $(API_OBJECTS)
$(BUILD)/libserver.a: $(SERVER_OBJECTS)
$(BUILD)/%.a:
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/libopserve.so: $(OPS_OBJECTS)
	@$(LINK) -shared -Wl,-soname,libopserve.so.0 $^ $(OPS_LIBS) -o $@
	@ln -sf libopserve.so $@.0

$(BUILD)/opserve: $(BUILD)/obj/server/main.o $(SERVER_ARCHIVES)
	$(LINK) $^ $(SERVER_LIBS) -o $@

clean: ## remove everything built or downloaded
	rm -rf $(BUILD)

help: ## list these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile mk/*.mk | expand -t 20

include $(sort $(wildcard mk/*.mk))
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
