// Protocol buffers: protobuf-c on arenas, and a view of the wire format that copies nothing.
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/error.h"
#include "base/sink.h"
#include "wire/bytes.h"

enum { MAX_PROTO_DEPTH = 100 };

// The message that `bytes` encode, in the arena, or NULL. Absent strings are "", and absent
// messages NULL.
void *proto_unpack(Arena *arena, const ProtobufCMessageDescriptor *descriptor, Str bytes,
                   Error *error);
Str proto_pack(Arena *arena, const ProtobufCMessage *message);
void proto_write(ByteSink *sink, const ProtobufCMessage *message);

// An empty message: `Tf__Node *node = PROTO_NEW(arena, tf__node);`.
#define PROTO_NEW(arena, name) proto_new(arena, &name##__descriptor)
void *proto_new(Arena *arena, const ProtobufCMessageDescriptor *descriptor);

static inline Str bytes_str(ProtobufCBinaryData bytes) {
  return (Str){bytes.len ? (const char *)bytes.data : "", bytes.len};
}
static inline ProtobufCBinaryData str_bytes(Str text) {
  return (ProtobufCBinaryData){text.size, (uint8_t *)text.data};
}

typedef struct {
  uint32_t number;
  ProtobufCWireType wire_type;
  uint64_t bits; // Of a varint or a fixed-width value.
  Str bytes;     // Of a value with a length.
} ProtoField;

// Consumes the front of `*rest`, and returns false if it is malformed.
bool proto_read_field(Str *rest, ProtoField *field);
// Reads a value of the wire type that `field` has.
bool proto_read_value(Str *rest, ProtoField *field);
// Appends to `found` each string or message that has the field number, so that a reader unpacks
// only the parts of a large message that it needs.
bool proto_find_all(Arena *arena, Str message, uint32_t number, Strs *found, Error *error);
// The last of them, or an empty string.
bool proto_find(Str message, uint32_t number, Str *found, Error *error);
// A copy of the message without the fields of those numbers.
Str proto_without(Arena *arena, Str message, Ints numbers);
// Appends a field that is a string or a message.
void proto_append_bytes(Buffer *out, uint32_t number, Str bytes);
// How one value of the type is encoded.
ProtobufCWireType proto_wire_type(ProtobufCType type);
