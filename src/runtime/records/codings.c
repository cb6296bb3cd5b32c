// Strings to other strings: base64, and decompression.
#include <inttypes.h>

#include "runtime/reference/text.h"
#include "wire/base64.h"
#include "wire/inflate.h"

static void coding_shape(Call *call) { string_map_shape(call, DT_STRING); }

static void encode_base64(Call *call) {
  const Str *strings = call->in[0]->data;
  bool pads = param_bool(call->params, "pad");
  for (int64_t i = 0, count = tensor_count(call->in[0]); i < count; i++)
    ((Str *)call->out[0]->data)[i] = base64_encode(call_text_arena(call), strings[i], pads);
}

static void decode_base64(Call *call) {
  const Str *strings = call->in[0]->data;
  Str *results = call->out[0]->data;
  for (int64_t i = 0, count = tensor_count(call->in[0]); i < count; i++)
    require(call, base64_decode(call_text_arena(call), strings[i], &results[i]),
            "string %" PRId64 " is not base64", i);
}

static void decode_compressed_shape(Call *call) {
  Str type = param_string(call->params, "compression_type");
  require(call, str_is(type, "ZLIB") || str_is(type, "GZIP"),
          "the compression '%.*s' is not supported", STR_ARG(type));
  coding_shape(call);
}

static void decode_compressed(Call *call) {
  const Str *strings = call->in[0]->data;
  Inflater *state = BUFFER(call, Inflater, 1);
  bool is_gzip = param_is(call->params, "compression_type", "GZIP");
  Buffer out = {.arena = call->arena};
  for (int64_t i = 0, count = tensor_count(call->in[0]); i < count; i++) {
    out.size = 0;
    require(call, strings[i].size <= INT32_MAX, "a compressed string is above the limit of 2 GiB");
    require(call, inflate_all(state, is_gzip, strings[i], SIZE_MAX, &out),
            "string %" PRId64 " is truncated, damaged, or not compressed with %s", i,
            is_gzip ? "gzip" : "zlib");
    ((Str *)call->out[0]->data)[i] = call_keep_text(call, &out);
  }
}

const Kernel string_coding_kernels[] = {
    {"exec.encode_base64", coding_shape, .run = encode_base64},
    {"exec.decode_base64", coding_shape, .run = decode_base64},
    {"exec.decode_compressed", decode_compressed_shape, .run = decode_compressed},
    {0},
};
