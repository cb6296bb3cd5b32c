// Attention as one kernel, against its steps one by one.
#include "steps.h"

typedef struct {
  Fused fused;
  int64_t batch, heads, queries, keys;
  Tensor mask; // Of bools, and broadcast to the scores. True keeps a key.
} Attention;

static Ints scores_dims(const Attention *attention) {
  return ints_copy(attention->fused.trial->arena,
                   INTS(attention->batch, attention->heads, attention->queries, attention->keys));
}

// Causal, in a band, with padding at either end, or at random. Now and then a row sees no key.
static Tensor random_mask(Attention *attention) {
  Trial *trial = attention->fused.trial;
  int64_t kind = pick(trial, 0, 4), keys = attention->keys,
          rows = kind == 2 || kind == 3 ? 1 : attention->queries;
  int64_t batch = one_in(trial, 2) ? attention->batch : 1, band = pick(trial, 1, keys);
  Tensor mask = noise_tensor(trial, DT_BOOL, INTS(batch, 1, rows, keys));
  bool hides_rows = one_in(trial, 4);
  for (int64_t row = 0; row < batch * rows; row++) {
    int64_t last = kind < 2    ? max_int(keys - rows + row % rows, 0)
                   : kind == 2 ? pick(trial, 0, keys - 1)
                               : keys;
    int64_t first = kind == 1 ? last - band : kind == 3 ? pick(trial, 0, keys - 1) : 0;
    bool is_hidden = hides_rows && one_in(trial, rows / 2 + 2);
    for (int64_t key = 0; key < keys; key++)
      if (kind < 4 || is_hidden)
        ((bool *)mask.data)[row * keys + key] = !is_hidden && key >= first && key <= last;
  }
  return mask;
}

static int64_t add_mask(Attention *attention, DType dtype, double kept, double hidden) {
  Tensor own = blank_tensor(attention->fused.trial, dtype, dims_of(&attention->mask));
  for (int64_t i = 0; i < tensor_count(&own); i++)
    store_float(dtype, own.data, i, ((const bool *)attention->mask.data)[i] ? kept : hidden);
  return add_input(&attention->fused, own);
}

static int64_t apply_mask(Attention *attention, int64_t scores) {
  Fused *fused = &attention->fused;
  Trial *trial = fused->trial;
  // A fill of -20 leaves some weight to the hidden keys.
  double fill = PICK_OF(trial, double, -INFINITY, -3e38, -1e9, -1e4, -20);
  int64_t filler = add_input(fused, scalar_tensor(trial, DT_F32, fill));
  switch (pick(trial, 0, 4)) {
  case 0: return STEP(fused, "select", add_mask(attention, DT_BOOL, 1, 0), scores, filler);
  case 1: return STEP(fused, "select", add_mask(attention, DT_BOOL, 0, 1), filler, scores);
  case 2:
    scores = STEP(fused, "mul", scores, add_mask(attention, DT_F32, 1, 0));
    return STEP(fused, "sub", scores, add_mask(attention, DT_F32, 0, -fill));
  default: return STEP(fused, "add", add_mask(attention, DT_F32, 0, fill), scores);
  }
}

// Queries and keys are such that the scores are exact, and a large term rounds them alike.
static void attend(Trial *trial, int64_t queries, int64_t keys) {
  Attention attention = {{.trial = trial}, pick(trial, 1, 2), .queries = queries, keys};
  attention.heads = pick(trial, 1, 4);
  Fused *fused = &attention.fused;
  int64_t batch = attention.batch, heads = attention.heads, layout = pick(trial, 0, 3);
  int64_t depth = one_in(trial, 3) ? 16 * pick(trial, 1, 2) : pick(trial, 2, 24),
          value_depth = one_in(trial, 2) ? depth : pick(trial, 2, 40);
  int64_t shared = layout < 2 && one_in(trial, 3) ? 1 : heads; // The heads of the keys and values.
  Tensor q = whole_tensor(
      trial, DT_F32,
      layout < 2 ? INTS(batch, heads, queries, depth) : INTS(batch, queries, heads, depth), -3, 3);
  Tensor k = whole_tensor(trial, DT_F32,
                          layout == 0   ? INTS(batch, shared, depth, keys)
                          : layout == 1 ? INTS(batch, shared, keys, depth)
                                        : INTS(batch, keys, heads, depth),
                          -3, 3);
  Tensor v = random_tensor(trial,
                           layout == 1  ? INTS(batch, shared, value_depth, keys)
                           : layout < 2 ? INTS(batch, shared, keys, value_depth)
                                        : INTS(batch, keys, heads, value_depth),
                           1);
  bool has_specials = one_in(trial, 4);
  if (has_specials) with_specials(trial, PICK_OF(trial, Tensor, q, k, v, v));
  if (!has_specials && one_in(trial, 6)) // It may outweigh a mask.
    ((float *)k.data)[pick(trial, 0, tensor_count(&k) - 1)] = 0x1p19F;
  int64_t first = add_input(fused, q), second = add_input(fused, k);
  int64_t scores = layout < 2    ? add_step(fused, "exec.matmul", INTS(first, second),
                                            PARAMS({"transpose_b", .integer = layout}))
                   : layout == 2 ? add_step(fused, "exec.einsum", INTS(first, second),
                                            PARAMS({"equation", .text = str("bqhd,bkhd->bhqk")}))
                                 : add_step(fused, "exec.einsum", INTS(second, first),
                                            PARAMS({"equation", .text = str("bkhd,bqhd->bhqk")}));
  bool divides = one_in(trial, 2);
  Param saturation = PARAMS({"saturate", .integer = one_in(trial, 2)});
  scores =
      add_step(fused, divides ? "exec.div" : "exec.mul",
               INTS(scores, add_input(fused, scalar_tensor(trial, DT_F32, divides ? 8 : -0.125))),
               saturation);
  if (one_in(trial, 5)) {
    static const Param name = {.text = {"tanh", 4}};
    scores = add_step(fused, "exec.activate", INTS(scores),
                      PARAMS({"activation", .items = &name, .count = 1}));
  }
  // With grouped queries, the terms see each group as a head.
  const Ints product_dims = scores_dims(&attention);
  int64_t groups = pick(trial, 2, 4);
  if (queries % groups == 0) {
    attention.heads *= groups, attention.queries /= groups;
    scores = STEP(fused, "reshape", scores, add_list(fused, scores_dims(&attention)));
  }
  int64_t bias_position = pick(trial, 0, 4);
  for (int position = 0; position < 2; position++) {
    if (position == bias_position)
      scores =
          STEP(fused, "add", scores,
               add_input(fused,
                         random_tensor(trial, broadcast_dims(trial, scores_dims(&attention)), 2)));
    if (position || one_in(trial, 5)) continue;
    attention.mask = random_mask(&attention);
    scores = apply_mask(&attention, scores);
  }
  bool merges_heads = one_in(trial, 4);
  if (merges_heads)
    scores = STEP(fused, "reshape", scores, add_list(fused, INTS(-1, queries, keys)));
  int64_t weights = STEP(fused, "softmax", scores);
  if (merges_heads || queries % groups == 0)
    weights = STEP(fused, "reshape", weights, add_list(fused, product_dims));
  int64_t values = add_input(fused, v);
  int64_t output = layout < 2 ? add_step(fused, "exec.matmul", INTS(weights, values),
                                         PARAMS({"transpose_b", .integer = layout}))
                              : add_step(fused, "exec.einsum", INTS(weights, values),
                                         PARAMS({"equation", .text = str("bhqk,bkhd->bqhd")}));
  trial->tolerance = 3e-6, trial->must_be_tuned = keys > 1;
  run_fused(fused, "exec.attention", INTS(output));
}

static void short_sequences(Trial *trial) {
  int64_t queries = pick(trial, 1, 20);
  attend(trial, queries, pick(trial, 1, 40));
}

// Long enough for hidden keys to be skipped.
static void long_sequences(Trial *trial) {
  int64_t keys = pick(trial, 33, 260);
  attend(trial, one_in(trial, 4) ? keys : pick(trial, 1, 80), keys);
}

static void decoding(Trial *trial) {
  int64_t queries = pick(trial, 1, 9);
  int64_t keys = pick(trial, 1, one_in(trial, 30) ? 12000 : 700);
  attend(trial, queries, one_in(trial, 2) ? keys : round_up(keys, 16));
}

TEST(short_sequences_agree) { compare_levels(500, short_sequences); }
TEST(long_sequences_agree) { compare_levels(200, long_sequences); }
TEST(few_queries_agree) { compare_levels(200, decoding); }

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(short_sequences_agree),
      cmocka_unit_test(long_sequences_agree),
      cmocka_unit_test(few_queries_agree),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
