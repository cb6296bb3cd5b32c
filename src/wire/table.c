#include "wire/table.h"

#include "wire/bytes.h"
#include "wire/crc32c.h"
#include "wire/snappy.h"

#define MAGIC "\x57\xfb\x80\x8b\x24\x75\x47\xdb"
enum { FOOTER_SIZE = 48, TRAILER_SIZE = 5, KEY_GROWTH = 256 };
enum { UNCOMPRESSED, SNAPPY };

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

static bool read_block(Table *table, Str handle, TableEntries *entries) {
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
    vec_push(table->arena, entries, (TableEntry){previous, value});
  }
  return true;
}

bool table_read(Arena *arena, Str content, TableEntries *entries, Error *error) {
  if (content.size < FOOTER_SIZE || !str_ends_with(content, MAGIC))
    return fail(error, "the index is truncated, or is not a checkpoint's");
  Table table = {arena, content, content.size, content.size * KEY_GROWTH, error};
  Str footer = str_slice(content, content.size - FOOTER_SIZE, content.size);
  uint64_t meta_offset, meta_size;
  if (!varint_read(&footer, &meta_offset) || !varint_read(&footer, &meta_size))
    return damaged(&table);
  TableEntries blocks = {0};
  if (!read_block(&table, footer, &blocks)) return false;
  FOR_EACH(block, blocks) {
    if (!read_block(&table, block.value, entries)) return false;
  }
  return true;
}

static void append_u32(Buffer *out, uint32_t value) {
  buffer_append(out, (Str){(const char *)&value, sizeof value});
}

// No key shares a prefix, so each entry is a restart point. Returns the block's handle.
static Str append_block(Buffer *out, TableEntries entries) {
  size_t start = out->size;
  Buffer restarts = {.arena = out->arena}, handle = restarts;
  if (!entries.count) append_u32(&restarts, 0);
  FOR_EACH(entry, entries) {
    append_u32(&restarts, (uint32_t)(out->size - start));
    varint_append(out, 0);
    varint_append(out, entry.key.size);
    varint_append(out, entry.value.size);
    buffer_append(out, entry.key);
    buffer_append(out, entry.value);
  }
  buffer_append(out, buffer_str(&restarts));
  append_u32(out, (uint32_t)(restarts.size / 4));
  varint_append(&handle, start);
  varint_append(&handle, out->size - start);
  buffer_putc(out, UNCOMPRESSED);
  Crc crc = {0};
  crc_add(&crc, str_slice(buffer_str(out), start, out->size));
  append_u32(out, crc_masked(crc));
  return buffer_str(&handle);
}

Str table_write(Arena *arena, TableEntries entries) {
  enum { ENTRIES_IN_A_BLOCK = 64 };
  Buffer out = {.arena = arena};
  TableEntries blocks = {0};
  for (int first = 0; first < entries.count; first += ENTRIES_IN_A_BLOCK) {
    TableEntries block =
        SUBLIST(entries, first, (int)min_int(ENTRIES_IN_A_BLOCK, entries.count - first));
    vec_push(arena, &blocks, (TableEntry){vec_last(block).key, append_block(&out, block)});
  }
  Str meta = append_block(&out, (TableEntries){0}), index = append_block(&out, blocks);
  size_t magic_at = out.size + FOOTER_SIZE - strlen(MAGIC);
  buffer_append(&out, meta);
  buffer_append(&out, index);
  while (out.size < magic_at) buffer_putc(&out, 0);
  buffer_puts(&out, MAGIC);
  return buffer_str(&out);
}
