// Prints protobuf text from the wire format, where default values are already left out.
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/floats.h"
#include "wire/proto_text.h"

typedef const ProtobufCFieldDescriptor FieldType;

static void print_string(Buffer *out, Str text) {
  static const char special[] = "\n\r\t\"'\\", letters[] = "nrt\"'\\";
  buffer_putc(out, '"');
  for (size_t i = 0; i < text.size; i++) {
    uint8_t byte = (uint8_t)text.data[i];
    const char *escape = byte ? strchr(special, byte) : NULL;
    if (escape) {
      buffer_append(out, (Str){(char[]){'\\', letters[escape - special]}, 2});
    } else if (byte >= ' ' && byte <= '~') {
      buffer_putc(out, (char)byte);
    } else {
      char octal[] = {'\\', (char)('0' + byte / 64), (char)('0' + byte / 8 % 8),
                      (char)('0' + byte % 8)};
      buffer_append(out, (Str){octal, sizeof octal});
    }
  }
  buffer_putc(out, '"');
}

// Few digits if they read back as the same value, and otherwise all.
static void print_float(Buffer *out, DType dtype, uint64_t bits) {
  double value = float_from_bits(dtype, bits);
  char text[32];
  snprintf(text, sizeof text, "%.*g", dtype == DT_F32 ? 6 : 15, value);
  if (float_to_bits(dtype, strtod(text, NULL)) != bits)
    snprintf(text, sizeof text, "%.*g", dtype == DT_F32 ? 9 : 17, value);
  buffer_puts(out, isnan(value) ? "nan" : text);
}

static void print_scalar(Buffer *out, FieldType *type, const ProtoField *field) {
  const ProtobufCEnumValue *named = NULL;
  switch (type->type) {
  case PROTOBUF_C_TYPE_STRING:
  case PROTOBUF_C_TYPE_BYTES: print_string(out, field->bytes); break;
  case PROTOBUF_C_TYPE_FLOAT: print_float(out, DT_F32, field->bits); break;
  case PROTOBUF_C_TYPE_DOUBLE: print_float(out, DT_F64, field->bits); break;
  case PROTOBUF_C_TYPE_BOOL: buffer_puts(out, field->bits ? "true" : "false"); break;
  case PROTOBUF_C_TYPE_UINT64:
  case PROTOBUF_C_TYPE_FIXED64: buffer_printf(out, "%" PRIu64, field->bits); break;
  case PROTOBUF_C_TYPE_ENUM:
    named = protobuf_c_enum_descriptor_get_value(type->descriptor, (int)field->bits);
    __attribute__((fallthrough));
  default:
    if (named)
      buffer_puts(out, named->name);
    else
      buffer_printf(out, "%" PRId64, (int64_t)field->bits);
  }
}

static void print_fields(Buffer *out, const ProtobufCMessageDescriptor *descriptor, Str rest,
                         int indent);

static void print_field(Buffer *out, FieldType *type, const ProtoField *field, int indent) {
  buffer_printf(out, "%*s%s", indent, "", type->name);
  if (type->type == PROTOBUF_C_TYPE_MESSAGE) {
    buffer_puts(out, " {\n");
    print_fields(out, type->descriptor, field->bytes, indent + 2);
    buffer_printf(out, "%*s}", indent, "");
  } else {
    buffer_puts(out, ": ");
    print_scalar(out, type, field);
  }
  buffer_putc(out, '\n');
}

static void print_fields(Buffer *out, const ProtobufCMessageDescriptor *descriptor, Str rest,
                         int indent) {
  for (ProtoField field; proto_read_field(&rest, &field);) {
    FieldType *type = protobuf_c_message_descriptor_get_field(descriptor, field.number);
    if (!type) continue;
    ProtoField item = {.wire_type = proto_wire_type(type->type)};
    if (item.wire_type == field.wire_type) {
      print_field(out, type, &field, indent);
      continue;
    }
    while (proto_read_value(&field.bytes, &item)) print_field(out, type, &item, indent);
  }
}

void proto_print_text(Buffer *out, const ProtobufCMessage *message) {
  Arena *scratch = arena_create(out->arena);
  print_fields(out, message->descriptor, proto_pack(scratch, message), 0);
  arena_destroy(scratch);
}
