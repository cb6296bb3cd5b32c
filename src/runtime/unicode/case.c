// Changes the case of text: of its ASCII letters, or by Unicode's full mappings for no particular
// language, as ICU does for TensorFlow.
#include <unicase.h>
#include <unictype.h>
#include <unistr.h>

#include "runtime/reference/text.h"
#include "runtime/unicode/encoding.h"

enum {
  CAPITAL_DOTTED_I = 0x130,
  CAPITAL_SIGMA = 0x3a3,
  CAPITAL_SIGMA_BYTES = 0xa3ce,
  FINAL_SIGMA = 0x3c2,
  MAX_MAPPED_SIZE = 12, // One character maps to at most three.
  MAX_GROWTH = 3,       // In bytes.
  CACHE_BITS = 10,
};

static char mapped_ascii(char byte, bool to_upper) {
  return (char)(byte ^ ((uint8_t)(byte - (to_upper ? 'a' : 'A')) < 26) << 5);
}

static Str map_ascii(Call *call, Str text, bool to_upper) {
  char *mapped = arena_copy(call_text_arena(call), text.data, text.size);
#pragma omp simd
  for (size_t i = 0; i < text.size; i++) mapped[i] = mapped_ascii(mapped[i], to_upper);
  return (Str){mapped, text.size};
}

// Whether the first character that is not case-ignorable is a letter with case.
static bool starts_cased(const uint8_t *at, const uint8_t *end) {
  for (ucs4_t code; at < end;) {
    at += u8_mbtouc(&code, at, (size_t)(end - at));
    if (!uc_is_property_case_ignorable(code)) return uc_is_property_cased(code);
  }
  return false;
}

// The same for the last one, of valid text.
static bool ends_cased(const uint8_t *start, const uint8_t *at) {
  for (ucs4_t code; (at = u8_prev(&code, at, start));)
    if (!uc_is_property_case_ignorable(code)) return uc_is_property_cased(code);
  return false;
}

// Whether the mapping may be to several characters. Those that it is have no simple mapping to
// upper case, or are Greek with an iota subscript.
static bool may_expand(ucs4_t code, ucs4_t simple, bool to_upper) {
  if (!to_upper) return code == CAPITAL_DOTTED_I;
  return (code >= 0x1f80 && code <= 0x1ffc) ||
         (simple == code && uc_is_property_changes_when_uppercased(code));
}

// Maps the character at `at`, which is not ASCII, to the end of `out`. Returns its size.
static size_t map_character(const uint8_t *at, const uint8_t *end, bool to_upper, Buffer *out) {
  int32_t decoded;
  size_t size = utf8_decode(at, (size_t)(end - at), &decoded), room = MAX_MAPPED_SIZE;
  ucs4_t code = decoded < 0 ? REPLACEMENT_CHARACTER : (ucs4_t)decoded;
  uint8_t *to = (uint8_t *)out->data + out->size;
  ucs4_t simple = to_upper ? uc_toupper(code) : uc_tolower(code);
  if (!to_upper && code == CAPITAL_SIGMA && ends_cased((const uint8_t *)out->data, to) &&
      !starts_cased(at + size, end))
    simple = FINAL_SIGMA;
  // The functions for whole strings are many times slower than those for characters.
  if (!may_expand(code, simple, to_upper))
    room = (size_t)u8_uctomb(to, simple, MAX_MAPPED_SIZE);
  else if (!(to_upper ? u8_toupper : u8_tolower)(at, size, NULL, NULL, to, &room))
    out_of_memory();
  out->size += room;
  return size;
}

// The latest mappings of characters, in a table that their bytes index by a hash.
typedef struct {
  uint32_t from, to; // UTF-8, padded with zeros.
  uint8_t size;      // Of `to`.
} Mapping;

static void map_unicode(Str text, bool to_upper, Mapping *cache, Buffer *out) {
  const uint8_t *at = (const uint8_t *)text.data, *end = at + text.size;
  out->size = 0;
  buffer_reserve(out, MAX_GROWTH * text.size + MAX_MAPPED_SIZE);
  while (at < end) {
    size_t start = out->size, size = 1 + (*at >= 0xc0) + (*at >= 0xe0) + (*at >= 0xf0);
    uint32_t bytes = 0;
    if (end - at >= 4) memcpy(&bytes, at, 4);
    bytes &= UINT32_MAX >> (32 - 8 * size);
    Mapping *mapping = &cache[bytes * 0x9e3779b1 >> (32 - CACHE_BITS)];
    if (bytes && mapping->from == bytes) {
      memcpy(out->data + start, &mapping->to, 4);
      out->size += mapping->size;
      at += size;
      continue;
    }
    size_t read = 1;
    if (*at < 0x80)
      out->data[out->size++] = mapped_ascii((char)*at, to_upper);
    else
      read = map_character(at, end, to_upper, out);
    at += read;
    if (read != size || out->size - start > 4 || (!to_upper && bytes == CAPITAL_SIGMA_BYTES))
      continue;
    *mapping = (Mapping){.from = bytes, .size = (uint8_t)(out->size - start)};
    memcpy(&mapping->to, out->data + start, mapping->size);
  }
}

static void change_case_shape(Call *call) {
  Str encoding = param_string(call->params, "encoding");
  require(call, !encoding.size || str_is(encoding, "utf-8"), "the encoding '%.*s' is not supported",
          STR_ARG(encoding));
  string_map_shape(call, DT_STRING);
}

static void change_case(Call *call) {
  const Str *strings = call->in[0]->data;
  Str encoding = param_string(call->params, "encoding");
  bool to_upper = param_bool(call->params, "upper");
  Buffer out = {.arena = call->arena};
  Mapping *cache = NULL;
  Str *results = call->out[0]->data;
  for (int64_t i = 0, count = tensor_count(call->in[0]); i < count; i++) {
    Str text = strings[i];
    // TensorFlow hands ICU a C string.
    if (encoding.size && text.size) text.size = strnlen(text.data, text.size);
    if (!encoding.size || is_ascii(text)) {
      results[i] = map_ascii(call, text, to_upper);
    } else {
      if (!cache) cache = NEW_ARRAY(call->arena, Mapping, 1 << CACHE_BITS);
      map_unicode(text, to_upper, cache, &out);
      results[i] = call_keep_text(call, &out);
    }
  }
}

const Kernel case_kernels[] = {
    {"exec.string_case", change_case_shape, .run = change_case},
    {0},
};
