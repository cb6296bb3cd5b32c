// The file's records are the chunks, and last a ChunkMetadata. That holds a tree of
// ChunkedMessages, each with the number of a chunk and with paths from it to further ones. A chunk
// is a message that is merged into the field at its path, or bytes that replace it.
//
// Merging works on the wire format, so it needs no schema. Only the messages that a path goes
// through are taken apart, and each byte is copied once, at the end.
#include "wire/chunked_proto.h"

#include <stdlib.h>

#include "base/map.h"
#include "wire/proto.h"
#include "wire/riegeli.h"

enum { METADATA_CHUNKS = 2, METADATA_MESSAGE = 3 };
enum { INFO_TYPE = 1, INFO_OFFSET = 3, TYPE_BYTES = 2 };
enum { MESSAGE_CHUNK = 1, MESSAGE_FIELDS = 2 };
enum { FIELD_PATH = 1, FIELD_MESSAGE = 3 };
enum { STEP_FIELD = 1, STEP_KEY = 2, STEP_INDEX = 3 };
enum { ENTRY_KEY = 1, ENTRY_VALUE = 2 };

typedef struct Node Node;

// All the values of one field that have a length.
typedef struct {
  uint32_t number;
  Vec(Node *) values;
  StrMap by_key; // For a map, of the first `keyed_count`.
  int keyed_count;
} Field;

// A message or a string. `parts` are the bytes that have not been taken apart into the other two.
struct Node {
  Strs parts, scalars;
  Vec(Field *) fields;
  StrMap by_number;
  size_t size; // Once it is measured.
};

typedef struct {
  Arena *arena;
  RiegeliRecords records;
  Strs infos;
  size_t gaps_left; // How many empty items a path may still add to reach its own.
  Error *error;
} Merger;

static bool damaged(const Merger *merger) {
  return fail(merger->error, "the list of its chunks is damaged");
}

// The last field of that number, or one without a number.
static ProtoField field_of(Str message, uint32_t number) {
  ProtoField found = {0};
  for (ProtoField field; message.size && proto_read_field(&message, &field);)
    if (field.number == number) found = field;
  return found;
}

static Node *node_create(const Merger *merger) {
  Node *node = NEW(merger->arena, Node);
  node->by_number.pairs.arena = merger->arena;
  return node;
}

static Node *add_value(const Merger *merger, Field *field, Str bytes) {
  Node *node = node_create(merger);
  vec_push(merger->arena, &node->parts, bytes);
  vec_push(merger->arena, &field->values, node);
  return node;
}

static Field *field_numbered(const Merger *merger, Node *node, uint32_t number) {
  Field *field = strmap_get(&node->by_number, (Str){(const char *)&number, sizeof number});
  if (field) return field;
  field = NEW(merger->arena, Field);
  *field = (Field){number, .by_key = {{.arena = merger->arena}}};
  strmap_put(&node->by_number, (Str){(const char *)&field->number, sizeof number}, field);
  vec_push(merger->arena, &node->fields, field);
  return field;
}

static bool take_apart(const Merger *merger, Node *node) {
  FOR_EACH(part, node->parts) {
    for (Str rest = part; part.size; part = rest) {
      ProtoField field;
      if (!proto_read_field(&rest, &field)) return fail(merger->error, "a chunk is damaged");
      if (field.wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
        add_value(merger, field_numbered(merger, node, field.number), field.bytes);
      else
        vec_push(merger->arena, &node->scalars, str_slice(part, 0, part.size - rest.size));
    }
  }
  node->parts.count = 0;
  return true;
}

// A field that is not repeated is the merge of its values.
static Node *only_value(const Merger *merger, Field *field) {
  Node *first = field->values.count ? field->values.items[0] : add_value(merger, field, str(""));
  FOR_EACH(other, SUBLIST(field->values, 1, field->values.count - 1)) {
    if (other->fields.count || other->scalars.count) return NULL;
    vec_extend(merger->arena, &first->parts, other->parts);
  }
  field->values.count = 1;
  return first;
}

static Node *value_at(Merger *merger, Field *field, uint64_t index) {
  for (; (uint64_t)field->values.count <= index && merger->gaps_left; merger->gaps_left--)
    add_value(merger, field, str(""));
  return index < (uint64_t)field->values.count ? field->values.items[index] : NULL;
}

// A string or a number as the key of a map's entry, in its wire format.
static Str encoded_key(const Merger *merger, ProtoField key) {
  Buffer out = {.arena = merger->arena};
  if (!key.bits) return str(""); // The default, which may be left out.
  varint_append(&out, ENTRY_KEY << 3 | key.wire_type);
  varint_append(&out, key.bits);
  buffer_append(&out, key.bytes);
  return buffer_str(&out);
}

static Node *entry_for(const Merger *merger, Field *field, Str map_key) {
  ProtoField wanted;
  if (!proto_read_field(&map_key, &wanted)) return NULL;
  for (; field->keyed_count < field->values.count; field->keyed_count++) {
    Node *entry = field->values.items[field->keyed_count];
    if (entry->parts.count)
      strmap_put(&field->by_key, encoded_key(merger, field_of(entry->parts.items[0], ENTRY_KEY)),
                 entry);
  }
  Str key = encoded_key(merger, wanted);
  if (!strmap_get(&field->by_key, key))
    strmap_put(&field->by_key, key, add_value(merger, field, key));
  return strmap_get(&field->by_key, key);
}

static Node *follow(Merger *merger, Node *node, Strs path) {
  for (int i = 0; node && i < path.count; i++) {
    uint64_t number = field_of(path.items[i], STEP_FIELD).bits;
    if (!number || number >> 29 || !take_apart(merger, node)) return NULL;
    Field *field = field_numbered(merger, node, (uint32_t)number);
    Str next = i + 1 < path.count ? path.items[i + 1] : str("");
    ProtoField index = field_of(next, STEP_INDEX), key = field_of(next, STEP_KEY);
    i += index.number || key.number;
    if (key.number) {
      Node *entry = entry_for(merger, field, key.bytes);
      if (!entry || !take_apart(merger, entry)) return NULL;
      field = field_numbered(merger, entry, ENTRY_VALUE);
    }
    node = index.number && !key.number ? value_at(merger, field, index.bits)
                                       : only_value(merger, field);
  }
  return node;
}

static int compare_positions(const void *position, const void *record) {
  uint64_t a = *(const uint64_t *)position, b = ((const RiegeliRecord *)record)->position;
  return (a > b) - (a < b);
}

// Each record may be used once, so that the message is no larger than they are.
static bool merge_chunk(Merger *merger, Node *node, uint64_t number) {
  if (number >= (uint64_t)merger->infos.count) return damaged(merger);
  Str info = merger->infos.items[number];
  uint64_t position = field_of(info, INFO_OFFSET).bits;
  RiegeliRecord *record = bsearch(&position, merger->records.items, merger->records.count,
                                  sizeof *record, compare_positions);
  if (!record || !record->data.data) return damaged(merger);
  if (field_of(info, INFO_TYPE).bits == TYPE_BYTES) *node = *node_create(merger);
  vec_push(merger->arena, &node->parts, record->data);
  record->data.data = NULL;
  return true;
}

typedef struct {
  Strs path;
  Str message;
  uint64_t chunk;
  int position;
} Branch;

// A message is whole before paths go through it, and its chunks are merged in their order.
static int compare_branches(const void *left, const void *right) {
  const Branch *a = left, *b = right;
  if (a->path.count != b->path.count) return a->path.count - b->path.count;
  return a->chunk != b->chunk ? (a->chunk > b->chunk) - (a->chunk < b->chunk)
                              : a->position - b->position;
}

static bool merge(Merger *merger, Node *node, Str message, int depth) {
  if (depth > MAX_PROTO_DEPTH)
    return fail(merger->error, "messages nest deeper than the limit of %d", MAX_PROTO_DEPTH);
  ProtoField chunk = field_of(message, MESSAGE_CHUNK);
  Strs fields = {0};
  if ((chunk.number && !merge_chunk(merger, node, chunk.bits)) ||
      !proto_find_all(merger->arena, message, MESSAGE_FIELDS, &fields, merger->error))
    return false;
  Branch *branches = NEW_ARRAY(merger->arena, Branch, fields.count + 1);
  for (int i = 0; i < fields.count; i++) {
    Branch *branch = &branches[i];
    if (!proto_find_all(merger->arena, fields.items[i], FIELD_PATH, &branch->path, merger->error) ||
        !proto_find(fields.items[i], FIELD_MESSAGE, &branch->message, merger->error))
      return false;
    branch->chunk = field_of(branch->message, MESSAGE_CHUNK).bits;
    branch->position = i;
  }
  qsort(branches, fields.count, sizeof *branches, compare_branches);
  for (const Branch *branch = branches; branch < branches + fields.count; branch++) {
    Node *target = follow(merger, node, branch->path);
    if (!target) return damaged(merger);
    if (!merge(merger, target, branch->message, depth + 1 + branch->path.count)) return false;
  }
  return true;
}

// Writing.

static size_t varint_size(uint64_t value) { return (size_t)(70 - __builtin_clzll(value | 1)) / 7; }
static uint64_t tag_of(const Field *field) {
  return (uint64_t)field->number << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
}

static size_t measure(Node *node) {
  FOR_EACH(part, node->parts) node->size += part.size;
  FOR_EACH(scalar, node->scalars) node->size += scalar.size;
  FOR_EACH(field, node->fields)
    FOR_EACH(value, field->values) {
      size_t size = measure(value);
      node->size += varint_size(tag_of(field)) + varint_size(size) + size;
    }
  return node->size;
}

// The parts that were merged after a node was taken apart come last.
static void write_node(Buffer *out, const Node *node) {
  FOR_EACH(scalar, node->scalars) buffer_append(out, scalar);
  FOR_EACH(field, node->fields)
    FOR_EACH(value, field->values) {
      varint_append(out, tag_of(field));
      varint_append(out, value->size);
      write_node(out, value);
    }
  FOR_EACH(part, node->parts) buffer_append(out, part);
}

bool chunked_proto_join(Arena *arena, Str content, Str *message, Error *error) {
  Merger merger = {arena_create(arena), .error = error};
  if (!riegeli_read(merger.arena, content, &merger.records, error)) return false;
  if (!merger.records.count) return fail(error, "it holds no chunk");
  Str metadata = vec_pop(&merger.records).data, tree;
  merger.gaps_left = metadata.size;
  Node *root = node_create(&merger);
  if (!proto_find_all(merger.arena, metadata, METADATA_CHUNKS, &merger.infos, error) ||
      !proto_find(metadata, METADATA_MESSAGE, &tree, error) || !merge(&merger, root, tree, 0))
    return false;
  Buffer out = {.arena = arena};
  buffer_reserve(&out, measure(root));
  write_node(&out, root);
  *message = buffer_str(&out);
  arena_destroy(merger.arena);
  return true;
}
