#include "tools/info/ciphers.h"

#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "crypto/aead.h"

enum { LARGE_RECORD = 64 << 10, SMALL_RECORD = 64, BATCHES = 20, SEALS_PER_BATCH = 100 };

/* Less is within the noise, and is no reason to change. */
#define CLEARLY_FASTER 1.2

static const char *const remarks[EM_AEAD_TYPES] = {
    [EM_AES_256_GCM] = "the only NIST mode of the three",
    [EM_AEGIS_256] = "not a NIST mode",
    [EM_AEGIS_128L] = "not a NIST mode, and its key has 128 bits"};

/* Seconds to seal one record of `size` bytes, in the fastest batch. The key protects nothing. */
static double time_sealing(em_aead_type type, size_t size)
{
    static uint8_t plain[LARGE_RECORD];
    static uint8_t sealed[LARGE_RECORD];
    uint8_t tag[EM_TAG_MAX_BYTES];
    em_aead aead;
    em_aead_init_as(&aead, (uint8_t[EM_KEY_BYTES]){0}, type);

    uint64_t counter = 0;
    double fastest = INFINITY;
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = em_now();
        for (int i = 0; i < SEALS_PER_BATCH; i++)
            em_aead_seal(&aead, em_nonce_from_counter(counter++), NULL, 0, plain, size, sealed,
                         tag);
        fastest = fmin(fastest, em_now() - start);
    }
    return fastest / SEALS_PER_BATCH;
}

static json_object *measure_speed(em_aead_type type)
{
    json_object *speed = json_object_new_object();
    em_result_add(speed, "bytes_per_second",
                  json_object_new_int64(llround(LARGE_RECORD / time_sealing(type, LARGE_RECORD))));
    em_result_add(speed, "small_record_ns",
                  json_object_new_int64(llround(time_sealing(type, SMALL_RECORD) * 1e9)));
    return speed;
}

static json_object *describe(em_aead_type type)
{
    json_object *cipher = json_object_new_object();
    const char *obstacle = em_aead_obstacle(type);
    em_result_add(cipher, "provider",
                  json_object_new_string(em_provider_name(em_aead_provider(type))));
    em_result_add(cipher, "nist_mode", json_object_new_boolean(type == EM_AES_256_GCM));
    em_result_add(cipher, "speed", obstacle ? NULL : measure_speed(type));
    em_result_add(cipher, "unavailable", obstacle ? json_object_new_string(obstacle) : NULL);
    return cipher;
}

static json_object *cipher_in(json_object *result, em_aead_type type)
{
    return json_object_object_get(json_object_object_get(result, "ciphers"), em_aead_name(type));
}

/* NULL if the cipher is unavailable. */
static json_object *speed_of(json_object *result, em_aead_type type)
{
    return json_object_object_get(cipher_in(result, type), "speed");
}

static double gigabytes_per_second(json_object *speed)
{
    return json_object_get_double(json_object_object_get(speed, "bytes_per_second")) / 1e9;
}

void em_info_time_ciphers(json_object *result, const char *chosen, json_object *notes)
{
    json_object *ciphers = em_result_add(result, "ciphers", json_object_new_object());
    for (em_aead_type type = 0; type < EM_AEAD_TYPES; type++)
        em_result_add(ciphers, em_aead_name(type), describe(type));
    json_object *own =
        em_result_add(result, "speed", json_object_get(speed_of(result, em_aead_find(chosen))));
    for (em_aead_type type = 0; own && type < EM_AEAD_TYPES; type++) {
        double gain = gigabytes_per_second(speed_of(result, type)) / gigabytes_per_second(own);
        if (gain >= CLEARLY_FASTER)
            json_object_array_add(notes,
                                  em_result_string("MPIR_CVAR_ENCRYPT_CIPHER=%s would seal large "
                                                   "messages %.1f times as fast here; it is %s",
                                                   em_aead_name(type), gain, remarks[type]));
    }
}

void em_info_print_ciphers(json_object *result)
{
    json_object *speed = json_object_object_get(result, "speed");
    printf("%-12s %.1f GB/s on one core, %s ns for %d bytes (measured just now)\n", "speed",
           gigabytes_per_second(speed), em_result_text_of(speed, "small_record_ns"), SMALL_RECORD);
    for (em_aead_type type = 0; type < EM_AEAD_TYPES; type++) {
        printf("  %-12s ", em_aead_name(type));
        speed = speed_of(result, type);
        if (speed)
            printf("%4.1f GB/s, %3s ns (%s)\n", gigabytes_per_second(speed),
                   em_result_text_of(speed, "small_record_ns"), remarks[type]);
        else
            printf("unavailable: %s\n", em_result_text_of(cipher_in(result, type), "unavailable"));
    }
}
