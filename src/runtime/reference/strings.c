// Ops on strings. A result may point into the bytes of an operand.
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "runtime/reference/sweep.h"
#include "runtime/reference/text.h"

void string_map_shape(Call *call, DType dtype) {
  call_expect_dtype(call, 0, DT_STRING);
  call_result(call, 0, dtype, dims_of(call->in[0]));
}

static void to_integers_shape(Call *call) { string_map_shape(call, DT_I64); }
static void to_strings_shape(Call *call) { string_map_shape(call, DT_STRING); }

static char *put_text(char *to, Str text) {
  if (text.size == 1)
    *to = *text.data;
  else if (text.size)
    memcpy(to, text.data, text.size);
  return to + text.size;
}

Str join_strings(Call *call, const Str *parts, int64_t count, Str separator) {
  size_t size = 0;
  for (int64_t i = 0; i < count; i++)
    if (__builtin_add_overflow(size, parts[i].size + (i ? separator.size : 0), &size) ||
        size > PTRDIFF_MAX)
      out_of_memory();
  char *joined = arena_alloc(call_text_arena(call), size + 1, 1), *to = joined;
  for (int64_t i = 0; i < count; i++) {
    if (i) to = put_text(to, separator);
    to = put_text(to, parts[i]);
  }
  return (Str){joined, size};
}

Str call_keep_text(Call *call, const Buffer *text) {
  return (Str){arena_copy(call_text_arena(call), text->data, text->size), text->size};
}

// Runs `map` on each string of the first operand.
typedef Number (*StringMap)(Call *call, Str text, int64_t index);

static void map_strings(Call *call, StringMap map) {
  const Str *strings = call->in[0]->data;
  for (int64_t i = 0, count = tensor_count(call->in[0]); i < count; i++)
    store_number(call->out[0], i, map(call, strings[i], i));
}

static bool counts_characters(const Call *call) {
  return param_is(call->params, "unit", "UTF8_CHAR");
}

static int64_t length_of(Str text, bool in_characters) {
  int64_t length = (int64_t)text.size;
  for (size_t i = 0; in_characters && i < text.size; i++) length -= is_continuation(text.data[i]);
  return length;
}

static void string_length(Call *call) {
  const Str *strings = call->in[0]->data;
  int64_t *lengths = call->out[0]->data;
  bool in_characters = counts_characters(call);
  for (int64_t i = 0, count = tensor_count(call->in[0]); i < count; i++)
    lengths[i] = length_of(strings[i], in_characters);
}

static Number stripped(Call *call UNUSED, Str text, int64_t index UNUSED) {
  return (Number){.s = str_trim(text)};
}
static void strip(Call *call) { map_strings(call, stripped); }

// These move `*at` over `count` characters, and return whether the text has as many. Invalid text
// is cut before each byte that is no continuation, as TensorFlow cuts it.
static bool skip_characters(Str text, size_t *at, int64_t count) {
  for (; count > 0 && *at < text.size; count--)
    for (++*at; *at < text.size && is_continuation(text.data[*at]);) ++*at;
  return count == 0;
}

static bool skip_characters_back(Str text, size_t *at, int64_t count) {
  for (; count > 0 && *at > 0; count--)
    for (--*at; *at > 0 && is_continuation(text.data[*at]);) --*at;
  return count == 0;
}

static Number part_of(Call *call, Str text, int64_t index) {
  int64_t start = load_number(call->in[1], index).i, count = load_number(call->in[2], index).i;
  int64_t size = (int64_t)text.size;
  bool by_bytes = !counts_characters(call), fits = start >= -size && start <= size;
  size_t first = start < 0 ? text.size : 0;
  if (fits && by_bytes)
    first += (size_t)start;
  else if (fits)
    fits = start < 0 ? count >= 0 && skip_characters_back(text, &first, -start)
                     : skip_characters(text, &first, start);
  require(call, fits, "position %" PRId64 " is outside a string of length %" PRId64, start,
          length_of(text, !by_bytes));
  size_t end = first;
  if (by_bytes) // A negative count means all the bytes, but no characters.
    end = count < 0 ? text.size : first + (size_t)min_int(count, size - (int64_t)first);
  else
    skip_characters(text, &end, count);
  return (Number){.s = str_slice(text, first, end)};
}

static void substring_shape(Call *call) {
  for (int i = 1; i <= 2; i++) call_same_dims(call, dims_of(call->in[0]), dims_of(call->in[i]));
  call_common_dtype(call, 1, 3);
  call_expect_integers(call, 1);
  string_map_shape(call, DT_STRING);
}

static void substring(Call *call) { map_strings(call, part_of); }

static void hash_shape(Call *call) {
  int key_size = param_ints(call->params, "key").count;
  require(call, key_size == 0 || key_size == 2, "the key must have two numbers");
  string_map_shape(call, DT_I64);
}

static void hash(Call *call) {
  const Str *strings = call->in[0]->data;
  Ints key = param_ints(call->params, "key");
  uint64_t *buckets = call->out[0]->data;
  uint64_t bucket_count = (uint64_t)param_int(call->params, "num_buckets");
  require(call, bucket_count, "there are no buckets");
  for (int64_t i = 0, count = tensor_count(call->in[0]); i < count; i++)
    buckets[i] =
        (key.count ? sip_hash((uint64_t *)key.items, strings[i]) : farm_fingerprint(strings[i])) %
        bucket_count;
}

Number parse_number(Call *call, Str text, DType dtype) {
  if (dtype == DT_STRING) return (Number){.s = text};
  if (dtype_is_complex(dtype) || !domain_of(dtype)) call_refuse_dtype(call, dtype);
  text = str_trim(text);
  char *start = str_copy(call->arena, text), *end;
  bool is_signed = dtype_class(dtype) == CLASS_SIGNED;
  errno = 0;
  Number number;
  if (dtype_is_float(dtype))
    number.f = dtype == DT_F32 ? strtof(start, &end) : strtod(start, &end);
  else
    number.i = is_signed ? strtoll(start, &end, 10) : (int64_t)strtoull(start, &end, 10);
  bool fits = dtype_is_float(dtype) ||
              (!errno && (is_signed || *start != '-') && load_int(dtype, &number.i, 0) == number.i);
  require(call, text.size && end == start + text.size && fits, "'%.40s' is not a valid %s", start,
          dtype_name(dtype));
  return number;
}

static Number parsed(Call *call, Str text, int64_t index UNUSED) {
  return parse_number(call, text, call->result_dtypes[0]);
}
static void to_number_shape(Call *call) { string_map_shape(call, call->result_dtypes[0]); }
static void to_number(Call *call) { map_strings(call, parsed); }

// The start of a printf conversion, up to its letter.
static const char *number_format(Call *call, bool is_inexact) {
  enum { LONGEST = 4096 };
  Str fill = param_string(call->params, "fill");
  int64_t width = param_int(call->params, "width"),
          precision = param_int(call->params, "precision");
  require(call, width <= LONGEST && precision <= LONGEST, "the width or precision is above %d",
          LONGEST);
  require(call, !fill.size || (fill.size == 1 && *fill.data && strchr(" +-0#", *fill.data)),
          "the fill '%.*s' is not supported", STR_ARG(fill));
  return format(call->arena, "%%%.*s%s%s", STR_ARG(fill),
                width > 0 ? format(call->arena, "%d", (int)width) : "",
                precision >= 0 && is_inexact ? format(call->arena, ".%d", (int)precision) : "");
}

static Number padded(Call *call, Str text, int64_t index UNUSED) {
  int64_t missing = max_int(param_int(call->params, "width"), 0) - (int64_t)text.size;
  if (missing <= 0) return (Number){.s = text};
  Str spaces = str(format(call->arena, "%*s", (int)missing, ""));
  bool is_left = param_is(call->params, "fill", "-");
  Str parts[] = {is_left ? text : spaces, is_left ? spaces : text};
  return (Number){.s = join_strings(call, parts, 2, str(""))};
}

static void from_number_shape(Call *call) {
  call_domain(call, 0);
  call_result(call, 0, DT_STRING, dims_of(call->in[0]));
}

enum { MAX_DECIMAL_SIZE = 24, MAX_QUICK_DECIMALS = 12 };

// Writes at least `least` digits that end at `end`, and returns where they start.
static char *put_digits(char *end, uint64_t number, int least) {
  for (; number || least > 0; number /= 10, least--) *--end = (char)('0' + number % 10);
  return end;
}

// The number is in units of its last decimal.
static Str decimal_text(Arena *arena, bool is_negative, uint64_t number, int decimals) {
  char text[MAX_DECIMAL_SIZE], *end = text + sizeof text,
                               *start = put_digits(end, number, decimals + 1);
  if (decimals) {
    memmove(start - 1, start, (size_t)(end - decimals - start));
    start--;
    end[-decimals - 1] = '.';
  }
  if (is_negative) *--start = '-';
  return (Str){arena_copy(arena, start, (size_t)(end - start)), (size_t)(end - start)};
}

// The decimals of the numbers if they need no printf, which takes ten times as long, and else -1.
// A double holds the product of a float and 10^12 exactly, so that is rounded as printf would.
static int quick_decimals(const Call *call, DType dtype) {
  if (param_int(call->params, "width") > 0 || param_string(call->params, "fill").size) return -1;
  if (dtype_is_integer(dtype)) return 0;
  int64_t precision = param_int(call->params, "precision");
  bool is_fixed = !param_bool(call->params, "shortest") && !param_bool(call->params, "scientific");
  if (!is_fixed || !dtype_is_float(dtype) || dtype == DT_F64 || precision > MAX_QUICK_DECIMALS)
    return -1;
  return precision < 0 ? 6 : (int)precision;
}

static void from_number(Call *call) {
  const Tensor *x = call->in[0];
  if (x->dtype == DT_STRING) {
    number_format(call, false); // Checks the parameters.
    map_strings(call, padded);
    return;
  }
  DType wide = call_wide_dtype(call, x->dtype);
  const char *letter = param_bool(call->params, "shortest")     ? "g"
                       : param_bool(call->params, "scientific") ? "e"
                                                                : "f";
  if (wide == DT_I64) letter = dtype_class(x->dtype) == CLASS_SIGNED ? PRId64 : PRIu64;
  const char *pattern = format(call->arena, "%s%s", number_format(call, wide != DT_I64), letter);
  if (wide == DT_C128) pattern = format(call->arena, "(%s,%s)", pattern, pattern);
  Arena *arena = call_text_arena(call);
  Str *results = call->out[0]->data;
  const Number *numbers = call_numbers(call, x);
  int decimals = quick_decimals(call, x->dtype);
  bool is_signed = dtype_class(x->dtype) == CLASS_SIGNED;
  double scale = 1;
  for (int i = 0; i < decimals; i++) scale *= 10;
  for (int64_t i = 0, count = tensor_count(x); i < count; i++) {
    Number number = numbers[i];
    if (x->dtype == DT_BOOL) {
      results[i] = str(number.i ? "true" : "false");
    } else if (decimals >= 0 && wide == DT_I64) {
      bool is_negative = is_signed && number.i < 0;
      uint64_t bits = (uint64_t)number.i;
      results[i] = decimal_text(arena, is_negative, is_negative ? -bits : bits, 0);
    } else if (decimals >= 0 && fabs(number.f) * scale < 0x1p63) {
      results[i] =
          decimal_text(arena, signbit(number.f), (uint64_t)rint(fabs(number.f) * scale), decimals);
    } else {
      results[i] = str(wide == DT_I64   ? format(arena, pattern, number.i)
                       : wide == DT_F64 ? format(arena, pattern, number.f)
                                        : format(arena, pattern, number.f, cimag(number.c)));
    }
  }
}

static void join_shape(Call *call) {
  call_expect_dtype(call, 0, DT_STRING);
  call_result(call, 0, DT_STRING, call_reduced_dims(call));
  if (!call_knows(call, 1)) return;
  Ints own = dims_of(call->in[0]),
       kept = dims_reduce(call->arena, own, call_reduced_axes(call), false);
  require(call, kept.count + tensor_count(call->in[1]) == own.count, "an axis comes twice");
}

// The first of the axes varies fastest within a joined string.
static void join(Call *call) {
  const Str *strings = call->in[0]->data;
  Ints own = dims_of(call->in[0]), axes = call_ints(call, 1);
  Ints strides = dense_strides(call->arena, own);
  const bool *is_joined = call_reduced_axes(call);
  Sweep sweep = {0};
  for (int i = 0; i < own.count; i++)
    if (!is_joined[i]) sweep_add(&sweep, own.items[i], OFFSETS(strides.items[i]));
  for (int i = axes.count - 1; i >= 0; i--) {
    int axis = call_axis(call, axes.items[i], own.count);
    sweep_add(&sweep, own.items[axis], OFFSETS(strides.items[axis]));
  }
  int64_t count = tensor_count(call->out[0]), length = dims_product(own) / count, at = 0;
  Str *ordered = BUFFER(call, Str, count * length),
      separator = param_string(call->params, "separator");
  FOR_ROWS(row, &sweep) {
    for (int64_t i = 0; i < row.length; i++)
      ordered[at++] = strings[row.at.of[0] + i * row.step.of[0]];
  }
  for (int64_t i = 0; i < count; i++)
    ((Str *)call->out[0]->data)[i] = join_strings(call, ordered + i * length, length, separator);
}

static bool is_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

static Str without_leading_space(Str text) {
  while (text.size && is_space(*text.data)) text = str_slice(text, 1, text.size);
  return text;
}

// Where the next separator starts, or the end; and how long it is.
static size_t find_separator(Str text, Str separator, bool is_set, size_t *length) {
  *length = is_set ? separator.size > 0 : separator.size ? separator.size : 1;
  if (is_set && !separator.size) return text.size > 0;
  size_t at = 0;
  if (!separator.size) {
    while (at < text.size && !is_space(text.data[at])) at++;
  } else if (is_set && separator.size > 1) {
    while (at < text.size && !memchr(separator.data, text.data[at], separator.size)) at++;
  } else if (text.size) {
    const char *found = memmem(text.data, text.size, separator.data, separator.size);
    at = found ? (size_t)(found - text.data) : text.size;
  }
  return at;
}

typedef struct {
  Str separator;
  bool is_set, skips_empty;
  int64_t max_splits; // Negative for no limit.
} Splitter;

static void split_string(Arena *arena, const Splitter *splitter, Str text, Strs *pieces) {
  bool by_spaces = !splitter->is_set && !splitter->separator.size;
  if (splitter->is_set && !text.size) return;
  for (int64_t done = 0;; done++) {
    if (by_spaces && splitter->max_splits) text = without_leading_space(text);
    if (done == splitter->max_splits) {
      vec_push(arena, pieces, text); // Even if it is empty.
      return;
    }
    size_t length, end = find_separator(text, splitter->separator, splitter->is_set, &length);
    if (end || !(by_spaces || splitter->skips_empty))
      vec_push(arena, pieces, str_slice(text, 0, end));
    if (end == text.size && !(by_spaces && end)) return;
    text = str_slice(text, end == text.size ? end : end + length, text.size);
  }
}

static void split_shape(Call *call) {
  for (int i = 0; i < 2; i++) call_expect_dtype(call, i, DT_STRING);
  call_ranked(call, 0, 1);
  call_single(call, 1);
  call_result(call, 0, DT_I64, INTS(DYNAMIC, 2));
  call_result(call, 1, DT_STRING, INTS(DYNAMIC));
  call_result(call, 2, DT_I64, INTS(2));
}

static void split(Call *call) {
  const Str *strings = call->in[0]->data, *separator = call->in[1]->data;
  int64_t rows = call->in[0]->shape.dims[0], widest = 0;
  Splitter splitter = {*separator, param_bool(call->params, "any_of"),
                       param_bool(call->params, "skip_empty"), param_int(call->params, "maxsplit")};
  Strs pieces = {0};
  int *counts = BUFFER(call, int, rows);
  for (int64_t row = 0; row < rows; row++) {
    int start = pieces.count;
    split_string(call->arena, &splitter, strings[row], &pieces);
    counts[row] = pieces.count - start;
    widest = max_int(widest, counts[row]);
  }
  call_allocate(call, 0, DT_I64, INTS(pieces.count, 2));
  int64_t *positions = call->out[0]->data;
  for (int64_t row = 0; row < rows; row++)
    for (int column = 0; column < counts[row]; column++) {
      *positions++ = row;
      *positions++ = column;
    }
  call_give(call, 1, DT_STRING, INTS(pieces.count), pieces.items);
  call_give(call, 2, DT_I64, INTS(2), INTS(rows, widest).items);
}

// The n-grams of one width of a sequence, which is padded on both sides.
static void add_ngrams(Call *call, const Str *words, int64_t count, int64_t width, Strs *grams) {
  require(call, width > 0 && width <= MAX_LISTED_ELEMENTS, "an n-gram's width is out of range");
  int64_t wanted = param_int(call->params, "pad_width"),
          pad = wanted < 0 ? width - 1 : min_int(wanted, width - 1);
  Str *parts = NEW_ARRAY(call->arena, Str, width);
  for (int64_t start = -pad; start + width <= count + pad; start++) {
    for (int64_t i = start; i < start + width; i++)
      parts[i - start] = i >= 0 && i < count
                             ? words[i]
                             : param_string(call->params, i < 0 ? "left_pad" : "right_pad");
    vec_push(call->arena, grams,
             join_strings(call, parts, width, param_string(call->params, "separator")));
  }
}

static void ngrams_shape(Call *call) {
  call_expect_dtype(call, 0, DT_STRING);
  call_result(call, 0, DT_STRING, INTS(DYNAMIC));
  call_result(call, 1, DT_I64, INTS(dims_product(dims_of(call->in[1]))));
}

static void ngrams(Call *call) {
  const Str *words = call->in[0]->data;
  Ints splits = call_ints(call, 1), ends = ints_filled(call->arena, splits.count, 0);
  Strs grams = {0};
  // With no words at all, TensorFlow makes no n-grams of padding either.
  for (int i = 1; i < splits.count && tensor_count(call->in[0]); i++) {
    int64_t start = splits.items[i - 1], end = splits.items[i];
    require(call, start >= 0 && start <= end && end <= tensor_count(call->in[0]),
            "the splits are invalid");
    FOR_EACH(width, param_ints(call->params, "ngram_widths")) {
      add_ngrams(call, words + start, end - start, width, &grams);
    }
    int64_t margins = dim_multiply(2, max_int(param_int(call->params, "pad_width"), 0));
    if (grams.count == ends.items[i - 1] && end > start &&
        param_bool(call->params, "preserve_short_sequences"))
      add_ngrams(call, words + start, end - start, dim_add(end - start, margins), &grams);
    ends.items[i] = grams.count;
  }
  call_give(call, 0, DT_STRING, INTS(grams.count), grams.items);
  call_give(call, 1, DT_I64, INTS(ends.count), ends.items);
}

const Kernel string_kernels[] = {
    {"exec.string_length", to_integers_shape, .run = string_length},
    {"exec.string_strip", to_strings_shape, .run = strip},
    {"exec.substring", substring_shape, .run = substring},
    {"exec.string_hash", hash_shape, .run = hash},
    {"exec.string_to_number", to_number_shape, .run = to_number},
    {"exec.number_to_string", from_number_shape, from_number, .takes_unranked = true},
    {"exec.string_join", join_shape, .run = join},
    {"exec.string_split", split_shape, split, .runs_alone = true},
    {"exec.string_ngrams", ngrams_shape, ngrams, .runs_alone = true},
    {0},
};
