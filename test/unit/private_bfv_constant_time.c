/* Valgrind reports each branch and index that depends on uninitialised memory. Here the kernel's
 * random bytes and the plaintext count as that, and so does all that comes of them. The control is
 * a branch on the secret key. Valgrind has no AVX-512, so those kernels are not covered.
 *
 * Not under the sanitizers, which Valgrind cannot run. */
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <valgrind/memcheck.h>

#include "../support/bfv_model.h"
#include "private/bfv/scheme/key_check.h"

ssize_t getrandom(void *buffer, size_t length, unsigned flags)
{
    ssize_t count = syscall(SYS_getrandom, buffer, length, flags);
    VALGRIND_MAKE_MEM_UNDEFINED(buffer, length);
    return count;
}

static unsigned new_reports(void)
{
    static unsigned seen;
    unsigned before = seen;
    seen = VALGRIND_COUNT_ERRORS;
    return seen - before;
}

static void test_owner(em_bfv_parameters parameters)
{
    size_t n = parameters.degree, words = em_bfv_ciphertext_words(&parameters);
    owner o = new_owner(parameters);
    uint64_t *plaintext = new_words(n), *values = new_plaintext(&o);
    VALGRIND_MAKE_MEM_UNDEFINED(values, n * sizeof *values);
    em_bfv_encode(o.bfv, plaintext, (int64_t *)values, n);
    uint64_t *ciphertext = encrypted(&o, plaintext);
    em_bfv_encrypt_with_secret(o.bfv, ciphertext, plaintext, o.secret_key);
    CHECK(new_reports() == 0);

    bool is_key = em_bfv_is_secret_key(o.bfv, o.secret_key);
    VALGRIND_MAKE_MEM_DEFINED(&is_key, sizeof is_key);
    CHECK(is_key && new_reports() == 0);

    /* The one branch is on whether it succeeded, which the compiler may test in two steps. */
    em_error error;
    VALGRIND_MAKE_MEM_DEFINED(ciphertext, words * sizeof *ciphertext);
    CHECK(em_bfv_decrypt(o.bfv, plaintext, ciphertext, o.secret_key, &error) == 0);
    unsigned outcomes = new_reports();
    CHECK(outcomes == 1 || outcomes == 2);
    em_bfv_decode(o.bfv, (int64_t *)values, n, plaintext, true);
    CHECK(new_reports() == 0);

    if (o.secret_key[0] % 2)
        puts("odd");
    CHECK(new_reports() == 1);
    free_owner(&o);
}

int main(int argc, char **argv)
{
    (void)argc;
    if (!RUNNING_ON_VALGRIND) {
        execlp("valgrind", "valgrind", "--quiet", argv[0], NULL);
        perror("valgrind");
        return 1;
    }
    size_t count;
    const em_back_end *back_ends = em_back_ends(&count);
    for (size_t i = 0; i < count; i++) {
        use_kernels(&back_ends[i]);
        test_owner(PARAMETERS(4096, -17, 49, 60));
    }
    return 0;
}
