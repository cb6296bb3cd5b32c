#include "wire/tensor_proto.h"

// A short list of values repeats its last one. This bounds the bytes that a proto gains that way.
static const size_t MAX_PADDED_SIZE = (size_t)2 << 30;

bool tensor_layout_from_proto(Tf__DataType dtype, const Tf__TensorShape *shape, Tensor *tensor,
                              Error *error) {
  if ((int)dtype <= DT_INVALID || (int)dtype >= DT_COUNT)
    return fail(error, "element type %d is unknown", (int)dtype);
  *tensor = (Tensor){.dtype = (DType)dtype};
  if (tensor->dtype == DT_RESOURCE || tensor->dtype == DT_VARIANT)
    return fail(error, "a stored %s tensor is not supported", dtype_name(tensor->dtype));
  if (!shape) return true;
  if (shape->unknown_rank) return fail(error, "a stored tensor has no rank");
  int64_t dims[MAX_RANK];
  for (size_t i = 0; i < shape->n_dim && i < MAX_RANK; i++) dims[i] = shape->dim[i]->size;
  return shape_from_dims((Ints){dims, (int)shape->n_dim, 0}, &tensor->shape, error);
}

Str *strings_decode(Arena *arena, Str bytes, int64_t count, size_t gap) {
  if ((size_t)count > bytes.size) return NULL;
  Str *strings = NEW_ARRAY(arena, Str, count), skipped;
  for (int64_t i = 0; i < count; i++) {
    uint64_t size;
    if (!varint_read(&bytes, &size)) return NULL;
    strings[i].size = size;
  }
  if (!bytes_read(&bytes, gap, &skipped)) return NULL;
  for (int64_t i = 0; i < count; i++)
    if (!bytes_read(&bytes, strings[i].size, &strings[i])) return NULL;
  return bytes.size ? NULL : strings;
}

// The typed list of a proto. An item's low bytes are those of the element.
typedef struct {
  size_t *count;
  void **items;
  size_t item_size;
  size_t items_per_element;
} ValueList;

#define VALUE_LIST(proto, name, parts)                                                             \
  ((ValueList){&(proto)->n_##name, (void **)&(proto)->name, sizeof *(proto)->name, parts})

static ValueList value_list(Tf__Tensor *proto, DType dtype) {
  switch (dtype) {
  case DT_F32: return VALUE_LIST(proto, float_val, 1);
  case DT_F64: return VALUE_LIST(proto, double_val, 1);
  case DT_C64: return VALUE_LIST(proto, scomplex_val, 2);
  case DT_C128: return VALUE_LIST(proto, dcomplex_val, 2);
  case DT_I64: return VALUE_LIST(proto, int64_val, 1);
  case DT_U32: return VALUE_LIST(proto, uint32_val, 1);
  case DT_U64: return VALUE_LIST(proto, uint64_val, 1);
  case DT_BOOL: return VALUE_LIST(proto, bool_val, 1);
  case DT_STRING: return VALUE_LIST(proto, string_val, 1);
  case DT_F16:
  case DT_BF16: return VALUE_LIST(proto, half_val, 1);
  default:
    if (!dtype_is_float(dtype)) return VALUE_LIST(proto, int_val, 1);
    return (ValueList){&proto->float8_val.len, (void **)&proto->float8_val.data, 1, 1};
  }
}

static bool decode_content(Arena *arena, Str content, Tensor *tensor, Error *error) {
  if (tensor->dtype == DT_STRING) {
    tensor->data = strings_decode(arena, content, tensor_count(tensor), 0);
    return tensor->data || fail(error, "a tensor's strings are damaged");
  }
  if (content.size != tensor_size(tensor))
    return fail(error, "a %s tensor of shape %s has %zu bytes, not %zu", dtype_name(tensor->dtype),
                shape_text(&tensor->shape).text, content.size, tensor_size(tensor));
  tensor->data = (void *)content.data;
  if (tensor->dtype == DT_BOOL) {
    tensor->data = arena_copy(arena, content.data, content.size);
    normalise_bools(tensor->data, content.size);
  }
  return true;
}

bool tensor_from_proto(Arena *arena, const Tf__Tensor *proto, Tensor *tensor, bool *is_splat,
                       Error *error) {
  *is_splat = false;
  if (!tensor_layout_from_proto(proto->dtype, proto->tensor_shape, tensor, error)) return false;
  if (proto->tensor_content.len)
    return decode_content(arena, bytes_str(proto->tensor_content), tensor, error);

  ValueList list = value_list((Tf__Tensor *)proto, tensor->dtype);
  size_t given = *list.count / list.items_per_element, size = dtype_size(tensor->dtype);
  size_t count = (size_t)tensor_count(tensor);
  *is_splat = given <= 1 && count > 1;
  if (*is_splat) count = 1;
  if (count > given && (count - given) * size > MAX_PADDED_SIZE)
    return fail(error, "a tensor of shape %s is larger than the limit of 2 GiB for a constant",
                shape_text(&tensor->shape).text);
  char *to = tensor->data = arena_alloc(arena, count, size);
  for (size_t i = 0; given && i < count; i++, to += size) {
    size_t index = i < given ? i : given - 1;
    if (tensor->dtype == DT_STRING)
      ((Str *)tensor->data)[i] = bytes_str(proto->string_val[index]);
    else if (tensor->dtype == DT_BOOL)
      *to = (char)(proto->bool_val[index] != 0);
    else
      memcpy(to, (char *)*list.items + index * list.items_per_element * list.item_size, size);
  }
  return true;
}

Tf__TensorShape *dims_to_proto(Arena *arena, Ints dims) {
  Tf__TensorShape *shape = PROTO_NEW(arena, tf__tensor_shape);
  shape->dim = NEW_ARRAY(arena, Tf__TensorShape__Dim *, dims.count);
  FOR_EACH(size, dims) {
    Tf__TensorShape__Dim *dim = PROTO_NEW(arena, tf__tensor_shape__dim);
    dim->size = size < 0 ? -1 : size;
    shape->dim[shape->n_dim++] = dim;
  }
  return shape;
}

static Tf__Tensor *empty_proto(Arena *arena, const Tensor *tensor) {
  Tf__Tensor *proto = PROTO_NEW(arena, tf__tensor);
  proto->dtype = (Tf__DataType)tensor->dtype;
  proto->tensor_shape = dims_to_proto(arena, shape_dims(&tensor->shape));
  return proto;
}

static Tf__Tensor *with_typed_list(Arena *arena, const Tensor *tensor, size_t count) {
  DType dtype = tensor->dtype;
  Tf__Tensor *proto = empty_proto(arena, tensor);
  ValueList list = value_list(proto, dtype);
  size_t size = dtype_size(dtype), stride = list.items_per_element * list.item_size;
  bool is_borrowed = dtype != DT_STRING && size == stride;
  *list.count = count * list.items_per_element;
  *list.items = is_borrowed ? tensor->data : arena_alloc(arena, *list.count, list.item_size);
  for (size_t i = 0; !is_borrowed && i < count; i++) {
    if (dtype == DT_STRING)
      proto->string_val[i] = str_bytes(((const Str *)tensor->data)[i]);
    else if (proto->int_val)
      proto->int_val[i] = (int32_t)load_int(dtype, tensor->data, (int64_t)i);
    else
      memcpy((char *)*list.items + i * stride, (const char *)tensor->data + i * size, size);
  }
  return proto;
}

Tf__Tensor *tensor_to_typed_proto(Arena *arena, const Tensor *tensor) {
  return with_typed_list(arena, tensor, (size_t)tensor_count(tensor));
}

Tf__Tensor *tensor_to_proto(Arena *arena, const Tensor *tensor, bool is_splat) {
  size_t count = (size_t)tensor_count(tensor);
  if (is_splat && count) count = 1;
  if (count <= 1 || tensor->dtype == DT_STRING) return with_typed_list(arena, tensor, count);
  Tf__Tensor *proto = empty_proto(arena, tensor);
  proto->tensor_content = str_bytes((Str){tensor->data, tensor_size(tensor)});
  return proto;
}
