#include "crypto/residue.h"

#include <string.h>

/* BoringSSL's GCM keeps a copy of the authentication key in a frame of 0.5 KiB. Its assembly code
 * takes 0.3 KiB more, and may move down by 0.75 KiB to avoid cache conflicts with the key.
 * AEGIS needs less. */
enum { CIPHER_STACK_BYTES = 1920, DEEPEST_STACK_BYTES = 8192 };

/* Makes the compiler treat a function as unknown code, even with link-time optimisation: it has a
 * frame of its own, and may change any register that the calling convention lets it. */
#if __has_attribute(noipa)
#define OPAQUE __attribute__((noipa))
#else
#define OPAQUE __attribute__((noinline))
#endif

/* Zeroes the registers that a call may change. */
OPAQUE static void wipe_registers(void)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512vl"))
        __asm__ volatile(".irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
                         "vpxord %xmm\\n, %xmm\\n, %xmm\\n\n"
                         ".endr");
    if (__builtin_cpu_supports("avx"))
        __asm__ volatile("vzeroupper");
    __asm__ volatile(".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
                     "pxor %%xmm\\n, %%xmm\\n\n"
                     ".endr\n"
                     ".irp r,eax,ecx,edx,esi,edi,r8d,r9d,r10d,r11d\n"
                     "xor %%\\r, %%\\r\n"
                     ".endr"
                     :
                     :
                     : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "cc");
#elif defined(__aarch64__)
    /* The lower halves of v8 to v15 are the caller's. */
    __asm__ volatile(".irp n,0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
                     "movi v\\n\\().2d, #0\n"
                     ".endr\n"
                     ".irp n,8,9,10,11,12,13,14,15\n"
                     "fmov d\\n, d\\n\n"
                     ".endr\n"
                     ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17\n"
                     "mov x\\n, #0\n"
                     ".endr"
                     :
                     :
                     : "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11",
                       "x12", "x13", "x14", "x15", "x16", "x17");
#endif
}

/* Registers go first, so that a signal cannot save them on a stack that is already wiped. */
OPAQUE void em_wipe_stack(void)
{
    unsigned char below[DEEPEST_STACK_BYTES];
    wipe_registers();
    explicit_bzero(below, sizeof below);
}

OPAQUE void em_wipe_after_cipher(void)
{
    unsigned char below[CIPHER_STACK_BYTES];
    wipe_registers();
    explicit_bzero(below, sizeof below);
}
