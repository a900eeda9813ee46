#include "job/directory.h"

#include "job/mpich.h"
#include "net/location.h"

/* An entry is stored in hex, in parts that fit any PMI's values; a short part is the last. */
#define PART_BYTES 120

/* Sessions can initialise MPI again, and a PMI key can be set only once. */
static int generation;

static void make_key(char *key, size_t capacity, int rank, size_t offset)
{
    snprintf(key, capacity, "empich-%d-%d-%zu", generation, rank, offset / PART_BYTES);
}

int em_directory_publish(const em_address *address, em_error *error)
{
    char entry[EM_ENTRY_MAX_BYTES];
    size_t size = em_location_write(entry, address);
    generation++;
    bool failed = false;
    for (size_t offset = 0; offset <= size; offset += PART_BYTES) {
        char key[64], value[2 * PART_BYTES + 2] = "x";
        make_key(key, sizeof key, MPIR_Process.rank, offset);
        MPL_hex_encode((int)MPL_MIN(PART_BYTES, size - offset), entry + offset, value + 1);
        failed |= MPIR_pmi_kvs_put(key, value) != MPI_SUCCESS;
    }
    if (failed || MPIR_pmi_barrier() != MPI_SUCCESS)
        return em_fail(
            error,
            "rank %d cannot give its address to the launcher. Start the job with mpiexec, or "
            "with a launcher that speaks PMI.",
            MPIR_Process.rank);
    return 0;
}

/* Returns the entry's size, or 0 if it is missing or malformed. */
static size_t fetch_entry(int rank, char entry[EM_ENTRY_MAX_BYTES])
{
    size_t size = 0;
    for (size_t part = PART_BYTES; part == PART_BYTES; size += part) {
        char key[64], value[2 * PART_BYTES + 4] = "";
        make_key(key, sizeof key, rank, size);
        if (MPIR_pmi_kvs_get(rank, key, value, sizeof value - 1) != MPI_SUCCESS || !value[0])
            return 0;
        part = strspn(value + 1, "0123456789ABCDEFabcdef") / 2;
        if (size + part > EM_ENTRY_MAX_BYTES ||
            MPL_hex_decode((int)part, value + 1, entry + size) != 0)
            return 0;
    }
    return size;
}

void em_directory_locate(int rank, em_location *location)
{
    char entry[EM_ENTRY_MAX_BYTES];
    MPID_THREAD_CS_ENTER(VCI, MPIR_THREAD_VCI_PMI_MUTEX);
    size_t size = fetch_entry(rank, entry);
    MPID_THREAD_CS_EXIT(VCI, MPIR_THREAD_VCI_PMI_MUTEX);
    em_location_read(location, entry, size);
}
