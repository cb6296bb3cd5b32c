#include "wire/bundle.h"

#include "base/file.h"
#include "base/file_log.h"
#include "base/limits.h"
#include "wire/crc32c.h"
#include "wire/saved_model.pb-c.h"
#include "wire/table.h"
#include "wire/tensor_proto.h"

// The pages of this many bytes stay mapped after their checksum, as it takes time to map them
// again.
enum { MAX_RESIDENT_SIZE = 128 << 20 };

struct Bundle {
  Arena *scratch, *storage;
  const char *prefix;
  TableEntries index;
  StrMap entries; // To each encoded entry.
  StrMap shards;  // From a path to its content, which has no data unless it is mapped.
  uint64_t digest;
  size_t checked_size;
  int shard_count;
  bool big_endian;
};

// A box within a tensor.
typedef struct {
  int64_t starts[MAX_RANK];
  Shape shape;
} Box;

// A tensor that holds the elements of a box.
typedef struct {
  Box box;
  Tensor tensor;
} Piece;

Bundle *bundle_open(Arena *scratch, Arena *storage, const char *prefix, Error *error) {
  Bundle *bundle = NEW(scratch, Bundle);
  *bundle = (Bundle){scratch, storage, prefix, .entries = {{.arena = scratch}},
                     .shards = {{.arena = scratch}}};
  const char *path = format(scratch, "%s.index", prefix);
  Str content;
  if (!regular_file_read(scratch, path, &content, error)) return NULL;
  const Tf__BundleHeader *header = NULL;
  bundle->digest = hash_bytes(content.data, content.size);
  if (table_read(scratch, content, &bundle->index, error)) {
    for (int i = 0; i < bundle->index.count; i++)
      strmap_put(&bundle->entries, bundle->index.items[i].key, &bundle->index.items[i].value);
    const Str *encoded = strmap_get(&bundle->entries, str(""));
    if (encoded)
      header = proto_unpack(scratch, &tf__bundle_header__descriptor, *encoded, error);
    else
      fail(error, "the index has no header");
  }
  if (!header) {
    fail_within(error, "%s", path);
    return NULL;
  }
  bundle->shard_count = header->num_shards;
  bundle->big_endian = header->endianness == 1;
  return bundle;
}

uint64_t bundle_digest(const Bundle *bundle) { return bundle->digest; }

Strs bundle_keys(const Bundle *bundle) {
  Strs keys = {0};
  // The header's key is empty, and those of slices start with NUL.
  FOR_EACH(entry, bundle->index)
    if (entry.key.size && *entry.key.data) vec_push(bundle->scratch, &keys, entry.key);
  return keys;
}

static const char *shard_path(Bundle *bundle, int shard) {
  return format(bundle->scratch, "%s.data-%05d-of-%05d", bundle->prefix, shard,
                bundle->shard_count);
}

// Where a tensor lies. Unless files are mapped, only the tensors that are asked for are read.
typedef struct {
  const char *path;
  size_t offset, size;
  const char *data; // NULL until it is in memory.
} Stored;

static bool find_stored(Bundle *bundle, const Tf__BundleEntry *entry, Stored *stored,
                        Error *error) {
  const char *path = shard_path(bundle, entry->shard_id);
  Str *shard = strmap_get(&bundle->shards, str(path));
  if (!shard) {
    shard = NEW(bundle->scratch, Str);
    bool maps = file_log_current() && file_log_current()->maps;
    if (maps ? !regular_file_read(bundle->storage, path, shard, error)
             : !regular_file_size(path, &shard->size, error))
      return false;
    strmap_put(&bundle->shards, str(path), shard);
  }
  *stored = (Stored){path, (size_t)entry->offset, (size_t)entry->size, NULL};
  if (stored->offset > shard->size || stored->size > shard->size - stored->offset)
    return fail(error, "%s is truncated: it has only %zu bytes", path, shard->size);
  if (shard->data) stored->data = shard->data + stored->offset;
  return true;
}

// In steps, so that each is still in the cache for its checksum.
static bool read_numbers(Bundle *bundle, Stored stored, Tensor *tensor, Crc *crc, Error *error) {
  size_t step_size = stored.data ? 2 << 20 : 512 << 10;
  if (stored.size != tensor_size(tensor))
    return fail(error, "%zu bytes do not match shape %s", stored.size,
                shape_text(&tensor->shape).text);
  size_t unit = dtype_size(dtype_real_part(tensor->dtype));
  bool borrowed = stored.data && (uintptr_t)stored.data % unit == 0 && !bundle->big_endian &&
                  tensor->dtype != DT_BOOL;
  char *to = tensor->data =
      borrowed ? (void *)stored.data : arena_alloc_data(bundle->storage, stored.size);
  for (size_t at = 0; at < stored.size; at += step_size) {
    limits_check();
    Str step = {(stored.data ? stored.data : to) + at,
                stored.size - at < step_size ? stored.size - at : step_size};
    if (!stored.data &&
        !regular_file_copy(stored.path, stored.offset + at, step.size, to + at, error))
      return false;
    crc_add(crc, step);
    if (stored.data && !borrowed) memcpy(to + at, step.data, step.size);
    bundle->checked_size += step.size;
    if (!borrowed || bundle->checked_size > MAX_RESIDENT_SIZE) file_forget(step);
  }
  if (bundle->big_endian) reverse_bytes(tensor->data, stored.size, unit);
  if (tensor->dtype == DT_BOOL) normalise_bools(tensor->data, stored.size);
  return true;
}

// The lengths as varints, a checksum of them, and then the strings. The entry's checksum covers
// the lengths at a fixed width.
static bool read_strings(Bundle *bundle, Stored stored, Tensor *tensor, Crc *crc, Error *error) {
  enum { LENGTH_CHECKSUM_SIZE = 4 };
  Str bytes = {stored.data, stored.size};
  if (!bytes.data) {
    bytes.data = arena_alloc_data(bundle->storage, bytes.size);
    if (!regular_file_copy(stored.path, stored.offset, bytes.size, (char *)bytes.data, error))
      return false;
  }
  int64_t count = tensor_count(tensor);
  Str *strings = tensor->data = strings_decode(bundle->storage, bytes, count, LENGTH_CHECKSUM_SIZE);
  if (!strings) return fail(error, "its strings are damaged");
  size_t tail = LENGTH_CHECKSUM_SIZE;
  for (int64_t i = 0; i < count; i++) {
    uint64_t size = strings[i].size;
    crc_add(crc, (Str){(const char *)&size, size > UINT32_MAX ? 8 : 4});
    tail += size;
  }
  crc_add(crc, str_slice(bytes, bytes.size - tail, bytes.size));
  return true;
}

// Also gives the entry's type and shape in `tensor`.
static const Tf__BundleEntry *find_entry(Bundle *bundle, Str key, Tensor *tensor, Error *error) {
  const Str *encoded = strmap_get(&bundle->entries, key);
  if (!encoded) {
    fail(error, "it is not in %s.index", bundle->prefix);
    return NULL;
  }
  const Tf__BundleEntry *entry =
      proto_unpack(bundle->scratch, &tf__bundle_entry__descriptor, *encoded, error);
  if (!entry || !tensor_layout_from_proto(entry->dtype, entry->shape, tensor, error)) return NULL;
  return entry;
}

static bool read_entry(Bundle *bundle, const Tf__BundleEntry *entry, Tensor *tensor, Error *error) {
  Stored stored = {0};
  Crc crc = {0};
  if (!find_stored(bundle, entry, &stored, error) ||
      !(tensor->dtype == DT_STRING ? read_strings : read_numbers)(bundle, stored, tensor, &crc,
                                                                  error))
    return false;
  if (crc_matches(crc, entry->crc32c)) return true;
  return fail(error, "%s is damaged: the checksum is wrong", shard_path(bundle, entry->shard_id));
}

// An encoding that sorts as the numbers do: as many leading ones as there are bytes, and all bits
// inverted for a negative number.
static void append_ordered(Buffer *key, int64_t value) {
  uint64_t magnitude = value < 0 ? ~(uint64_t)value : (uint64_t)value;
  int size = 1;
  while (size < 10 && magnitude >> (7 * size - 1)) size++;
  unsigned __int128 bits = magnitude | (((unsigned __int128)1 << size) - 1) << (7 * size);
  if (value < 0) bits = ~bits;
  while (size--) buffer_putc(key, (char)(bits >> (8 * size)));
}

static int64_t extent_length(const Tf__BundleEntry__Extent *extent) {
  return extent->has_length_case == TF__BUNDLE_ENTRY__EXTENT__HAS_LENGTH_LENGTH ? extent->length
                                                                                : -1;
}

static Str slice_key(Arena *arena, Str name, const Tf__BundleEntry__Slice *slice) {
  Buffer key = {.arena = arena};
  buffer_putc(&key, 0);
  for (size_t i = 0; i < name.size; i++) {
    char byte = name.data[i];
    buffer_putc(&key, byte);
    if (byte == 0 || byte == '\xff') buffer_putc(&key, (char)~byte);
  }
  buffer_append(&key, (Str){"\0\1", 2});
  if (slice->n_extent) buffer_putc(&key, 1);
  buffer_putc(&key, (char)slice->n_extent);
  for (size_t i = 0; i < slice->n_extent; i++) {
    append_ordered(&key, slice->extent[i]->start);
    append_ordered(&key, extent_length(slice->extent[i]));
  }
  return buffer_str(&key);
}

// Sets one axis of a box within `whole`. A length of -1 is the whole axis.
static bool set_extent(Box *box, const Shape *whole, int axis, int64_t start, int64_t length) {
  if (length == -1) length = whole->dims[axis];
  box->starts[axis] = start;
  box->shape.dims[axis] = length;
  return start >= 0 && length >= 0 && length <= whole->dims[axis] - start;
}

static bool box_of_slice(const Tf__BundleEntry__Slice *slice, const Shape *whole, Box *box) {
  *box = (Box){.shape = *whole};
  bool valid = slice->n_extent == (size_t)whole->rank;
  for (int axis = 0; valid && axis < whole->rank; axis++)
    valid = set_extent(box, whole, axis, slice->extent[axis]->start,
                       extent_length(slice->extent[axis]));
  return valid;
}

static bool box_of_description(Arena *arena, Str description, const Shape *whole, Box *box) {
  *box = (Box){.shape = *whole};
  if (!description.size) return true;
  Strs words = str_split(arena, description, ' ');
  Strs extents = str_split(arena, vec_last(words), ':');
  if (words.count != whole->rank + 1 || extents.count != whole->rank) return false;
  for (int axis = 0; axis < whole->rank; axis++) {
    int64_t dim, start = 0, length = -1;
    Strs pair = str_split(arena, extents.items[axis], ',');
    bool parsed =
        str_is(extents.items[axis], "-") || (pair.count == 2 && str_to_int(pair.items[0], &start) &&
                                             str_to_int(pair.items[1], &length));
    if (!parsed || !str_to_int(words.items[axis], &dim) || dim != whole->dims[axis] ||
        !set_extent(box, whole, axis, start, length))
      return false;
  }
  return true;
}

static Box intersect(const Box *a, const Box *b) {
  Box common = *a;
  for (int axis = 0; axis < a->shape.rank; axis++) {
    common.starts[axis] = max_int(a->starts[axis], b->starts[axis]);
    int64_t end =
        min_int(a->starts[axis] + a->shape.dims[axis], b->starts[axis] + b->shape.dims[axis]);
    common.shape.dims[axis] = max_int(end - common.starts[axis], 0);
  }
  return common;
}

// The address in `piece` of the element of `box` that has the row-major `position`.
static char *element_address(const Piece *piece, const Box *box, int64_t position) {
  int64_t offset = 0, stride = 1;
  for (int axis = box->shape.rank - 1; axis >= 0; axis--) {
    int64_t index = box->starts[axis] + position % box->shape.dims[axis];
    offset += (index - piece->box.starts[axis]) * stride;
    position /= box->shape.dims[axis];
    stride *= piece->box.shape.dims[axis];
  }
  return (char *)piece->tensor.data + (size_t)offset * dtype_size(piece->tensor.dtype);
}

static void copy_common_part(const Piece *to, const Piece *from) {
  Box common = intersect(&to->box, &from->box);
  int64_t row = common.shape.rank ? common.shape.dims[common.shape.rank - 1] : 1;
  for (int64_t at = 0, count = shape_count(&common.shape); at < count; at += row)
    memcpy(element_address(to, &common, at), element_address(from, &common, at),
           (size_t)row * dtype_size(to->tensor.dtype));
}

typedef Vec(Piece) Pieces;

// Reads the stored pieces that overlap `wanted`.
static bool read_pieces(Bundle *bundle, Str key, const Tf__BundleEntry *entry, const Tensor *whole,
                        const Box *wanted, Pieces *pieces, Error *error) {
  if (!entry->n_slices) {
    vec_push(bundle->scratch, pieces, (Piece){{.shape = whole->shape}, *whole});
    return read_entry(bundle, entry, &vec_last(*pieces).tensor, error);
  }
  int64_t missing = shape_count(&wanted->shape);
  StrMap seen = {{.arena = bundle->scratch}};
  for (size_t i = 0; i < entry->n_slices && missing >= 0; i++) {
    Piece piece;
    if (!box_of_slice(entry->slices[i], &whole->shape, &piece.box))
      return fail(error, "a slice lies outside it");
    Box common = intersect(&piece.box, wanted);
    if (!shape_count(&common.shape)) continue;
    missing -= shape_count(&common.shape);
    Str stored_key = slice_key(bundle->scratch, key, entry->slices[i]);
    if (strmap_get(&seen, stored_key)) return fail(error, "a slice is listed twice");
    strmap_put(&seen, stored_key, entry);
    const Tf__BundleEntry *stored = find_entry(bundle, stored_key, &piece.tensor, error);
    if (!stored || !read_entry(bundle, stored, &piece.tensor, error)) return false;
    if (piece.tensor.dtype != whole->dtype || !shape_equal(&piece.tensor.shape, &piece.box.shape))
      return fail(error, "a slice has another type or shape than the index says");
    vec_push(bundle->scratch, pieces, piece);
  }
  return !missing || fail(error, "its slices overlap or leave a gap");
}

static bool read_slice(Bundle *bundle, Str key, Str description, Tensor *tensor, Error *error) {
  Piece result;
  Pieces pieces = {0};
  const Tf__BundleEntry *entry = find_entry(bundle, key, tensor, error);
  if (!entry) return false;
  if (!box_of_description(bundle->scratch, description, &tensor->shape, &result.box))
    return fail(error, "'%.*s' is no slice of shape %s", STR_ARG(description),
                shape_text(&tensor->shape).text);
  if (!read_pieces(bundle, key, entry, tensor, &result.box, &pieces, error)) return false;
  if (pieces.count == 1 && shape_equal(&pieces.items[0].box.shape, &result.box.shape)) {
    *tensor = pieces.items[0].tensor;
    return true;
  }
  tensor->shape = result.box.shape;
  tensor->data = arena_alloc(bundle->storage, tensor_size(tensor), 1);
  result.tensor = *tensor;
  for (int i = 0; i < pieces.count; i++) copy_common_part(&result, &pieces.items[i]);
  return true;
}

bool bundle_read(Bundle *bundle, Str key, Str description, Tensor *tensor, Error *error) {
  return read_slice(bundle, key, description, tensor, error) ||
         fail_within(error, "variable '%.*s'", STR_ARG(key));
}

bool bundle_replace_slice(Arena *arena, Tensor *whole, Str description, const Tensor *part,
                          Error *error) {
  Piece from = {.tensor = *part};
  if (!box_of_description(arena, description, &whole->shape, &from.box) ||
      part->dtype != whole->dtype || !shape_equal(&from.box.shape, &part->shape))
    return fail(error, "its value is not the slice '%.*s'", STR_ARG(description));
  copy_common_part(&(Piece){{.shape = whole->shape}, *whole}, &from);
  return true;
}
