#include "tools/info/binary.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const char *bytes;
    size_t size;
} image;

/* The `size` bytes at `offset`, or nothing if the file does not hold them all. */
static image part_of(image file, uint64_t offset, uint64_t size)
{
    if (offset > file.size || size > file.size - offset)
        return (image){file.bytes, 0};
    return (image){file.bytes + offset, size};
}

/* Copies entry `index` of a table, which need not be aligned. False past the table's end. */
static bool read_entry(image table, size_t index, void *entry, size_t size)
{
    if (index >= table.size / size)
        return false;
    memcpy(entry, table.bytes + index * size, size);
    return true;
}

static bool is_named(image names, const Elf64_Sym *symbol, const char *name)
{
    image text = part_of(names, symbol->st_name, strlen(name) + 1);
    return text.size > 0 && memcmp(text.bytes, name, text.size) == 0;
}

static void read_symbols(em_binary *binary, image symbols, image names)
{
    Elf64_Sym symbol;
    for (size_t i = 0; read_entry(symbols, i, &symbol, sizeof symbol); i++) {
        if (symbol.st_shndx == SHN_UNDEF)
            continue;
        /* Profiling tools define MPI_ names, and some define PMPI_Init. */
        binary->implements_mpi |= is_named(names, &symbol, "PMPI_Comm_rank") ||
                                  is_named(names, &symbol, "PMPI_Comm_size") ||
                                  is_named(names, &symbol, "PMPI_Send");
        binary->is_encrypted_mpich |= is_named(names, &symbol, "MPIX_Query_encryption_support");
    }
}

static em_binary read_elf(image file)
{
    em_binary binary = {0};
    Elf64_Ehdr header;
    if (!read_entry(file, 0, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return binary;

    Elf64_Phdr segment;
    image segments = part_of(file, header.e_phoff, header.e_phnum * sizeof segment);
    for (size_t i = 0; read_entry(segments, i, &segment, sizeof segment); i++)
        binary.is_executable |= segment.p_type == PT_INTERP;

    Elf64_Shdr section, names;
    image sections = part_of(file, header.e_shoff, header.e_shnum * sizeof section);
    for (size_t i = 0; read_entry(sections, i, &section, sizeof section); i++)
        if ((section.sh_type == SHT_DYNSYM || section.sh_type == SHT_SYMTAB) &&
            read_entry(sections, section.sh_link, &names, sizeof names))
            read_symbols(&binary, part_of(file, section.sh_offset, section.sh_size),
                         part_of(file, names.sh_offset, names.sh_size));
    return binary;
}

em_binary em_binary_inspect(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return (em_binary){0};
    struct stat status;
    size_t size = fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    if (bytes == MAP_FAILED)
        return (em_binary){0};
    em_binary binary = read_elf((image){bytes, size});
    munmap(bytes, size);
    return binary;
}
