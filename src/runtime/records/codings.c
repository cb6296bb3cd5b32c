// Strings to other strings: web-safe base64 (RFC 4648, section 5), and decompression.
#include <inttypes.h>
#include <isa-l/igzip_lib.h>

#include "base/limits.h"
#include "runtime/reference/text.h"

static const char BASE64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

static void coding_shape(Call *call) { string_map_shape(call, DT_STRING); }

static Str to_base64(Arena *arena, Str text, bool pads) {
  const uint8_t *from = (const uint8_t *)text.data;
  size_t padded_size = (text.size + 2) / 3 * 4, size = (4 * text.size + 2) / 3;
  char *encoded = arena_alloc(arena, padded_size + 1, 1), *to = encoded;
  for (size_t i = 0; i < text.size; i += 3) {
    uint32_t bits = from[i] << 16 | (i + 1 < text.size ? from[i + 1] << 8 : 0) |
                    (i + 2 < text.size ? from[i + 2] : 0);
    *to++ = BASE64[bits >> 18], *to++ = BASE64[bits >> 12 & 63];
    *to++ = BASE64[bits >> 6 & 63], *to++ = BASE64[bits & 63];
  }
  memset(encoded + size, '=', padded_size - size);
  return (Str){encoded, pads ? padded_size : size};
}

static void encode_base64(Call *call) {
  const Str *strings = call->in[0]->data;
  bool pads = param_bool(call->params, "pad");
  for (int64_t i = 0, count = tensor_count(call->in[0]); i < count; i++)
    ((Str *)call->out[0]->data)[i] = to_base64(call_text_arena(call), strings[i], pads);
}

// `digits` has the value of each byte, or a negative one. False if the text is invalid.
static bool from_base64(Arena *arena, const int8_t *digits, Str text, Str *bytes) {
  if (text.size % 4 == 0)
    for (int i = 0; i < 2 && str_ends_with(text, "="); i++) text.size--;
  size_t whole = text.size / 4 * 4;
  uint8_t *decoded = arena_alloc(arena, whole / 4 + 1, 3), *to = decoded, last[] = "AAAA";
  if (whole < text.size) memcpy(last, text.data + whole, text.size - whole);
  uint32_t faults = 0;
  for (size_t i = 0; i < text.size; i += 4) {
    const uint8_t *from = i < whole ? (const uint8_t *)text.data + i : last;
    uint32_t bits = (uint32_t)digits[from[0]] << 18 | (uint32_t)digits[from[1]] << 12 |
                    (uint32_t)digits[from[2]] << 6 | (uint32_t)digits[from[3]];
    faults |= bits;
    *to++ = (uint8_t)(bits >> 16), *to++ = (uint8_t)(bits >> 8), *to++ = (uint8_t)bits;
  }
  *bytes = (Str){(const char *)decoded, text.size * 3 / 4};
  return !(faults >> 24) && text.size % 4 != 1;
}

static void decode_base64(Call *call) {
  const Str *strings = call->in[0]->data;
  Str *results = call->out[0]->data;
  int8_t digits[256];
  memset(digits, -1, sizeof digits);
  for (int8_t i = 0; i < 64; i++) digits[(uint8_t)BASE64[i]] = i;
  for (int64_t i = 0, count = tensor_count(call->in[0]); i < count; i++)
    require(call, from_base64(call_text_arena(call), digits, strings[i], &results[i]),
            "string %" PRId64 " is not web-safe base64, which has '-' and '_' for '+' and '/'", i);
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
