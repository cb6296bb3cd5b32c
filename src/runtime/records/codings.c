// Strings to other strings: base64, and decompression.
#include <inttypes.h>
#include <isa-l/igzip_lib.h>

#include "base/limits.h"
#include "runtime/reference/text.h"
#include "wire/base64.h"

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

// Appends to `out`. A gzip file may have several members.
static bool inflate_all(struct inflate_state *state, bool is_gzip, Str text, Buffer *out) {
  enum { STEP = 1 << 16 };
  do {
    isal_inflate_init(state);
    state->crc_flag = is_gzip ? ISAL_GZIP : ISAL_ZLIB;
    state->next_in = (uint8_t *)text.data;
    state->avail_in = (uint32_t)text.size;
    do {
      limits_check();
      state->next_out = (uint8_t *)buffer_reserve(out, STEP);
      state->avail_out = STEP;
      if (isal_inflate(state) != ISAL_DECOMP_OK) return false;
      out->size += STEP - state->avail_out;
    } while (state->block_state != ISAL_BLOCK_FINISH && !state->avail_out);
    if (state->block_state != ISAL_BLOCK_FINISH) return false;
    text = (Str){(const char *)state->next_in, state->avail_in};
  } while (is_gzip && text.size);
  return true;
}

static void decode_compressed(Call *call) {
  const Str *strings = call->in[0]->data;
  struct inflate_state *state = BUFFER(call, struct inflate_state, 1);
  bool is_gzip = param_is(call->params, "compression_type", "GZIP");
  Buffer out = {.arena = call->arena};
  for (int64_t i = 0, count = tensor_count(call->in[0]); i < count; i++) {
    out.size = 0;
    require(call, strings[i].size <= INT32_MAX, "a compressed string is above the limit of 2 GiB");
    require(call, inflate_all(state, is_gzip, strings[i], &out),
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
