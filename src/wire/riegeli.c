// A file is a row of chunks, into which a block header is cut at each multiple of 64 KiB. A chunk
// has a header, and then its data. That of a simple chunk is a byte that names its compression, the
// size of the next part, the sizes of its records, and the records.
//
// The headers hold hashes, which are not checked: a plain protocol buffer has none either.
#include "wire/riegeli.h"

#include <brotli/decode.h>

#include "wire/bytes.h"
#include "wire/snappy.h"

enum { BLOCK_SIZE = 1 << 16, BLOCK_HEADER_SIZE = 24 };
enum { SIGNATURE = 's', METADATA = 'm', PADDING = 'p', SIMPLE = 'r', TRANSPOSED = 't' };
enum { UNCOMPRESSED = 0, BROTLI = 'b', SNAPPY = 's', ZSTD = 'z' };

typedef struct {
  uint64_t own_hash, data_size, data_hash;
  uint64_t type_and_count; // The type is the low byte.
  uint64_t decoded_size;
} ChunkHeader;

typedef struct {
  Arena *arena;
  Str content;
  size_t at;
  Error *error;
} Reader;

bool is_riegeli(Str content) {
  return str_starts_with(content, "\x83\xaf\x70\xd1\x0d\x88\x4a\x3f");
}

static bool damaged(const Reader *reader) {
  return fail(reader->error, "its records are truncated or damaged");
}

// Copies the next bytes that are not a block header's.
static bool take(Reader *reader, char *to, size_t size) {
  while (size) {
    if (reader->at % BLOCK_SIZE == 0) reader->at += BLOCK_HEADER_SIZE;
    size_t room = BLOCK_SIZE - reader->at % BLOCK_SIZE, part = size < room ? size : room;
    if (reader->at + part > reader->content.size) return damaged(reader);
    to = mempcpy(to, reader->content.data + reader->at, part);
    reader->at += part;
    size -= part;
  }
  return true;
}

// Compressed data starts with its full size.
static bool expand(const Reader *reader, int compression, Str *data) {
  uint64_t size;
  if (compression == UNCOMPRESSED) return true;
  if (compression == ZSTD)
    return fail(reader->error, "records compressed with Zstandard are not supported");
  if (!varint_read(data, &size) || size > PTRDIFF_MAX) return damaged(reader);
  if (compression == SNAPPY) return snappy_expand(reader->arena, *data, data) || damaged(reader);
  size_t written = size;
  char *bytes = arena_alloc_data(reader->arena, size + 1);
  if (compression != BROTLI ||
      BrotliDecoderDecompress(data->size, (const uint8_t *)data->data, &written,
                              (uint8_t *)bytes) != BROTLI_DECODER_RESULT_SUCCESS)
    return damaged(reader);
  *data = (Str){bytes, written};
  return true;
}

static bool read_simple_chunk(const Reader *reader, Str values, uint64_t position, uint64_t count,
                              RiegeliRecords *records) {
  Str compression, sizes, record;
  uint64_t size;
  if (!bytes_read(&values, 1, &compression) || !varint_read(&values, &size) ||
      !bytes_read(&values, size, &sizes))
    return damaged(reader);
  if (!expand(reader, *compression.data, &sizes) || !expand(reader, *compression.data, &values))
    return false;
  for (uint64_t i = 0; i < count; i++) {
    if (!varint_read(&sizes, &size) || !bytes_read(&values, size, &record)) return damaged(reader);
    vec_push(reader->arena, records, (RiegeliRecord){position + i, record});
  }
  return (!sizes.size && !values.size) || damaged(reader);
}

static bool read_chunk(Reader *reader, RiegeliRecords *records) {
  size_t start = reader->at;
  ChunkHeader header;
  if (!take(reader, (char *)&header, sizeof header)) return false;
  uint64_t type = header.type_and_count & 0xff, count = header.type_and_count >> 8;
  if (header.data_size > reader->content.size || count > reader->content.size - start)
    return damaged(reader);
  char *data = arena_alloc_data(reader->arena, header.data_size + 1);
  if (!take(reader, data, header.data_size)) return false;
  // A chunk has at least a byte for each record, and none starts within a block header.
  if (reader->at < start + count) reader->at = start + count;
  size_t offset = reader->at % BLOCK_SIZE;
  if (offset && offset <= BLOCK_HEADER_SIZE) reader->at += BLOCK_HEADER_SIZE + 1 - offset;
  if (type == TRANSPOSED) return fail(reader->error, "transposed records are not supported");
  if (type == SIMPLE)
    return read_simple_chunk(reader, (Str){data, header.data_size}, start, count, records);
  return type == SIGNATURE || type == METADATA || type == PADDING || damaged(reader);
}

bool riegeli_read(Arena *arena, Str content, RiegeliRecords *records, Error *error) {
  Reader reader = {arena, content, 0, error};
  while (reader.at < content.size)
    if (!read_chunk(&reader, records)) return false;
  return true;
}
