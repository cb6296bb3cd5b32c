// Strings to and from code points. What is invalid is cut into the same pieces as by ICU.
#include <ctype.h>
#include <inttypes.h>

#include "runtime/reference/text.h"
#include "runtime/unicode/encoding.h"

enum { INVALID = -1, BYTE_ORDER_MARK = 0xfeff, LAST_CONTROL = 0x1f };
enum { HIGH_SURROGATES = 0xd800, LOW_SURROGATES = 0xdc00, SUPPLEMENTARY = 0x10000 };

typedef struct {
  const char *name; // In lower case, without punctuation.
  int unit;         // The size of a code unit.
  int32_t last;     // The last code point, if a unit is one byte.
  bool is_little_endian, may_have_mark;
} Encoding;

static const Encoding encodings[] = {
    {"utf8", 1, .last = LAST_CODE_POINT},
    {"ascii", 1, .last = 0x7f},
    {"usascii", 1, .last = 0x7f},
    {"latin1", 1, .last = 0xff},
    {"iso88591", 1, .last = 0xff},
    {"utf16", 2, .may_have_mark = true},
    {"utf16be", .unit = 2},
    {"utf16le", 2, .is_little_endian = true},
    {"utf32", 4, .may_have_mark = true},
    {"utf32be", .unit = 4},
    {"utf32le", 4, .is_little_endian = true},
};

static Encoding read_encoding(Call *call, const char *param) {
  Str name = param_string(call->params, param);
  Buffer plain = {.arena = call->arena};
  for (size_t i = 0; i < name.size; i++)
    if (isalnum((uint8_t)name.data[i])) buffer_putc(&plain, (char)(name.data[i] | 0x20));
  for (int i = 0; i < COUNT_OF(encodings); i++)
    if (str_is(buffer_str(&plain), encodings[i].name)) return encodings[i];
  call_fail(call, "the encoding '%.*s' is not supported", STR_ARG(name));
}

static bool is_scalar_value(int64_t code) {
  return code >= 0 && code <= LAST_CODE_POINT && (code & ~0x7ff) != HIGH_SURROGATES;
}

// What happens to invalid text.
typedef struct {
  bool is_strict, drops;
  int32_t replacement;
  int32_t last_control; // Code points up to this one count as invalid, but never as errors.
} Policy;

static Policy read_policy(Call *call) {
  int64_t replacement = param_int(call->params, "replacement_char");
  require(call, replacement >= 0 && replacement <= LAST_CODE_POINT,
          "replacement_char is no code point");
  return (Policy){param_is(call->params, "errors", "strict"),
                  param_is(call->params, "errors", "ignore"), (int32_t)replacement,
                  param_bool(call->params, "replace_control_characters") ? LAST_CONTROL : INVALID};
}

// Decoding.

static uint32_t read_unit(const Encoding *encoding, const uint8_t *at) {
  uint32_t unit = 0;
  for (int i = 0; i < encoding->unit; i++)
    unit = unit << 8 | at[encoding->is_little_endian ? encoding->unit - 1 - i : i];
  return unit;
}

// Returns the size of the character, or of what is invalid in its place.
static size_t read_code(const Encoding *encoding, const uint8_t *at, size_t size, int32_t *code) {
  if (encoding->last == LAST_CODE_POINT) return utf8_decode(at, size, code);
  *code = INVALID;
  if (size < (size_t)encoding->unit) return size;
  uint32_t unit = read_unit(encoding, at);
  if (encoding->unit == 2 && (unit & ~0x3ff) == HIGH_SURROGATES) {
    if (size < 4) return size;
    uint32_t low = read_unit(encoding, at + 2);
    if ((low & ~0x3ff) != LOW_SURROGATES) return 2;
    *code = (int32_t)(SUPPLEMENTARY + ((unit & 0x3ff) << 10 | (low & 0x3ff)));
    return 4;
  }
  if (encoding->unit == 1 ? unit <= (uint32_t)encoding->last : is_scalar_value(unit))
    *code = (int32_t)unit;
  return (size_t)encoding->unit;
}

// Takes the byte order from the text's mark, if it may have one. Returns the mark's size.
static size_t read_mark(Encoding *encoding, Str text) {
  if (!encoding->may_have_mark || text.size < (size_t)encoding->unit) return 0;
  for (int i = 0; i < 2; i++, encoding->is_little_endian ^= true)
    if (read_unit(encoding, (const uint8_t *)text.data) == BYTE_ORDER_MARK) return encoding->unit;
  return 0;
}

// Returns the number of code points, which is at most that of the bytes.
static int64_t decode_string(Call *call, Encoding encoding, Policy policy, Str text, int32_t *codes,
                             int64_t *offsets) {
  int64_t count = 0;
  for (size_t start = 0, at = read_mark(&encoding, text); at < text.size; start = at) {
    int32_t code;
    at += read_code(&encoding, (const uint8_t *)text.data + at, text.size - at, &code);
    if (code <= policy.last_control) {
      require(call, code != INVALID || !policy.is_strict, "a string is not valid %s at byte %zu",
              param_string(call->params, "input_encoding").data, start);
      if (policy.drops) continue;
      code = policy.replacement;
    }
    codes[count] = code;
    offsets[count++] = (int64_t)start;
  }
  return count;
}

static void decode_shape(Call *call) {
  call_expect_dtype(call, 0, DT_STRING);
  call_result(call, 0, DT_I64, INTS(dim_add(dims_product(dims_of(call->in[0])), 1)));
  call_result(call, 1, DT_I32, INTS(DYNAMIC));
  call_result(call, 2, DT_I64, INTS(DYNAMIC));
}

static void decode(Call *call) {
  Encoding encoding = read_encoding(call, "input_encoding");
  Policy policy = read_policy(call);
  const Str *strings = call->in[0]->data;
  int64_t count = tensor_count(call->in[0]), bytes = 0;
  for (int64_t i = 0; i < count; i++) bytes = dim_add(bytes, (int64_t)strings[i].size);
  require(call, bytes != DYNAMIC, "the strings are too long");
  call_allocate(call, 0, DT_I64, INTS(count + 1));
  call_allocate(call, 1, DT_I32, INTS(bytes));
  call_allocate(call, 2, DT_I64, INTS(bytes));
  int64_t *splits = call->out[0]->data;
  splits[0] = 0;
  for (int64_t i = 0; i < count; i++)
    splits[i + 1] = splits[i] + decode_string(call, encoding, policy, strings[i],
                                              element_at(call->out[1], splits[i]),
                                              element_at(call->out[2], splits[i]));
  call->out[1]->shape.dims[0] = call->out[2]->shape.dims[0] = splits[count];
}

// Encoding.

static uint8_t *write_unit(const Encoding *encoding, uint32_t unit, uint8_t *to) {
  for (int i = 0; i < encoding->unit; i++) *to++ = (uint8_t)(unit >> 8 * (encoding->unit - 1 - i));
  return to;
}

static uint8_t *write_code(const Encoding *encoding, uint32_t code, uint8_t *to) {
  if (encoding->unit == 1) return to + u8_uctomb(to, code, 4);
  if (encoding->unit == 4 || code < SUPPLEMENTARY) return write_unit(encoding, code, to);
  to = write_unit(encoding, HIGH_SURROGATES + ((code - SUPPLEMENTARY) >> 10), to);
  return write_unit(encoding, LOW_SURROGATES + (code & 0x3ff), to);
}

static void encode_shape(Call *call) {
  call_expect_dtype(call, 0, DT_I32);
  call_expect_dtype(call, 1, DT_I64);
  call_ranked(call, 0, 1);
  int64_t count = call_ranked(call, 1, 1).items[0];
  require(call, count, "the splits are empty");
  call_result(call, 0, DT_STRING, INTS(count == DYNAMIC ? DYNAMIC : count - 1));
}

static void encode(Call *call) {
  Encoding encoding = read_encoding(call, "output_encoding");
  require(call,
          encoding.unit == 1 ? encoding.last == LAST_CODE_POINT
                             : !encoding.is_little_endian && !encoding.may_have_mark,
          "the output must be in UTF-8, UTF-16-BE or UTF-32-BE");
  Policy policy = read_policy(call);
  if (!is_scalar_value(policy.replacement)) policy.replacement = REPLACEMENT_CHARACTER;
  const int32_t *codes = call->in[0]->data;
  const int64_t *splits = call->in[1]->data;
  int64_t count = tensor_count(call->out[0]), code_count = tensor_count(call->in[0]);
  require(call, !splits[0] && splits[count] == code_count, "the splits are invalid");
  uint8_t *to = arena_alloc_data(call_text_arena(call), 4 * code_count + 1);
  for (int64_t i = 0; i < count; i++) {
    require(call, splits[i] <= splits[i + 1] && splits[i + 1] <= code_count,
            "the splits are invalid");
    const uint8_t *start = to;
    for (int64_t k = splits[i]; k < splits[i + 1]; k++) {
      bool is_valid = is_scalar_value(codes[k]);
      require(call, is_valid || !policy.is_strict, "%" PRId32 " is no Unicode character", codes[k]);
      if (is_valid || !policy.drops)
        to = write_code(&encoding, (uint32_t)(is_valid ? codes[k] : policy.replacement), to);
    }
    ((Str *)call->out[0]->data)[i] = (Str){(const char *)start, (size_t)(to - start)};
  }
}

const Kernel code_point_kernels[] = {
    {"exec.decode_unicode", decode_shape, decode, .runs_alone = true},
    {"exec.encode_unicode", encode_shape, .run = encode},
    {0},
};
