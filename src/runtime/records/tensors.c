// Tensors to and from strings: as their raw bytes, and as TensorProtos.
#include <inttypes.h>

#include "runtime/reference/text.h"
#include "wire/tensor_proto.h"

// The bytes that each string gives, or DYNAMIC.
static int64_t raw_length(Call *call) {
  if (call->in_count > 1) {
    call_single(call, 1);
    if (!call_knows(call, 1)) return DYNAMIC;
    require(call, call_int(call, 1) > 0, "the length must be positive");
    return call_int(call, 1);
  }
  if (!call_knows(call, 0)) return DYNAMIC;
  return tensor_count(call->in[0]) ? (int64_t)((const Str *)call->in[0]->data)->size : 0;
}

static void decode_raw_shape(Call *call) {
  DType dtype = call->result_dtypes[0];
  call_expect_dtype(call, 0, DT_STRING);
  if (dtype_class(dtype) == CLASS_OTHER || (dtype != DT_BOOL && dtype_bits(dtype) < 8))
    call_refuse_dtype(call, dtype);
  int64_t length = raw_length(call), size = (int64_t)dtype_size(dtype);
  require(call, length == DYNAMIC || length % size == 0,
          "%" PRId64 " bytes are no whole number of %s", length, dtype_name(dtype));
  call_result(call, 0, dtype,
              dims_concat(call->arena, dims_of(call->in[0]), INTS(dim_divide(length, size))));
}

static void decode_raw(Call *call) {
  const Str *strings = call->in[0]->data;
  const Tensor result = *call->out[0];
  call_allocate(call, 0, result.dtype, dims_of(&result));
  size_t length = (size_t)raw_length(call);
  char *data = call->out[0]->data;
  for (int64_t i = 0, count = tensor_count(call->in[0]); i < count; i++) {
    require(call, call->in_count > 1 || strings[i].size == length,
            "string %" PRId64 " has %zu bytes, and the first %zu", i, strings[i].size, length);
    size_t given = strings[i].size < length ? strings[i].size : length;
    if (given) memcpy(data + i * length, strings[i].data, given);
    if (given < length) memset(data + i * length + given, 0, length - given);
  }
  size_t unit = dtype_size(dtype_real_part(result.dtype));
  if (unit > 1 && !param_bool(call->params, "little_endian"))
    reverse_bytes(data, tensor_size(&result), unit);
  if (result.dtype == DT_BOOL) normalise_bools(data, tensor_size(&result));
}

static void parse_tensor_shape(Call *call) { call_expect_one_string(call, 0); }

static void parse_tensor(Call *call) {
  const Tf__Tensor *proto = proto_unpack(call->arena, &tf__tensor__descriptor,
                                         *(const Str *)call->in[0]->data, call_error(call));
  Tensor tensor;
  bool is_splat;
  call_check(call, proto && tensor_layout_from_proto(proto->dtype, proto->tensor_shape, &tensor,
                                                     call_error(call)));
  require(call, tensor.dtype == call->result_dtypes[0], "the tensor holds %s, not %s",
          dtype_name(tensor.dtype), dtype_name(call->result_dtypes[0]));
  if (!call_allocate(call, 0, tensor.dtype, dims_of(&tensor))) return;
  call_check(call, tensor_from_proto(call->arena, proto, &tensor, &is_splat, call_error(call)));
  Str *strings = tensor.data;
  for (int64_t i = 0; tensor.dtype == DT_STRING && i < (is_splat ? 1 : tensor_count(&tensor)); i++)
    strings[i].data = str_copy(call_text_arena(call), strings[i]);
  memcpy(call->out[0]->data, is_splat ? tensor_expand_splat(call->arena, &tensor) : tensor.data,
         tensor_size(&tensor));
}

static void encode_tensor_shape(Call *call) {
  call_domain(call, 0);
  call_result(call, 0, DT_STRING, NO_INTS);
}

// As in TensorFlow, even a single number goes into `tensor_content`.
static void encode_tensor(Call *call) {
  const Tensor *x = call->in[0];
  Tf__Tensor *proto = PROTO_NEW(call->arena, tf__tensor);
  if (x->dtype == DT_STRING) {
    proto = tensor_to_proto(call->arena, x, false);
  } else {
    proto->dtype = (Tf__DataType)x->dtype;
    proto->tensor_shape = dims_to_proto(call->arena, dims_of(x));
    proto->tensor_content = str_bytes((Str){x->data, tensor_size(x)});
  }
  *(Str *)call->out[0]->data = proto_pack(call_text_arena(call), &proto->base);
}

const Kernel tensor_coding_kernels[] = {
    {"exec.decode_raw", decode_raw_shape, decode_raw, .runs_alone = true},
    {"exec.parse_tensor", parse_tensor_shape, parse_tensor, .runs_alone = true},
    {"exec.encode_tensor", encode_tensor_shape, encode_tensor, .takes_unranked = true},
    {0},
};
