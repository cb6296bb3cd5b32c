// The types of tensors, with their quantization.
#include <math.h>

#include "formats/tflite/elements.h"
#include "formats/tflite/reader.h"

// `index` is that of a constant with as many elements as `dims` have, of any shape.
static Attr block_scales(Reader *reader, FlatTables tensors, int64_t index, Ints dims) {
  FlatTable tensor = flat_at(tensors, index);
  DType dtype = dtype_of_tensor_type(flat_int(tensor, TENSOR_TYPE, DT_U8, 0));
  Str bytes = buffer_bytes(reader, flat_int(tensor, TENSOR_BUFFER, DT_U32, 0));
  if (dtype != DT_F16) {
    fail(reader->error, "the scales of its blocks are not float16");
    return NULL;
  }
  return decode_elements(reader->arena, type_tensor(type_of_dtype(reader->context, dtype), dims),
                         bytes, (FlatTable){0}, reader->error);
}

static Type blockwise_element(Reader *reader, FlatTables tensors, FlatTable blocks, DType dtype,
                              Ints dims) {
  Quantization form = quantization_storage(true, dtype_bits(dtype));
  form.expressed = type_of_dtype(reader->context, DT_F32);
  form.block_size = flat_int(blocks, BLOCKWISE_SIZE, DT_I32, 0);
  if (dtype_class(dtype) != CLASS_SIGNED || form.bits > 8 || dims.count != 2 ||
      dims_product(dims) < 1 || form.block_size < 1 || dims.items[1] % form.block_size ||
      flat_ints(reader->arena, blocks, BLOCKWISE_SHAPE, DT_I32).count)
    fail(reader->error, "only a matrix of signed integers can have blocks, which divide its rows");
  else if (flat_int(blocks, BLOCKWISE_ZERO_POINTS, DT_I32, 0) > 0) // 0 is the field's default.
    fail(reader->error, "blocks with zero points are not supported");
  else
    form.block_scales = block_scales(reader, tensors, flat_int(blocks, BLOCKWISE_SCALES, DT_I32, 0),
                                     INTS(dims.items[0], dims.items[1] / form.block_size));
  return form.block_scales ? quantized_type(reader->context, &form) : NULL;
}

static Type quantized_element(Reader *reader, FlatTables tensors, FlatTable table, DType dtype,
                              Ints dims) {
  int64_t details = flat_int(table, QUANTIZATION_DETAILS_TYPE, DT_U8, 0);
  if (details == DETAILS_BLOCKWISE)
    return blockwise_element(reader, tensors, flat_table(table, QUANTIZATION_DETAILS), dtype, dims);
  Ints bits = flat_ints(reader->arena, table, QUANTIZATION_SCALE, DT_U32);
  Ints zero_points = flat_ints(reader->arena, table, QUANTIZATION_ZERO_POINT, DT_I64);
  if (details) {
    fail(reader->error, "custom and multi-axis quantization are not supported");
    return NULL;
  }
  double *scales = NEW_ARRAY(reader->arena, double, bits.count);
  for (int i = 0; i < bits.count; i++) scales[i] = load_float(DT_F32, &bits.items[i], 0);
  // A lone scale of 0 is how some writers say that there is none.
  if (!dtype_is_integer(dtype) || !bits.count || (bits.count == 1 && scales[0] == 0))
    return type_of_dtype(reader->context, dtype);

  Quantization quantization =
      quantization_storage(dtype_class(dtype) == CLASS_SIGNED, dtype_bits(dtype));
  quantization.expressed = type_of_dtype(reader->context, DT_F32);
  quantization.count = bits.count;
  quantization.scales = scales;
  if (zero_points.count <= 1)
    zero_points =
        ints_filled(reader->arena, bits.count, zero_points.count ? zero_points.items[0] : 0);
  quantization.zero_points = zero_points.items;
  bool is_valid = zero_points.count == bits.count;
  for (int i = 0; is_valid && i < bits.count; i++)
    is_valid = isfinite(scales[i]) && scales[i] >= 0 && zero_points.items[i] >= quantization.min &&
               zero_points.items[i] <= quantization.max;
  if (bits.count > 1) {
    // Old files give a bias the axis of its weights.
    int64_t axis = dims.count == 1 ? 0 : flat_int(table, QUANTIZATION_AXIS, DT_I32, 0);
    is_valid = is_valid && axis >= 0 && axis < dims.count && dims.items[axis] == bits.count;
    quantization.axis = (int)axis;
  }
  if (!is_valid) fail(reader->error, "its scales or zero points do not fit it");
  return is_valid ? quantized_type(reader->context, &quantization) : NULL;
}

Type read_tensor_type(Reader *reader, FlatTables tensors, FlatTable tensor, bool is_ranked) {
  int64_t number = flat_int(tensor, TENSOR_TYPE, DT_U8, 0);
  DType dtype = dtype_of_tensor_type(number);
  Ints dims = flat_ints(reader->arena, tensor, TENSOR_SHAPE_SIGNATURE, DT_I32);
  if (!dims.count) dims = flat_ints(reader->arena, tensor, TENSOR_SHAPE, DT_I32);
  bool is_valid = dtype || fail(reader->error, "its type, number %d, is unknown", (int)number);
  FOR_EACH(dim, dims)
    if (dim < DYNAMIC) is_valid = fail(reader->error, "a dimension is negative");
  Type element = is_valid ? quantized_element(reader, tensors,
                                              flat_table(tensor, TENSOR_QUANTIZATION), dtype, dims)
                          : NULL;
  if (!element) return NULL;
  is_ranked = is_ranked || dims.count || flat_int(tensor, TENSOR_HAS_RANK, DT_U8, 0);
  return is_ranked ? type_tensor(element, dims) : type_unranked(element);
}
