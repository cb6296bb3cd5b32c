// The features of projection networks (Ravi, 2017), as LiteRT makes them: the skip-grams of a text,
// and the signs of random projections whose coefficients are hashes.
#include <ctype.h>

#include "base/limits.h"
#include "runtime/reference/text.h"

static void hash_signs_shape(Call *call) {
  call_expect_dtype(call, 0, DT_F32);
  if (dtype_class(call->in[1]->dtype) == CLASS_OTHER) call_refuse_dtype(call, call->in[1]->dtype);
  call_expect_dtype(call, 2, DT_F32);
  call_same_dims(call, dims_of(call->in[2]), INTS(call_min_rank(call, 1, 1).items[0]));
  call_result(call, 0, DT_BOOL, dims_of(call->in[0]));
}

static void hash_signs(Call *call) {
  const Tensor *x = call->in[1];
  const float *weights = call->in[2]->data;
  int64_t width = shape_product(&x->shape, 1, x->shape.rank);
  size_t row_size = (size_t)width * dtype_size(x->dtype);
  char *key = BUFFER(call, char, (int64_t)(sizeof(float) + row_size));
  for (int64_t seed = 0, count = tensor_count(call->in[0]); seed < count; seed++) {
    limits_check();
    memcpy(key, element_at(call->in[0], seed), sizeof(float));
    double sum = 0;
    for (int64_t row = 0; row < x->shape.dims[0]; row++) {
      if (row_size) memcpy(key + sizeof(float), element_at(x, row * width), row_size);
      sum += weights[row] * (double)(int64_t)farm_fingerprint((Str){key, sizeof(float) + row_size});
    }
    ((bool *)call->out[0]->data)[seed] = sum > 0;
  }
}

// LiteRT takes a space at the very start for a part of the first word, and drops that word unless
// it is the only one.
static Strs words_of(Arena *arena, Str text) {
  Strs words = {0};
  size_t start = 0;
  for (size_t end = 1; end < text.size; end++) {
    if (!isspace((uint8_t)text.data[end])) continue;
    if (!isspace((uint8_t)text.data[start])) vec_push(arena, &words, str_slice(text, start, end));
    start = end + 1;
  }
  if (start < text.size) vec_push(arena, &words, str_slice(text, start, text.size));
  return words;
}

static void skip_grams_shape(Call *call) {
  call_expect_dtype(call, 0, DT_STRING);
  require(call, dims_product(dims_of(call->in[0])) != 0, "there is no text");
  require(call, param_int(call->params, "size") > 0, "the size is not positive");
  call_result(call, 0, DT_STRING, INTS(DYNAMIC));
}

// A depth-first search, in which a gram comes after all those that extend it.
static void skip_grams(Call *call) {
  Strs words = words_of(call->arena, *(const Str *)call->in[0]->data), gram = {0}, grams = {0};
  int64_t size = param_int(call->params, "size"), max_skip = param_int(call->params, "max_skip");
  bool takes_shorter = param_bool(call->params, "include_shorter");
  Ints places = {0}; // Of the words in `gram`.
  for (int64_t next = 0; size <= words.count && (gram.count || next < words.count); next++) {
    limits_check();
    int64_t needed = takes_shorter ? 1 : size - gram.count;
    if (gram.count < size && next + needed <= words.count &&
        (!gram.count || next - vec_last(places) - 1 <= max_skip)) {
      vec_push(call->arena, &gram, words.items[next]);
      vec_push(call->arena, &places, next);
    } else if (gram.count) {
      if (takes_shorter || gram.count == size)
        vec_push(call->arena, &grams, join_strings(call, gram.items, gram.count, str(" ")));
      gram.count--;
      next = vec_pop(&places);
    }
  }
  call_give(call, 0, DT_STRING, INTS(grams.count), grams.items);
}

const Kernel projection_kernels[] = {
    {"exec.hash_signs", hash_signs_shape, .run = hash_signs},
    {"exec.skip_grams", skip_grams_shape, skip_grams, .runs_alone = true},
    {0},
};
