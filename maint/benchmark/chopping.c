/* Seals a message in the chunks that src/net would choose, with no wire, so that the
 * cipher is the bottleneck. Prints the speed on one thread and on more. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/workers.h"
#include "net/buffer.h"
#include "net/chop.h"
#include "protocol/record.h"

#define MESSAGE_BYTES ((size_t)4 << 20)
#define TRIALS 41

static uint8_t message[MESSAGE_BYTES], frames[EM_BUFFER_BYTES];

static void seal_segment(void *records, int index)
{
    em_record_seal((em_record *)records + index);
}

static double time_sealing(em_cipher *cipher, em_chop chop)
{
    double start = em_now();
    for (size_t offset = 0; offset < MESSAGE_BYTES;) {
        em_record records[EM_THREADS_MAX];
        int count = 0;
        for (; count < chop.segments && offset < MESSAGE_BYTES; count++) {
            records[count] = (em_record){
                .kind = EM_RECORD_SEGMENT,
                .size = em_min_size(chop.segment_bytes, MESSAGE_BYTES - offset),
                .frame = frames + (size_t)count * (chop.segment_bytes + EM_RECORD_OVERHEAD_MAX),
                .plain = message + offset};
            em_record_reserve(cipher, &records[count]);
            offset += records[count].size;
        }
        em_workers_run(chop.threads, count, seal_segment, records);
    }
    return em_now() - start;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_speed(em_aead_type type, em_provider provider, int threads)
{
    static const uint8_t throwaway_key[EM_KEY_BYTES];
    em_cipher cipher;
    em_cipher_init(&cipher, type, throwaway_key, EM_REKEY_BYTES_MAX);
    if (type == EM_AES_256_GCM)
        em_aead_init_with(&cipher.aead, throwaway_key, provider);
    em_chop_costs costs = {EM_SEND_SECONDS, em_chop_measure_cipher(type)};
    em_chop chop = em_chop_plan(&costs, MESSAGE_BYTES, threads, 0, false);
    double seconds[TRIALS];
    for (int i = 0; i < TRIALS; i++)
        seconds[i] = time_sealing(&cipher, chop);
    qsort(seconds, TRIALS, sizeof *seconds, compare);
    return MESSAGE_BYTES / seconds[TRIALS / 2];
}

static void print_speeds(em_aead_type type, em_provider provider)
{
    int most = (int)fmin((double)sysconf(_SC_NPROCESSORS_ONLN), EM_THREADS_MAX);
    const char *name = type == EM_AES_256_GCM ? em_provider_name(provider) : em_aead_name(type);
    double single = 0;
    for (int threads = 1; threads <= most; threads *= 2) {
        double speed = median_speed(type, provider, threads);
        single = threads == 1 ? speed : single;
        printf("%-10s %2d threads %6.1f GB/s %5.2f times one thread\n", name, threads, speed / 1e9,
               speed / single);
    }
}

int main(void)
{
    em_random(message, sizeof message);
    if (em_provider_best() != EM_PROVIDER_BORINGSSL)
        print_speeds(EM_AES_256_GCM, EM_PROVIDER_BORINGSSL);
    for (em_aead_type type = 0; type < EM_AEAD_TYPES; type++) {
        if (!em_aead_obstacle(type))
            print_speeds(type, em_aead_provider(type));
    }
    em_workers_stop();
    return 0;
}
