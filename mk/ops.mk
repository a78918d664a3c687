# The kernel library's tests on other builds than the usual one.

.PHONY: test-example test-aarch64 test-wide test-sanitized
TIDY_FLAGS += -Iops

test-example: $(BUILD)/libopserve.a $(BUILD)/libopserve.so
	$(LINK) -Wall -Wextra -Werror -Iops examples/gather.c $< $(OPS_LIBS) -o $(BUILD)/example-static
	$(CC) -Iops examples/gather.c -L$(BUILD) -lopserve -o $(BUILD)/example-shared
	test "$$($(BUILD)/example-static)" = "1 1 4 3"
	test "$$(LD_LIBRARY_PATH=$(BUILD) $(BUILD)/example-shared)" = "1 1 4 3"

SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -Wno-maybe-uninitialized
# Instrumenting the loops is slow, so their third compilation is spared it.
UNSANITIZED_AVX512 := $(ISA_FLAGS_avx512) -fno-sanitize=all -O0

# LeakSanitizer misreads glibc's thread-local blocks for a loaded module, and may then crash.
test-sanitized fuzz: export ASAN_OPTIONS := intercept_tls_get_addr=0
test-sanitized: ## run the Check suites under AddressSanitizer and UBSan
	@$(MAKE) $(JOBS) --output-sync BUILD=$(BUILD)/asan CFLAGS="-O1 -g1 $(SANITIZE)" VECTORIZE= \
	    ISA_FLAGS_avx512="$(UNSANITIZED_AVX512)" test-c

test-wide: ## run the kernel tests with AVX-512's vector width on a CPU that has only AVX2
	@$(MAKE) $(JOBS) BUILD=$(BUILD)/wide ISA_FLAGS_avx2="-DOPS_VECTOR_BYTES=64 -march=x86-64-v3 -Wno-psabi" test-c-ops

# Debian 12's GCC for aarch64 is too old, so Clang builds these.
test-aarch64: ## run the kernel tests built for aarch64, on the qemu-user emulator
	test "$$(dpkg --print-foreign-architectures | grep -x arm64)" || dpkg --add-architecture arm64
	$(NEED) clang-22 libomp-22-dev binutils-aarch64-linux-gnu libgcc-12-dev-arm64-cross \
	    libc6-dev-arm64-cross qemu-user check:arm64 libdnnl2:arm64
	@$(MAKE) $(JOBS) BUILD=$(BUILD)/aarch64 CC="clang-22 --target=aarch64-linux-gnu" \
	    AR=aarch64-linux-gnu-ar OPENMP= \
	    CHECK_LIBS="-lcheck_pic -lsubunit" ONEDNN_LIBS=-l:libdnnl.so.2 EMULATOR=qemu-aarch64 test-c-ops
