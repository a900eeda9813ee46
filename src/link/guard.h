/* Keeps what is built against this MPI from running on a plaintext one.
 *
 * Our compiler wrappers and pkg-config file link constructor.c into every program and shared
 * library. It refers to a function that only our libmpi has, so the loader refuses any other. */
#ifndef EM_LINK_GUARD_H
#define EM_LINK_GUARD_H

/* The name is the message: the loader prints it as an undefined symbol. Where our libmpi is loaded,
 * the function ends the process if another MPI library, ahead of ours, would take the calls. */
__attribute__((visibility("default"))) void MPIX_this_program_needs_encrypted_MPICH(void);

#endif
