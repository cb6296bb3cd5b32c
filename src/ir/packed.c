#include "ir/packed.h"

#include "ir/context.h"
#include "ir/lazy.h"
#include "ir/type.h"

enum { PIECE = 64 << 10 }; // Bytes that are converted at a time.

static Type bytes_type(Type elements) {
  int64_t size = (int64_t)packed_size(type_dtype(elements), type_element_count(elements));
  return type_tensor(type_of_dtype(elements->context, DT_U8), INTS(size));
}

// The inputs are the bytes and the element type.
static void unpack(Attrs inputs, int64_t first, int64_t count, void *elements) {
  DType dtype = inputs.items[1]->type->dtype;
  const uint8_t *bytes = dense_data(inputs.items[0]);
  const int bits = dtype_bits(dtype), mask = (1 << bits) - 1;
  const int sign = dtype_class(dtype) == CLASS_SIGNED ? 1 << (bits - 1) : 0;
  const int64_t stride = !inputs.items[0]->is_splat;
  for (int64_t i = 0, bit = first * bits; i < count; i++, bit += bits)
    ((int8_t *)elements)[i] =
        (int8_t)((((bytes[(bit >> 3) * stride] >> (bit & 7)) & mask) ^ sign) - sign);
}

Attr attr_dense_packed(Type type, const void *bytes) {
  Attr stored = attr_dense_borrowed(bytes_type(type), bytes);
  return attr_dense_lazy(type, unpack, ATTR_LIST(stored, attr_type(type->element)));
}

static Attr pack(Attr dense) {
  Type type = bytes_type(dense->type);
  const int bits = dtype_bits(dense_dtype(dense)), mask = (1 << bits) - 1;
  uint8_t *bytes = NEW_ARRAY(dense->context->arena, uint8_t, type_element_count(type));
  uint8_t piece[PIECE];
  for (int64_t first = 0, total = dense_count(dense); first < total; first += PIECE) {
    int64_t count = min_int(PIECE, total - first);
    dense_read(dense, first, count, piece);
    for (int64_t i = 0, bit = first * bits; i < count; i++, bit += bits)
      bytes[bit >> 3] |= (piece[i] & mask) << (bit & 7);
  }
  return attr_dense_borrowed(type, bytes);
}

Attr dense_packed_bytes(Attr dense) {
  Attrs inputs = lazy_inputs(dense, unpack);
  if (inputs.count) return inputs.items[0];
  Attr *kept = attr_derived_from(dense->context, ATTR_LIST(dense_flatten(dense)));
  return *kept ? *kept : (*kept = pack(dense));
}
