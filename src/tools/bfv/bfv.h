/* empich bfv: makes keys, encrypts, computes on ciphertext and decrypts. */
#ifndef EM_TOOLS_BFV_BFV_H
#define EM_TOOLS_BFV_BFV_H

int em_bfv_main(int argc, char **argv);

#endif
