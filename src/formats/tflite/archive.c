#include "formats/tflite/archive.h"

#include "base/dtype.h"

// Positions within the archive's closing record, and within an entry of its directory.
enum { END_DIRECTORY_SIZE = 12, END_DIRECTORY = 16, END_SIZE = 22 };
enum { ENTRY_TEXT_SIZES = 28, ENTRY_OFFSET = 42, ENTRY_SIZE = 46 };

static size_t field(const char *record, size_t position, DType dtype) {
  return (size_t)load_int(dtype, record + position, 0);
}

// Adds `shift` to each offset of the archive that ends `bytes`. Gives where it starts, or -1.
static int64_t shift_offsets(char *bytes, size_t size, int64_t shift) {
  if (size < END_SIZE) return -1;
  char *end = bytes + size - END_SIZE;
  size_t length = field(end, END_DIRECTORY_SIZE, DT_U32),
         lowest = field(end, END_DIRECTORY, DT_U32);
  if (memcmp(end, "PK\5\6", 4) != 0 || length > size - END_SIZE) return -1;
  int64_t base = (end - length - bytes) - (int64_t)lowest;
  if (shift) store_int(DT_U32, end + END_DIRECTORY, 0, (int64_t)lowest + shift);
  for (size_t at = 0; at < length;) {
    char *entry = end - length + at;
    if (length - at < ENTRY_SIZE || memcmp(entry, "PK\1\2", 4) != 0) return -1;
    size_t offset = field(entry, ENTRY_OFFSET, DT_U32);
    if (offset < lowest) lowest = offset;
    if (shift) store_int(DT_U32, entry + ENTRY_OFFSET, 0, (int64_t)offset + shift);
    at += ENTRY_SIZE;
    for (size_t i = 0; i < 3; i++) at += field(entry, ENTRY_TEXT_SIZES + 2 * i, DT_U16);
  }
  return base + (int64_t)lowest;
}

Str archive_extract(Arena *arena, Str file) {
  int64_t start = shift_offsets((char *)file.data, file.size, 0);
  if (start <= 0) return str("");
  size_t size = file.size - (size_t)start;
  char *copy = arena_copy(arena, file.data + start, size);
  const char *end = copy + size - END_SIZE;
  size_t directory = size - END_SIZE - field(end, END_DIRECTORY_SIZE, DT_U32);
  shift_offsets(copy, size, (int64_t)directory - (int64_t)field(end, END_DIRECTORY, DT_U32));
  return (Str){copy, size};
}

Str archive_embed(Arena *arena, Str archive, size_t position) {
  char *copy = arena_copy(arena, archive.data, archive.size);
  shift_offsets(copy, archive.size, (int64_t)position);
  return (Str){copy, archive.size};
}
