/* A loan lets another process of the node copy straight from or to a buffer, so that the bytes are
 * copied once. The kernel may forbid that, and the caller must then move them some other way. */
#ifndef EM_SHM_LOAN_H
#define EM_SHM_LOAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t pid_namespace, pid; /* in another namespace, the number is some other process's */
    void *address;
    size_t size; /* 0 if nothing is lent */
} em_loan;

/* The buffer must stay as it is until the borrower has said that it is done. Lends nothing once the
 * kernel has refused this process a copy, since it would refuse the borrower too. */
em_loan em_loan_offer(void *address, size_t size);

/* These copy the whole loan. After a failure, the destination may hold any part of it. */
bool em_loan_read(const em_loan *loan, void *to);
bool em_loan_write(const em_loan *loan, void *from);

#endif
