#include "wire/table.h"

#include "wire/bytes.h"
#include "wire/crc32c.h"
#include "wire/snappy.h"

#define MAGIC "\x57\xfb\x80\x8b\x24\x75\x47\xdb"
enum { FOOTER_SIZE = 48, TRAILER_SIZE = 5, KEY_GROWTH = 256 };
enum { UNCOMPRESSED, SNAPPY };

typedef struct {
  Str key, value;
} Entry;
typedef Vec(Entry) Entries;

typedef struct {
  Arena *arena;
  Str content;
  // Blocks may not overlap, and keys share prefixes: these keep time and memory linear.
  size_t block_bytes_left, key_bytes_left;
  Error *error;
} Table;

static bool damaged(Table *table) { return fail(table->error, "the index is damaged"); }

static uint32_t load_u32(const char *data) {
  uint32_t value;
  memcpy(&value, data, sizeof value);
  return value;
}

// Finds the entries of the block that `handle` locates, without the restart offsets after them.
static bool open_block(Table *table, Str handle, Str *entries) {
  uint64_t offset, size;
  Str rest = table->content, before, block, trailer;
  if (!varint_read(&handle, &offset) || !varint_read(&handle, &size) ||
      !bytes_read(&rest, offset, &before) || !bytes_read(&rest, size, &block) ||
      !bytes_read(&rest, TRAILER_SIZE, &trailer) || size > table->block_bytes_left)
    return damaged(table);
  table->block_bytes_left -= size;
  Crc crc = {0};
  crc_add(&crc, (Str){block.data, block.size + 1});
  if (!crc_matches(crc, load_u32(trailer.data + 1)))
    return fail(table->error, "the index is damaged: a block has a wrong checksum");
  if (trailer.data[0] != UNCOMPRESSED && trailer.data[0] != SNAPPY)
    return fail(table->error, "the index has the unknown compression %d", trailer.data[0]);
  if ((trailer.data[0] == SNAPPY && !snappy_expand(table->arena, block, &block)) || block.size < 4)
    return damaged(table);
  size_t restarts_size = 4 * ((size_t)load_u32(block.data + block.size - 4) + 1);
  if (restarts_size > block.size) return damaged(table);
  *entries = str_slice(block, 0, block.size - restarts_size);
  return true;
}

static bool read_block(Table *table, Str handle, Entries *entries) {
  Str rest = {0}, previous = str("");
  if (!open_block(table, handle, &rest)) return false;
  while (rest.size) {
    uint64_t shared, own, value_size;
    Str suffix, value;
    if (!varint_read(&rest, &shared) || !varint_read(&rest, &own) ||
        !varint_read(&rest, &value_size) || !bytes_read(&rest, own, &suffix) ||
        !bytes_read(&rest, value_size, &value) || shared > previous.size ||
        shared + own > table->key_bytes_left)
      return damaged(table);
    table->key_bytes_left -= shared + own;
    char *key = arena_alloc(table->arena, shared + own, 1);
    memcpy(mempcpy(key, previous.data, shared), suffix.data, own);
    previous = (Str){key, shared + own};
    vec_push(table->arena, entries, (Entry){previous, value});
  }
  return true;
}

bool table_read(Arena *arena, Str content, StrMap *entries, Error *error) {
  if (content.size < FOOTER_SIZE || !str_ends_with(content, MAGIC))
    return fail(error, "the index is truncated, or is not a checkpoint's");
  Table table = {arena, content, content.size, content.size * KEY_GROWTH, error};
  Str footer = str_slice(content, content.size - FOOTER_SIZE, content.size);
  uint64_t meta_offset, meta_size;
  if (!varint_read(&footer, &meta_offset) || !varint_read(&footer, &meta_size))
    return damaged(&table);
  Entries blocks = {0}, found = {0};
  if (!read_block(&table, footer, &blocks)) return false;
  FOR_EACH(block, blocks) {
    if (!read_block(&table, block.value, &found)) return false;
  }
  for (int i = 0; i < found.count; i++)
    strmap_put(entries, found.items[i].key, &found.items[i].value);
  return true;
}
