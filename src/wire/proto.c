#include "wire/proto.h"

#include <limits.h>

static bool fixed_read(Str *rest, size_t size, uint64_t *bits) {
  Str bytes;
  if (!bytes_read(rest, size, &bytes)) return false;
  *bits = 0;
  memcpy(bits, bytes.data, size);
  return true;
}

bool proto_read_value(Str *rest, ProtoField *field) {
  switch (field->wire_type) {
  case PROTOBUF_C_WIRE_TYPE_VARINT: return varint_read(rest, &field->bits);
  case PROTOBUF_C_WIRE_TYPE_32BIT: return fixed_read(rest, 4, &field->bits);
  case PROTOBUF_C_WIRE_TYPE_64BIT: return fixed_read(rest, 8, &field->bits);
  case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
    return varint_read(rest, &field->bits) && bytes_read(rest, field->bits, &field->bytes);
  default: return false;
  }
}

bool proto_read_field(Str *rest, ProtoField *field) {
  uint64_t tag;
  if (!varint_read(rest, &tag) || tag < 8 || tag > UINT32_MAX) return false;
  *field = (ProtoField){.number = (uint32_t)(tag >> 3), .wire_type = tag & 7};
  return proto_read_value(rest, field);
}

ProtobufCWireType proto_wire_type(ProtobufCType type) {
  switch (type) {
  case PROTOBUF_C_TYPE_SFIXED32:
  case PROTOBUF_C_TYPE_FIXED32:
  case PROTOBUF_C_TYPE_FLOAT: return PROTOBUF_C_WIRE_TYPE_32BIT;
  case PROTOBUF_C_TYPE_SFIXED64:
  case PROTOBUF_C_TYPE_FIXED64:
  case PROTOBUF_C_TYPE_DOUBLE: return PROTOBUF_C_WIRE_TYPE_64BIT;
  case PROTOBUF_C_TYPE_STRING:
  case PROTOBUF_C_TYPE_BYTES:
  case PROTOBUF_C_TYPE_MESSAGE: return PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
  default: return PROTOBUF_C_WIRE_TYPE_VARINT;
  }
}

static bool malformed(Error *error) {
  return fail(error, "the protocol buffer is truncated or damaged");
}

static bool has_bytes(const ProtoField *field, uint32_t number) {
  return field->number == number && field->wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
}

bool proto_find_all(Arena *arena, Str message, uint32_t number, Strs *found, Error *error) {
  for (ProtoField field; message.size;) {
    if (!proto_read_field(&message, &field)) return malformed(error);
    if (has_bytes(&field, number)) vec_push(arena, found, field.bytes);
  }
  return true;
}

bool proto_find(Str message, uint32_t number, Str *found, Error *error) {
  *found = str("");
  for (ProtoField field; message.size;) {
    if (!proto_read_field(&message, &field)) return malformed(error);
    if (has_bytes(&field, number)) *found = field.bytes;
  }
  return true;
}

// protobuf-c recurses without a limit, and takes quadratic time to merge a message that is given
// many times over, so both are ruled out first.
static bool check_nesting(const ProtobufCMessageDescriptor *descriptor, Str rest, int depth,
                          Error *error) {
  if (depth > MAX_PROTO_DEPTH)
    return fail(error, "messages nest deeper than the limit of %d", MAX_PROTO_DEPTH);
  uint64_t seen = 0;
  for (ProtoField field; rest.size;) {
    if (!proto_read_field(&rest, &field)) return malformed(error);
    if (field.wire_type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED) continue;
    const ProtobufCFieldDescriptor *known =
        protobuf_c_message_descriptor_get_field(descriptor, field.number);
    if (!known || known->type != PROTOBUF_C_TYPE_MESSAGE) continue;
    uint64_t bit = UINT64_C(1) << ((known - descriptor->fields) % 64);
    if (known->label != PROTOBUF_C_LABEL_REPEATED && (seen & bit))
      return fail(error, "field '%s' is given twice", known->name);
    seen |= bit;
    if (!check_nesting(known->descriptor, field.bytes, depth + 1, error)) return false;
  }
  return true;
}

static void *allocate(void *arena, size_t size) { return arena_alloc(arena, 1, size); }

static void keep(void *arena, void *memory) {
  (void)arena;
  (void)memory;
}

void *proto_unpack(Arena *arena, const ProtobufCMessageDescriptor *descriptor, Str bytes,
                   Error *error) {
  if (bytes.size > INT_MAX) {
    fail(error, "a protocol buffer is larger than the limit of 2 GiB");
    return NULL;
  }
  if (!check_nesting(descriptor, bytes, 1, error)) return NULL;
  ProtobufCAllocator allocator = {allocate, keep, arena};
  void *message =
      protobuf_c_message_unpack(descriptor, &allocator, bytes.size, (const uint8_t *)bytes.data);
  if (!message) malformed(error);
  return message;
}

Str proto_pack(Arena *arena, const ProtobufCMessage *message) {
  uint8_t *bytes = arena_alloc(arena, protobuf_c_message_get_packed_size(message) + 1, 1);
  return (Str){(const char *)bytes, protobuf_c_message_pack(message, bytes)};
}

typedef struct {
  ProtobufCBuffer base;
  ByteSink *sink;
} SinkAdapter;

static void append_to_sink(ProtobufCBuffer *adapter, size_t size, const uint8_t *bytes) {
  sink_write(((SinkAdapter *)adapter)->sink, (Str){(const char *)bytes, size});
}

void proto_write(ByteSink *sink, const ProtobufCMessage *message) {
  sink_expect(sink, protobuf_c_message_get_packed_size(message));
  SinkAdapter adapter = {{append_to_sink}, sink};
  protobuf_c_message_pack_to_buffer(message, &adapter.base);
}

void *proto_new(Arena *arena, const ProtobufCMessageDescriptor *descriptor) {
  void *message = arena_alloc(arena, 1, descriptor->sizeof_message);
  protobuf_c_message_init(descriptor, message);
  return message;
}

Str proto_without(Arena *arena, Str message, Ints numbers) {
  Buffer kept = {.arena = arena};
  ProtoField field;
  for (Str rest = message; message.size && proto_read_field(&rest, &field); message = rest)
    if (!ints_contain(numbers, field.number))
      buffer_append(&kept, str_slice(message, 0, message.size - rest.size));
  // What is malformed stays, for the reader to refuse.
  buffer_append(&kept, message);
  return buffer_str(&kept);
}

void proto_append_bytes(Buffer *out, uint32_t number, Str bytes) {
  varint_append(out, (uint64_t)number << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
  varint_append(out, bytes.size);
  buffer_append(out, bytes);
}
