/* BFV's parameters: what is refused, and that the defaults are SEAL's. */
#include "../support/bfv_model.h"

static em_error error;

static bool refused(int result, const char *cause)
{
    return result != 0 && strstr(error.text, cause);
}

static bool check_says(em_bfv_parameters parameters, const char *cause)
{
    return refused(em_bfv_check_parameters(&parameters, &error), cause) &&
           !em_bfv_create(&parameters, NULL, &error);
}

static void test_bad_parameters(void)
{
    const uint64_t a = 0xffffee001, b = 0xffffc4001;
    CHECK(check_says((em_bfv_parameters){4097, 3, 2, {a, b}}, "power of two"));
    CHECK(check_says((em_bfv_parameters){65536, 3, 2, {a, b}}, "power of two"));
    CHECK(check_says((em_bfv_parameters){4096, 3, 0, {a, b}}, "0 primes"));
    CHECK(check_says((em_bfv_parameters){4096, 3, 65, {a, b}}, "65 primes"));
    CHECK(check_says((em_bfv_parameters){4096, 3, 2, {a, 8193}}, "must be a prime"));
    CHECK(check_says((em_bfv_parameters){4096, 3, 2, {a, 12289}}, "1 modulo 8192"));
    CHECK(check_says((em_bfv_parameters){4096, 3, 2, {a, a}}, "twice"));
    CHECK(check_says((em_bfv_parameters){2048, 3, 2, {a, b}}, "128-bit"));
    CHECK(check_says((em_bfv_parameters){4096, 1, 2, {a, b}}, "from 2 to"));
    CHECK(check_says((em_bfv_parameters){4096, 2 * b, 2, {a, b}}, "multiple"));
    CHECK(check_says((em_bfv_parameters){4096, a + 1, 2, {a, b}}, "does not fit"));

    em_bfv_parameters p;
    const int too_many[] = {44, 44, 44, 44, 43}, too_small[] = {14}, too_large[] = {61};
    CHECK(refused(em_bfv_parameters_from_bits(&p, 8192, too_many, 5, 2, 0, &error), "most 218"));
    CHECK(refused(em_bfv_parameters_from_bits(&p, 8192, too_small, 1, 2, 0, &error), "too few"));
    CHECK(refused(em_bfv_parameters_from_bits(&p, 8192, too_large, 1, 2, 0, &error), "not 61"));
    CHECK(refused(em_bfv_parameters_for_degree(&p, 2048, 2, 0, &error), "4096 or more"));
    CHECK(refused(em_bfv_parameters_for_depth(&p, -1, 2, 0, &error), "0 or more"));
    CHECK(refused(em_bfv_parameters_for_depth(&p, 100, 0, 20, &error), "out of reach"));
    CHECK(refused(em_bfv_parameters_for_depth(&p, 1, 0, 61, &error), "not 61"));

    p = PARAMETERS(4096, 3, 36, 36);
    CHECK(setenv("EMPICH_BFV_KERNELS", "abacus", 1) == 0);
    CHECK(!em_bfv_create(&p, NULL, &error) && strstr(error.text, "'abacus'"));
    CHECK(unsetenv("EMPICH_BFV_KERNELS") == 0);
}

/* The first and last primes of SEAL 4.4's BFVDefault, and its Batching(degree, 20). */
static void test_defaults(void)
{
    const uint64_t seal[][5] = {{4096, 3, 0xffffee001, 0x1ffffe0001, 1032193},
                                {8192, 5, 0x7fffffd8001, 0xfffffebc001, 1032193},
                                {16384, 9, 0xfffffffd8001, 0x1ffffffe48001, 786433},
                                {32768, 16, 0x7fffffffe90001, 0xfffffffff70001, 786433}};
    for (size_t i = 0; i < COUNT(seal); i++) {
        em_bfv_parameters p;
        CHECK(em_bfv_parameters_for_degree(&p, seal[i][0], 0, 20, &error) == 0);
        CHECK(p.prime_count == seal[i][1] && p.plain_modulus == seal[i][4]);
        CHECK(p.primes[0] == seal[i][2] && p.primes[p.prime_count - 1] == seal[i][3]);
    }
}

int main(void)
{
    test_bad_parameters();
    test_defaults();
    return 0;
}
