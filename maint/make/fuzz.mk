## `make fuzz/NAME` builds test/fuzz/NAME.c with libFuzzer, ASan and UBSan, which need clang.

CLANG ?= clang
# The sanitizers keep clang from vectorising loops that ask for it.
fuzz_flags = $(asan_flags) -std=gnu11 -Wall -Wextra $(WERROR) -pthread -Wno-pass-failed
fuzzed_sources = $(filter-out src/crypto/hear/% src/shm/% %/engine/kernel.c %/engine/half_kernels.c,$(core_sources)) \
	$(private_sources) src/mpi/coll/encrypted/tuning/table.c
fuzzers = $(patsubst $(srcdir)/test/%.c,%,$(wildcard $(srcdir)/test/fuzz/*.c))

obj/fuzz/%.o: $(srcdir)/%.c config.status | $(boringssl_headers) mpich/compiled
	$(AM_V_CC)mkdir -p $(@D) && $(CLANG) $(em_cppflags) $(empich_cppflags) $(fuzz_flags) \
	    -fsanitize=fuzzer-no-link -MD -MP -c $< -o $@

obj/fuzz/core.a: $(call objects,fuzz,$(fuzzed_sources)) obj/source-list
	$(archive)

$(fuzzers): fuzz/%: obj/fuzz/test/fuzz/%.o obj/fuzz/core.a $(libcrypto)
	$(AM_V_GEN)mkdir -p $(@D) && $(CLANG) $(fuzz_flags) -fsanitize=fuzzer $(filter obj/%,$^) \
	    $(json_lib) $(private_libs) $(core_libs) -o $@
