#include "job/directory.h"

#include "base/hex.h"
#include "job/mpich.h"
#include "net/location.h"

/* An entry is stored in hex, in parts that fit any PMI's values; a short part is the last. */
#define PART_BYTES 120
#define KEY_BYTES 64

static bool has_failed;

/* Sessions can start MPI again, with new addresses. So their entries are named by a count. */
static char address_name[16];

static void make_key(char key[KEY_BYTES], const char *name, int rank, size_t offset)
{
    snprintf(key, KEY_BYTES, "empich-%s-%d-%zu", name, rank, offset / PART_BYTES);
}

void em_directory_put(const char *name, const void *bytes, size_t size)
{
    for (size_t offset = 0; offset <= size; offset += PART_BYTES) {
        char key[KEY_BYTES], value[2 * PART_BYTES + 2] = "x";
        make_key(key, name, MPIR_Process.rank, offset);
        em_hex_encode(value + 1, (const uint8_t *)bytes + offset,
                      MPL_MIN(PART_BYTES, size - offset));
        has_failed |= MPIR_pmi_kvs_put(key, value) != MPI_SUCCESS;
    }
}

int em_directory_wait_for_all(em_error *error)
{
    if (!has_failed && MPIR_pmi_barrier() == MPI_SUCCESS)
        return 0;
    return em_fail(error,
                   "rank %d cannot reach the other ranks through the launcher. Start the job with "
                   "mpiexec, or with a launcher that speaks PMI.",
                   MPIR_Process.rank);
}

size_t em_directory_get(const char *name, int rank, void *bytes, size_t capacity)
{
    size_t size = 0;
    for (size_t part = PART_BYTES; part == PART_BYTES; size += part) {
        char key[KEY_BYTES], value[2 * PART_BYTES + 4] = "";
        make_key(key, name, rank, size);
        if (MPIR_pmi_kvs_get(rank, key, value, sizeof value - 1) != MPI_SUCCESS || !value[0])
            return 0;
        size_t digits = strlen(value + 1);
        part = digits / 2;
        if (size + part > capacity ||
            !em_hex_decode((uint8_t *)bytes + size, part, value + 1, digits))
            return 0;
    }
    return size;
}

int em_directory_publish(const em_address *address, em_error *error)
{
    static int starts;
    snprintf(address_name, sizeof address_name, "%d", ++starts);
    char entry[EM_ENTRY_MAX_BYTES];
    em_directory_put(address_name, entry, em_location_write(entry, address));
    return em_directory_wait_for_all(error);
}

void em_directory_locate(int rank, em_location *location)
{
    char entry[EM_ENTRY_MAX_BYTES];
    MPID_THREAD_CS_ENTER(VCI, MPIR_THREAD_VCI_PMI_MUTEX);
    size_t size = em_directory_get(address_name, rank, entry, sizeof entry);
    MPID_THREAD_CS_EXIT(VCI, MPIR_THREAD_VCI_PMI_MUTEX);
    em_location_read(location, entry, size);
}
