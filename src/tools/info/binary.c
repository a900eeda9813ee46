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

typedef struct {
    em_binary_visitor *visit;
    void *context;
} visitor;

static void tell(visitor to, em_binary_mention how, image names, uint64_t offset)
{
    if (offset < names.size && memchr(names.bytes + offset, '\0', names.size - offset))
        to.visit(how, names.bytes + offset, to.context);
}

static void read_symbols(visitor to, image symbols, image names, bool are_dynamic)
{
    Elf64_Sym symbol;
    for (size_t i = 0; read_entry(symbols, i, &symbol, sizeof symbol); i++) {
        if (symbol.st_shndx != SHN_UNDEF)
            tell(to, are_dynamic ? EM_BINARY_EXPORTS : EM_BINARY_HOLDS, names, symbol.st_name);
        else if (are_dynamic && ELF64_ST_BIND(symbol.st_info) == STB_GLOBAL)
            tell(to, EM_BINARY_IMPORTS, names, symbol.st_name);
    }
}

static void read_dependencies(visitor to, image entries, image names)
{
    Elf64_Dyn entry;
    for (size_t i = 0; read_entry(entries, i, &entry, sizeof entry); i++) {
        if (entry.d_tag == DT_NEEDED)
            tell(to, EM_BINARY_NEEDS, names, entry.d_un.d_val);
        else if (entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH)
            tell(to, EM_BINARY_SEARCHES, names, entry.d_un.d_val);
    }
}

static void read_elf(visitor to, image file)
{
    Elf64_Ehdr header;
    if (!read_entry(file, 0, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return;

    Elf64_Phdr segment;
    image segments = part_of(file, header.e_phoff, header.e_phnum * sizeof segment);
    for (size_t i = 0; read_entry(segments, i, &segment, sizeof segment); i++)
        if (segment.p_type == PT_INTERP)
            tell(to, EM_BINARY_LOADER, file, segment.p_offset);

    Elf64_Shdr section, linked;
    image sections = part_of(file, header.e_shoff, header.e_shnum * sizeof section);
    for (size_t i = 0; read_entry(sections, i, &section, sizeof section); i++) {
        if (!read_entry(sections, section.sh_link, &linked, sizeof linked))
            continue;
        image table = part_of(file, section.sh_offset, section.sh_size);
        image names = part_of(file, linked.sh_offset, linked.sh_size);
        if (section.sh_type == SHT_DYNAMIC)
            read_dependencies(to, table, names);
        else if (section.sh_type == SHT_DYNSYM || section.sh_type == SHT_SYMTAB)
            read_symbols(to, table, names, section.sh_type == SHT_DYNSYM);
    }
}

void em_binary_visit(const char *path, em_binary_visitor *visit, void *context)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return;
    struct stat status;
    size_t size = fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    if (bytes == MAP_FAILED)
        return;
    read_elf((visitor){visit, context}, (image){bytes, size});
    munmap(bytes, size);
}

void em_binary_note(em_binary_mention how, const char *name, void *summary)
{
    em_binary *binary = summary;
    binary->is_executable |= how == EM_BINARY_LOADER;
    if (how != EM_BINARY_EXPORTS && how != EM_BINARY_HOLDS)
        return;
    /* Profiling tools define MPI_ names, and some define PMPI_Init. */
    binary->implements_mpi |= strcmp(name, "PMPI_Comm_rank") == 0 ||
                              strcmp(name, "PMPI_Comm_size") == 0 || strcmp(name, "PMPI_Send") == 0;
    binary->is_encrypted_mpich |= strcmp(name, "MPIX_Query_encryption_support") == 0;
}

em_binary em_binary_inspect(const char *path)
{
    em_binary binary = {0};
    em_binary_visit(path, em_binary_note, &binary);
    return binary;
}

bool em_binary_has_mpi_name(const char *path)
{
    static const char *const stems[] = {"libmpi.so",      "libmpich.so",   "libmpi_abi.so",
                                        "libmpi_cray.so", "libmpi_ibm.so", "libmpitrampoline.so"};
    for (size_t i = 0; i < sizeof stems / sizeof *stems; i++)
        if (strncmp(basename(path), stems[i], strlen(stems[i])) == 0)
            return true;
    return false;
}
