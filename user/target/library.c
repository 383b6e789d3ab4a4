#include "target/library.h"

#include <elfutils/libdwelf.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "bpf/arch.h"
#include "target/symbol_table.h"

enum {
    MAX_PROGRAM_HEADERS = 256,
    MAX_SECTION_NAMES_BYTES = 64 << 10,
    MAX_MARKS_BYTES = 32 << 20, /* Fedora's build notes take megabytes */
};

struct library {
    int fd;
    char *path, *probe_path;
    uint64_t load_bias;
    GArray *code_segments; /* Elf64_Phdr */
    struct symbol_table *dynsym, *symtab;
    GStringChunk *function_names;
    bool has_usdt;
    struct library_marks marks;
    struct library *symbols_from; /* owns `symtab`, if that came from another file */
};

bool library_is_mapped(const struct process *process, const char *file_name)
{
    g_autoptr(GArray) mappings = mappings_find_code(process, file_name, NULL);
    return mappings && mappings->len > 0;
}

static bool fail_as_damaged(const struct library *library, GError **error)
{
    return fail(error, "%s is damaged, or is not an ELF library. Reinstall the JDK and restart the JVM.",
                library->path);
}

/* libelf allocates for every header that a file claims, so those counts are bounded before it sees the file.
 */
static bool check_file(const struct library *library, GError **error)
{
    struct stat status;
    Elf64_Ehdr header;
    if (fstat(library->fd, &status) != 0 ||
        pread(library->fd, &header, sizeof(header), 0) != sizeof(header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return fail_as_damaged(library, error);
    if (status.st_size > LIBRARY_BYTES_LIMIT)
        return fail(error, "%s is larger than 2 GB. Use a JDK whose debug information is in separate files.",
                    library->path);
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
        header.e_machine != ARCH_ELF_MACHINE)
        return fail(error, "%s is not built for " ARCH_NAME ". Run the program on a JDK that is.",
                    library->path);

    bool has_extended_section_count = header.e_shnum == 0 && header.e_shoff != 0;
    if (has_extended_section_count || header.e_phnum > MAX_PROGRAM_HEADERS)
        return fail_as_damaged(library, error);
    return true;
}

static bool read_code_segments(struct library *library, Elf *elf)
{
    size_t count;
    const Elf64_Phdr *segments = elf64_getphdr(elf);
    if (!segments || elf_getphdrnum(elf, &count) != 0 || count > MAX_PROGRAM_HEADERS)
        return false;
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == PT_LOAD && (segments[i].p_flags & PF_X))
            g_array_append_val(library->code_segments, segments[i]);
    return true;
}

static bool holds_usdt_notes(const Elf64_Shdr *header, int fd)
{
    static const char owner[] = "stapsdt";
    char found[sizeof(owner)];

    return header->sh_type == SHT_NOTE &&
           pread(fd, found, sizeof(found), (off_t)(header->sh_offset + sizeof(Elf64_Nhdr))) ==
               sizeof(found) &&
           memcmp(found, owner, sizeof(owner)) == 0;
}

static bool read_sections(struct library *library, Elf *elf)
{
    for (Elf_Scn *section = elf_nextscn(elf, NULL); section; section = elf_nextscn(elf, section)) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        if (!header)
            return false;
        library->has_usdt |= holds_usdt_notes(header, library->fd);
        if (header->sh_type != SHT_SYMTAB && header->sh_type != SHT_DYNSYM)
            continue;

        struct symbol_table **table = header->sh_type == SHT_SYMTAB ? &library->symtab : &library->dynsym;
        if (*table || !(*table = symbol_table_new(library->fd, elf, section)))
            return false;
    }
    return library->symtab || library->dynsym;
}

/* To find the marks, libdw loads the section names, every note and the debug link, whatever their size. */
static bool marks_are_small(Elf *elf)
{
    size_t names_index, room = MAX_MARKS_BYTES;
    const Elf64_Shdr *names =
        elf_getshdrstrndx(elf, &names_index) == 0 ? elf64_getshdr(elf_getscn(elf, names_index)) : NULL;

    if (!names || names->sh_size > MAX_SECTION_NAMES_BYTES || (names->sh_flags & SHF_COMPRESSED))
        return false;
    for (Elf_Scn *section = elf_nextscn(elf, NULL); section; section = elf_nextscn(elf, section)) {
        const Elf64_Shdr *header = elf64_getshdr(section);

        if (header->sh_type != SHT_NOTE &&
            g_strcmp0(elf_strptr(elf, names_index, header->sh_name), ".gnu_debuglink") != 0)
            continue;
        if (header->sh_size > room)
            return false;
        room -= header->sh_size;
    }
    return true;
}

static void read_marks(struct library_marks *marks, Elf *elf)
{
    const void *id;
    ssize_t bytes = dwelf_elf_gnu_build_id(elf, &id);
    const char *link = dwelf_elf_gnu_debuglink(elf, &marks->link_crc);

    for (ssize_t i = 0; i < MIN(bytes, (ssize_t)sizeof(marks->build_id) / 2); i++)
        g_snprintf(marks->build_id + 2 * i, 3, "%02x", ((const uint8_t *)id)[i]);
    if (link && !strchr(link, '/'))
        g_strlcpy(marks->link, link, sizeof(marks->link));
}

static bool read_elf(struct library *library, GError **error)
{
    elf_version(EV_CURRENT);
    /* Not ELF_C_READ_MMAP: the file's owner could truncate it and kill us with SIGBUS. */
    Elf *elf = elf_begin(library->fd, ELF_C_READ, NULL);
    bool ok = elf && read_code_segments(library, elf) && read_sections(library, elf);
    if (ok && marks_are_small(elf))
        read_marks(&library->marks, elf);
    elf_end(elf);
    return ok || fail_as_damaged(library, error);
}

/* The loader maps just the pages of a code segment, and musl's the gap after it. Any other view of the file
 * says nothing about the bias. */
static bool find_load_bias(struct library *library, const struct mapping *mapping, GError **error)
{
    uint64_t mapped_end = mapping->file_offset + (mapping->end - mapping->start), page = getpagesize();
    for (guint i = 0; i < library->code_segments->len; i++) {
        const Elf64_Phdr *segment = &g_array_index(library->code_segments, Elf64_Phdr, i);
        uint64_t pages_start = segment->p_offset & -page;
        uint64_t pages_end = (segment->p_offset + segment->p_filesz + page - 1) & -page;
        if (mapping->file_offset >= pages_start && mapped_end <= pages_end + segment->p_align) {
            library->load_bias = mapping->start - mapping->file_offset + segment->p_offset - segment->p_vaddr;
            return true;
        }
    }
    return fail(error, "%s is mapped, but not loaded as a library. If the JVM is still starting, try again.",
                library->path);
}

struct library *library_read(int fd, const char *path, GError **error)
{
    struct library *library;

    if (fd < 0)
        return NULL;
    library = g_new(struct library, 1);
    *library = (struct library){
        .fd = fd,
        .path = g_strdup(path),
        .probe_path = g_strdup_printf("/proc/self/fd/%d", fd),
        .code_segments = g_array_new(false, false, sizeof(Elf64_Phdr)),
        .function_names = g_string_chunk_new(1024),
    };
    if (!check_file(library, error) || !read_elf(library, error))
        g_clear_pointer(&library, library_free);
    return library;
}

struct library *library_open_mapping(const struct process *process, const struct mapping *mapping,
                                     GError **error)
{
    struct library *library = library_read(mapping_open(process, mapping, error), mapping->path, error);

    if (library && !find_load_bias(library, mapping, error))
        g_clear_pointer(&library, library_free);
    return library;
}

struct library *library_open_unloaded(const struct process *process, const char *path, GError **error)
{
    return library_read(process_open_file(process, path, error), path, error);
}

struct library *library_open(const struct process *process, const char *file_name, GError **error)
{
    g_autoptr(GArray) mappings = mappings_find_code(process, file_name, error);
    if (!mappings)
        return NULL;

    struct library *library = NULL;
    for (guint i = 0; i < mappings->len && !library; i++) {
        bool is_last_chance = i + 1 == mappings->len;
        library = library_open_mapping(process, &g_array_index(mappings, struct mapping, i),
                                       is_last_chance ? error : NULL);
    }
    if (mappings->len == 0)
        fail(error, "the process has not loaded %s. Check that it is a running JVM.", file_name);
    return library;
}

void library_free(struct library *library)
{
    if (!library)
        return;
    symbol_table_free(library->dynsym);
    if (library->symbols_from)
        library_free(library->symbols_from);
    else
        symbol_table_free(library->symtab);
    g_string_chunk_free(library->function_names);
    g_array_unref(library->code_segments);
    g_free(library->probe_path);
    g_free(library->path);
    close(library->fd);
    g_free(library);
}

const char *library_path(const struct library *library)
{
    return library->path;
}

const char *library_probe_path(const struct library *library)
{
    return library->probe_path;
}

bool library_has_symtab(const struct library *library)
{
    return library->symtab != NULL;
}

const struct library_marks *library_marks(const struct library *library)
{
    return &library->marks;
}

static uLong crc_of_range(int fd, uLong crc, uint64_t offset, uint64_t bytes)
{
    uint8_t block[1 << 16];

    for (ssize_t got; bytes && (got = pread(fd, block, MIN(bytes, sizeof(block)), (off_t)offset)) > 0;
         offset += got, bytes -= got)
        crc = crc32(crc, block, got);
    return crc;
}

uint32_t library_crc(const struct library *library)
{
    return crc_of_range(library->fd, 0, 0, LIBRARY_BYTES_LIMIT);
}

uint32_t library_code_crc(const struct library *library)
{
    uLong crc = 0;

    for (guint i = 0; i < library->code_segments->len; i++) {
        const Elf64_Phdr *segment = &g_array_index(library->code_segments, Elf64_Phdr, i);
        /* Stripping changes the ELF header, which an old linker puts in the code's segment. */
        uint64_t skipped = segment->p_offset ? 0 : MIN(segment->p_filesz, sizeof(Elf64_Ehdr));

        crc = crc32(crc, (const uint8_t *)&segment->p_vaddr, sizeof(segment->p_vaddr));
        crc =
            crc_of_range(library->fd, crc, segment->p_offset + skipped,
                         MIN(segment->p_filesz - skipped, LIBRARY_BYTES_LIMIT / library->code_segments->len));
    }
    return crc;
}

void library_adopt_symbols(struct library *library, struct library *symbols)
{
    library->symbols_from = symbols;
    library->symtab = symbols->symtab;
}

bool library_has_usdt(const struct library *library)
{
    return library->has_usdt;
}

uint64_t library_address(const struct library *library, const char *symbol)
{
    struct symbol_search exported = {.text = symbol, .match = SYMBOL_EXACT};
    if (symbol_table_next(library->dynsym, &exported))
        return library->load_bias + exported.symbol.st_value;

    struct symbol_search internal = {.text = symbol, .match = SYMBOL_EXACT};
    if (symbol_table_next(library->symtab, &internal))
        return library->load_bias + internal.symbol.st_value;
    return 0;
}

static bool is_whole_function(const struct symbol_search *search)
{
    return ELF64_ST_TYPE(search->symbol.st_info) == STT_FUNC && !strstr(search->name, ".cold") &&
           !strstr(search->name, ".part") && !strstr(search->name, ".localalias");
}

static bool find_code_offset(const struct library *library, uint64_t link_address, uint64_t *file_offset)
{
    for (guint i = 0; i < library->code_segments->len; i++) {
        const Elf64_Phdr *segment = &g_array_index(library->code_segments, Elf64_Phdr, i);
        if (link_address - segment->p_vaddr < segment->p_filesz) {
            *file_offset = link_address - segment->p_vaddr + segment->p_offset;
            return true;
        }
    }
    return false;
}

static bool describe_function(const struct library *library, const struct symbol_search *search,
                              struct function *function)
{
    function->symbol = g_string_chunk_insert_const(library->function_names, search->name);
    function->address = library->load_bias + search->symbol.st_value;
    function->is_clone =
        strstr(search->name, ".isra") || strstr(search->name, ".constprop") || strstr(search->name, ".clone");
    function->bytes = search->symbol.st_size;
    return find_code_offset(library, search->symbol.st_value, &function->file_offset);
}

size_t library_functions(const struct library *library, const char *name, struct function *found,
                         size_t capacity)
{
    const struct symbol_table *tables[] = {library->dynsym, library->symtab};
    g_autoptr(GHashTable) seen_offsets = g_hash_table_new(NULL, NULL);
    size_t count = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        struct symbol_search search = {.text = name,
                                       .match = g_str_has_prefix(name, "_Z") ? SYMBOL_PREFIX : SYMBOL_EXACT};
        uint64_t offset;

        while (count <= capacity && symbol_table_next(tables[i], &search)) {
            if (!is_whole_function(&search) || !find_code_offset(library, search.symbol.st_value, &offset) ||
                !g_hash_table_add(seen_offsets, GSIZE_TO_POINTER(offset)))
                continue;
            if (count < capacity)
                describe_function(library, &search, &found[count]);
            count++;
        }
    }
    return count;
}

bool library_function_at(const struct library *library, uint64_t address, struct function *found)
{
    struct symbol_search search;

    return symbol_table_function_at(library->symtab ?: library->dynsym, address - library->load_bias,
                                    &search) &&
           describe_function(library, &search, found);
}

bool library_read_code(const struct library *library, const struct function *function, uint8_t *into)
{
    return pread(library->fd, into, function->bytes, (off_t)function->file_offset) ==
           (ssize_t)function->bytes;
}
