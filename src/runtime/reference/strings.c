// Ops on strings. A result may point into the bytes of an operand.
#include <inttypes.h>

#include "runtime/reference/sweep.h"
#include "runtime/reference/text.h"

void string_map_shape(Call *call, DType dtype) {
  call_expect_dtype(call, 0, DT_STRING);
  call_result(call, 0, dtype, dims_of(call->in[0]));
}

void call_expect_one_string(Call *call, int operand) {
  call_expect_dtype(call, operand, DT_STRING);
  call_single(call, operand);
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

static void strip(Call *call) {
  const Str *strings = call->in[0]->data;
  Str *results = call->out[0]->data;
  for (int64_t i = 0, count = tensor_count(call->in[0]); i < count; i++)
    results[i] = str_trim(strings[i]);
}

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

static Str part_of(Call *call, Str text, int64_t start, int64_t count, bool by_bytes) {
  int64_t size = (int64_t)text.size;
  bool fits = start >= -size && start <= size;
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
  return str_slice(text, first, end);
}

static void substring_shape(Call *call) {
  for (int i = 1; i <= 2; i++) call_same_dims(call, dims_of(call->in[0]), dims_of(call->in[i]));
  call_common_dtype(call, 1, 3);
  call_expect_integers(call, 1);
  string_map_shape(call, DT_STRING);
}

static void substring(Call *call) {
  const Str *strings = call->in[0]->data;
  const Number *starts = call_numbers(call, call->in[1]), *counts = call_numbers(call, call->in[2]);
  Str *results = call->out[0]->data;
  bool by_bytes = !counts_characters(call);
  for (int64_t i = 0, count = tensor_count(call->in[0]); i < count; i++)
    results[i] = part_of(call, strings[i], starts[i].i, counts[i].i, by_bytes);
}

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
  call_expect_dtype(call, 0, DT_STRING);
  call_ranked(call, 0, 1);
  call_expect_one_string(call, 1);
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
    {"exec.string_join", join_shape, .run = join},
    {"exec.string_split", split_shape, split, .runs_alone = true},
    {"exec.string_ngrams", ngrams_shape, ngrams, .runs_alone = true},
    {0},
};
