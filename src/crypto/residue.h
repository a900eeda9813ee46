/* Library code leaves parts of keys in registers and below the stack pointer, and a core dump holds
 * both. Every function of this folder that uses a key calls one of these before it returns. */
#ifndef EM_CRYPTO_RESIDUE_H
#define EM_CRYPTO_RESIDUE_H

/* Zeroes the registers that a call may change, and 8 KiB of stack below the caller. Code outside
 * this folder needs it only after it has copied or parsed a key itself. */
void em_wipe_stack(void);

/* The same, but only as deep as the ciphers go, which is cheap enough for every record. */
void em_wipe_after_cipher(void);

#endif
