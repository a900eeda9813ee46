# Run in libsodium's folder: builds aegis.o from the few files that AEGIS needs. The library's own
# configure and make would take many times as long.
src := src/libsodium
sources := $(wildcard $(src)/crypto_aead/aegis*/*.c) \
	$(addprefix $(src)/,crypto_core/softaes/softaes.c crypto_verify/verify.c sodium/runtime.c)
objects := $(sources:.c=.o) start.o

# What that configure would find. The processor's instructions are still checked at run time.
x86_64_has := CPUID AVX_ASM EMMINTRIN_H WMMINTRIN_H AVXINTRIN_H
aarch64_has := ARMCRYPTO SYS_AUXV_H GETAUXVAL
has := INLINE_ASM GCC_MEMORY_FENCES $($(cpu)_has)

compile = $(CC) -std=gnu11 -O3 -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections \
	-fno-strict-aliasing -fno-strict-overflow -DCONFIGURED=1 -DSODIUM_STATIC $(has:%=-DHAVE_%=1) \
	$(if $($(cpu)_has),-DNATIVE_LITTLE_ENDIAN=1) -I$(src)/include/sodium -c $< -o $@

aegis.o: $(objects)
	$(CC) -r -nostdlib $^ -o $@

%.o: %.c
	$(compile)

start.o: $(dir $(lastword $(MAKEFILE_LIST)))in-libsodium.c
	$(compile)
