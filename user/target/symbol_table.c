/* The symbols of a libjvm take about 6 MB, and we want a few dozen of them. So only an 8-byte fingerprint of
 * each name is kept, and a search reads from the file the few symbols whose fingerprint fits. Byte i of a
 * fingerprint hashes characters 8i to 8i+7 of the name, so that a prefix determines the low bytes. */
#include "target/symbol_table.h"

#include <stdint.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_SYMBOLS = 1 << 19,
    MAX_NAMES_BYTES = 64 << 20,
    FINGERPRINT_WORDS = sizeof(uint64_t),
    SYMBOLS_PER_READ = 2048,
};

struct symbol_table {
    int fd;
    uint64_t symbols_offset;
    uint64_t names_offset, names_bytes;
    size_t count;
    uint64_t fingerprints[];
};

static uint64_t fingerprint_of(const char *name, size_t readable_bytes)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    uint64_t words[FINGERPRINT_WORDS] = {0};
    memcpy(words, name, strnlen(name, MIN(readable_bytes, sizeof(words))));

    uint64_t fingerprint = 0;
    for (int i = 0; i < FINGERPRINT_WORDS; i++)
        fingerprint |= (words[i] * golden_ratio >> 56) << (8 * i);
    return fingerprint;
}

static uint64_t known_fingerprint_bits(const struct symbol_search *search)
{
    size_t whole_words = strlen(search->text) / sizeof(uint64_t);
    if (search->match == SYMBOL_EXACT || whole_words >= FINGERPRINT_WORDS)
        return UINT64_MAX;
    return (UINT64_C(1) << (8 * whole_words)) - 1;
}

static const Elf_Data *read_section(Elf_Scn *section, size_t max_bytes)
{
    const Elf64_Shdr *header = elf64_getshdr(section);
    if (!header || header->sh_size > max_bytes || (header->sh_flags & SHF_COMPRESSED))
        return NULL;
    const Elf_Data *data = elf_getdata(section, NULL);
    return data && data->d_buf ? data : NULL;
}

struct symbol_table *symbol_table_new(int fd, Elf *elf, Elf_Scn *section)
{
    const Elf_Data *symbols = read_section(section, MAX_SYMBOLS * sizeof(Elf64_Sym));
    if (!symbols)
        return NULL;
    Elf_Scn *names_section = elf_getscn(elf, elf64_getshdr(section)->sh_link);
    const Elf_Data *names = read_section(names_section, MAX_NAMES_BYTES);
    if (!names)
        return NULL;

    size_t count = symbols->d_size / sizeof(Elf64_Sym);
    struct symbol_table *table = g_malloc0(sizeof(*table) + count * sizeof(table->fingerprints[0]));
    table->fd = fd;
    table->symbols_offset = elf64_getshdr(section)->sh_offset;
    table->names_offset = elf64_getshdr(names_section)->sh_offset;
    table->names_bytes = names->d_size;
    table->count = count;
    for (size_t i = 0; i < count; i++) {
        size_t name = ((const Elf64_Sym *)symbols->d_buf)[i].st_name;
        if (name < names->d_size)
            table->fingerprints[i] = fingerprint_of((const char *)names->d_buf + name, names->d_size - name);
    }
    return table;
}

void symbol_table_free(struct symbol_table *table)
{
    g_free(table);
}

static bool has_address(const Elf64_Sym *symbol)
{
    int type = ELF64_ST_TYPE(symbol->st_info);
    return (type == STT_FUNC || type == STT_OBJECT || type == STT_NOTYPE) && symbol->st_shndx != SHN_UNDEF &&
           symbol->st_shndx < SHN_LORESERVE;
}

static bool read_candidate(const struct symbol_table *table, size_t index, struct symbol_search *search)
{
    Elf64_Sym *symbol = &search->symbol;
    if (pread(table->fd, symbol, sizeof(*symbol), table->symbols_offset + index * sizeof(*symbol)) !=
        sizeof(*symbol))
        return false;
    if (!has_address(symbol) || symbol->st_name >= table->names_bytes)
        return false;

    size_t wanted = MIN(sizeof(search->name), table->names_bytes - symbol->st_name);
    ssize_t got = pread(table->fd, search->name, wanted, table->names_offset + symbol->st_name);
    return got > 0 && memchr(search->name, '\0', got);
}

static bool name_matches(const struct symbol_search *search)
{
    if (search->match == SYMBOL_PREFIX)
        return g_str_has_prefix(search->name, search->text);
    return strcmp(search->name, search->text) == 0;
}

bool symbol_table_next(const struct symbol_table *table, struct symbol_search *search)
{
    if (!table)
        return false;

    uint64_t known_bits = known_fingerprint_bits(search);
    uint64_t wanted = fingerprint_of(search->text, strlen(search->text)) & known_bits;
    for (size_t i = search->next_index; i < table->count; i++) {
        if ((table->fingerprints[i] & known_bits) == wanted && read_candidate(table, i, search) &&
            name_matches(search)) {
            search->next_index = i + 1;
            return true;
        }
    }
    return false;
}

bool symbol_table_function_at(const struct symbol_table *table, uint64_t link_address,
                              struct symbol_search *found)
{
    Elf64_Sym symbols[SYMBOLS_PER_READ];
    for (size_t first = 0; first < table->count; first += SYMBOLS_PER_READ) {
        ssize_t got =
            pread(table->fd, symbols, sizeof(symbols), table->symbols_offset + first * sizeof(*symbols));

        for (ssize_t i = 0; i < got / (ssize_t)sizeof(*symbols) && first + i < table->count; i++) {
            if (ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC &&
                link_address - symbols[i].st_value < symbols[i].st_size &&
                read_candidate(table, first + i, found))
                return true;
        }
    }
    return false;
}
