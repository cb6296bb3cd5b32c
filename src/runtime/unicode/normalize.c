// Unicode's normalization forms (UAX #15), and NFKC_Casefold. Invalid bytes stay as they are.
//
// libunistring is slow on whole strings, so each character is normalized alone, through a cache.
// That is the whole answer except where a character may combine with the one before it. Only such
// a segment, a base with its marks, goes through the library again.
#include <stdlib.h>
#include <strings.h>
#include <unicase.h>
#include <unictype.h>
#include <uninorm.h>

#include "base/limits.h"
#include "runtime/reference/text.h"
#include "runtime/runner.h"
#include "runtime/unicode/encoding.h"

enum { CACHE_SIZE = 1 << 12, MAX_MAPPED_SIZE = 58 };

typedef struct {
  uninorm_t form;
  uninorm_t canonical_form; // What is left to do once each character has been mapped.
  bool folds_case;
} Form;

typedef struct {
  int32_t code; // 0 if the entry is unused.
  bool may_combine;
  uint8_t size;
  uint8_t bytes[MAX_MAPPED_SIZE]; // U+FDFA gives the most, 33.
} Mapping;

static Form read_form(Call *call) {
  Str name = param_string(call->params, "form");
  if (!strcasecmp(name.data, "NFC")) return (Form){UNINORM_NFC, UNINORM_NFC, false};
  if (!strcasecmp(name.data, "NFD")) return (Form){UNINORM_NFD, UNINORM_NFD, false};
  if (!strcasecmp(name.data, "NFKC")) return (Form){UNINORM_NFKC, UNINORM_NFC, false};
  if (!strcasecmp(name.data, "NFKD")) return (Form){UNINORM_NFKD, UNINORM_NFD, false};
  require(call, str_is(name, "NFKC_CF"), "the normalization form '%.*s' is unknown", STR_ARG(name));
  return (Form){UNINORM_NFKC, UNINORM_NFC, true};
}

// Beside marks, only the vowels and final consonants of Hangul, and one vowel of Kirat Rai.
static bool may_combine(ucs4_t code) {
  return uc_is_general_category(code, UC_MARK) || (code >= 0x1160 && code <= 0x11ff) ||
         code == 0x16d67 || code == 0x16d68;
}

static void fill_mapping(Form form, int32_t code, const uint8_t *at, size_t size,
                         Mapping *mapping) {
  size_t room = MAX_MAPPED_SIZE;
  mapping->code = 0;
  if (form.folds_case && uc_is_property_default_ignorable_code_point(code))
    room = 0;
  else if ((form.folds_case
                ? u8_casefold(at, size, NULL, form.form, mapping->bytes, &room)
                : u8_normalize(form.form, at, size, mapping->bytes, &room)) != mapping->bytes)
    out_of_memory();
  int32_t first = 0;
  if (room) utf8_decode(mapping->bytes, room, &first);
  mapping->code = code;
  mapping->may_combine = !room || may_combine(first);
  mapping->size = (uint8_t)room;
}

// Normalizes what `out` holds from `start` on. A canonical form at most triples the size.
static void normalize_segment(Form form, Buffer *out, size_t start) {
  size_t size = out->size - start, room = 3 * size;
  if (!size) return;
  uint8_t *spare = (uint8_t *)buffer_reserve(out, room);
  if (u8_normalize(form.canonical_form, spare - size, size, spare, &room) != spare) out_of_memory();
  memmove(out->data + start, spare, room);
  out->size = start + room;
}

static char folded_ascii(char byte) { return (char)(byte | ((uint8_t)(byte - 'A') < 26) << 5); }

static void normalize_string(Form form, Mapping *cache, Str text, Buffer *out) {
  size_t segment = out->size = 0;
  bool is_normal = true; // The segment is, as it stands.
  for (size_t at = 0, size; at < text.size; at += size) {
    const uint8_t *bytes = (const uint8_t *)text.data + at;
    int32_t code;
    size = utf8_decode(bytes, text.size - at, &code);
    Mapping *mapping = code < 0x80 ? NULL : &cache[code % CACHE_SIZE];
    if (mapping && mapping->code != code) fill_mapping(form, code, bytes, size, mapping);
    if (mapping && mapping->may_combine) {
      is_normal = false;
    } else {
      if (!is_normal) normalize_segment(form, out, segment);
      is_normal = true;
      segment = out->size + (code < 0 ? size : 0);
    }
    if (mapping)
      buffer_append(out, (Str){(const char *)mapping->bytes, mapping->size});
    else if (code < 0)
      buffer_append(out, str_slice(text, at, at + size));
    else
      buffer_putc(out, form.folds_case ? folded_ascii((char)code) : (char)code);
  }
  if (!is_normal) normalize_segment(form, out, segment);
}

static Str fold_ascii(Call *call, Str text) {
  char *folded = arena_copy(call_text_arena(call), text.data, text.size);
#pragma omp simd
  for (size_t i = 0; i < text.size; i++) folded[i] = folded_ascii(folded[i]);
  return (Str){folded, text.size};
}

// The runner keeps it for the op.
static Mapping *cache_of(Call *call) {
  Mapping *cache = map_get(&call->runner->kept, call->instruction);
  if (!cache) {
    cache = NEW_ARRAY(call->runner->arena, Mapping, CACHE_SIZE);
    map_put(&call->runner->kept, call->instruction, cache);
  }
  return cache;
}

static void normalize_shape(Call *call) {
  read_form(call);
  string_map_shape(call, DT_STRING);
}

static void normalize(Call *call) {
  Form form = read_form(call);
  const Str *strings = call->in[0]->data;
  Str *results = call->out[0]->data;
  Buffer out = {.arena = call->arena};
  for (int64_t i = 0, count = tensor_count(call->in[0]); i < count; i++) {
    if (is_ascii(strings[i])) {
      results[i] = form.folds_case ? fold_ascii(call, strings[i]) : strings[i];
      continue;
    }
    limits_check();
    normalize_string(form, cache_of(call), strings[i], &out);
    results[i] = call_keep_text(call, &out);
  }
}

const Kernel normalize_kernels[] = {
    {"exec.string_normalize", normalize_shape, .run = normalize},
    {0},
};
