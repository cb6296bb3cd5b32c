// Random chains: views, gathers, casts, several results and reductions, in every type.
#include "steps.h"

typedef struct {
  Fused fused;
  Ints dims;
  bool has_gather;
} Chain;

static int64_t add_numbers(Chain *chain, DType dtype, Ints dims) {
  return add_input(&chain->fused, whole_tensor(chain->fused.trial, dtype, dims, -9, 9));
}

static int64_t add_slice(Chain *chain, DType dtype) {
  Fused *fused = &chain->fused;
  Trial *trial = fused->trial;
  bool is_strided = one_in(trial, 2);
  Ints own = ints_copy(trial->arena, chain->dims), begin = ints_copy(trial->arena, own);
  Ints end = ints_copy(trial->arena, own), steps = ints_copy(trial->arena, own);
  for (int i = 0; i < own.count; i++) {
    steps.items[i] = is_strided && one_in(trial, own.count) ? 2 : 1;
    begin.items[i] = one_in(trial, 2) ? 0 : pick(trial, 0, 2);
    end.items[i] = begin.items[i] + steps.items[i] * own.items[i];
    own.items[i] = end.items[i] + one_in(trial, 4);
  }
  int64_t x = add_numbers(chain, dtype, own), first = add_list(fused, begin);
  int64_t last = add_list(fused, is_strided ? end : chain->dims);
  return is_strided ? STEP(fused, "strided_slice", x, first, last, add_list(fused, steps))
                    : STEP(fused, "slice", x, first, last);
}

// Of rows. Some positions are out of range.
static int64_t add_gather(Chain *chain, DType dtype) {
  Fused *fused = &chain->fused;
  Trial *trial = fused->trial;
  Ints outer = ints_copy(trial->arena, chain->dims);
  int64_t rows = pick(trial, 1, 9), length = vec_last(outer);
  bool has_axis = one_in(trial, 2);
  vec_last(outer) = 1, outer.count -= has_axis;
  const char *mode = PICK_OF(trial, const char *, "", "clamp", "skip");
  int64_t table = add_numbers(chain, dtype, INTS(rows, length)), spill = *mode != 0;
  DType index_dtype = one_in(trial, 2) ? DT_I32 : DT_I64;
  int64_t indices =
      add_input(fused, whole_tensor(trial, index_dtype, outer, -spill, rows - 1 + spill));
  Param params = PARAMS({"out_of_range", .text = str(mode)});
  chain->has_gather = true;
  if (!has_axis) return add_step(fused, "exec.gather_nd", INTS(table, indices), params);
  return add_step(fused, "exec.gather",
                  INTS(table, indices, add_input(fused, scalar_tensor(trial, DT_I32, 0))), params);
}

// A value of the chain's shape.
static int64_t add_operand(Chain *chain, DType dtype) {
  Fused *fused = &chain->fused;
  Trial *trial = fused->trial;
  Ints dims = chain->dims, order = random_permutation(trial, dims.count);
  int64_t x;
  switch (pick(trial, 0, dims.count ? 8 : 2)) {
  case 2:
    x = add_numbers(chain, dtype, broadcast_dims(trial, dims));
    return STEP(fused, "broadcast", x, add_list(fused, dims));
  case 3: return add_slice(chain, dtype);
  case 4:
    x = add_numbers(chain, dtype, dims);
    return STEP(fused, "reverse", x, add_list(fused, SUBLIST(order, 0, divide_up(order.count, 2))));
  case 5:
    x = add_numbers(chain, dtype,
                    dims_permute(trial->arena, dims, inverse_permutation(trial->arena, order)));
    return STEP(fused, "transpose", x, add_list(fused, order));
  case 6:
    x = add_numbers(chain, dtype, INTS(dims_product(dims)));
    return STEP(fused, "reshape", x, add_list(fused, dims));
  case 7: return add_gather(chain, dtype);
  default: return add_numbers(chain, dtype, dims);
  }
}

static int64_t with_constant(Chain *chain, const char *name, int64_t x, DType dtype,
                             double number) {
  Fused *fused = &chain->fused;
  return add_step(fused, name,
                  INTS(x, add_input(fused, scalar_tensor(fused->trial, dtype, number))), NO_PARAMS);
}

// The terms are clamped, so that their sums are exact.
static int64_t add_reduction(Chain *chain, int64_t x, DType dtype) {
  Fused *fused = &chain->fused;
  Trial *trial = fused->trial;
  Ints axes = random_permutation(trial, chain->dims.count);
  axes.count = (int)pick(trial, 0, axes.count);
  const char *combiner = PICK_OF(trial, const char *, "add", "add", "mean", "max");
  if (*combiner == 'a' || one_in(trial, 2) || dtype_is_float(dtype))
    x = with_constant(chain, "exec.max", with_constant(chain, "exec.min", x, dtype, 60), dtype,
                      -60);
  allow_error(trial, dtype, 1, 0);
  return add_step(fused, "exec.reduce", INTS(x, add_list(fused, axes)),
                  PARAMS({"combiner", .text = str(combiner)}));
}

static void run_chain(Trial *trial, Ints dims) {
  Chain chain = {{.trial = trial}, .dims = dims};
  Fused *fused = &chain.fused;
  DType dtype = PICK_DTYPE(trial, REAL_DTYPES);
  int64_t x = add_operand(&chain, dtype), earlier = x;
  Ints results = {0};
  for (int64_t left = pick(trial, 1, 5); left; left--) {
    if (x >= FIRST_STEP && results.count < 3 && one_in(trial, 4))
      vec_push(trial->arena, &results, x);
    if (one_in(trial, 5)) {
      dtype = PICK_DTYPE(trial, REAL_DTYPES);
      earlier = x = add_step(fused, "exec.cast", INTS(x), PARAMS({"type", .integer = dtype}));
      continue;
    }
    int64_t y = fused->inputs.count > 16 || one_in(trial, 4) ? earlier
                : one_in(trial, 3) ? add_numbers(&chain, dtype, broadcast_dims(trial, dims))
                                   : add_operand(&chain, dtype);
    if (one_in(trial, 3)) earlier = x;
    const char *name = PICK_OF(trial, const char *, "exec.add", "exec.sub", "exec.mul", "exec.max");
    x = one_in(trial, 5) ? STEP(fused, "select", STEP(fused, "less", x, y), y, earlier)
                         : add_step(fused, name, INTS(x, y), NO_PARAMS);
  }
  trial->tolerance = 0;
  if (one_in(trial, 3)) x = add_reduction(&chain, x, dtype);
  vec_push(trial->arena, &results, x);
  if (one_in(trial, 2)) vec_last(results) = results.items[0], results.items[0] = x;
  // A reduction may reorder the axes, and so split a gather's rows.
  trial->must_be_tuned = dims_product(dims) && !chain.has_gather;
  run_fused(fused, "exec.chain", results);
}

static void small_chain(Trial *trial) {
  run_chain(trial, random_dims(trial, (int)pick(trial, 0, 5), 4000));
}
static void large_chain(Trial *trial) {
  run_chain(trial, random_dims(trial, (int)pick(trial, 1, 3), 150000));
}

// So many values are alive at once that the tiles are as small as they can be.
static void wide_chain(Trial *trial) {
  Chain chain = {{.trial = trial}, .dims = nonempty_dims(trial, 2, 3000)};
  DType dtype = PICK_OF(trial, DType, DT_F32, DT_F16, DT_F64, DT_C128);
  int64_t terms[23];
  for (int i = 0; i < COUNT_OF(terms); i++)
    terms[i] = STEP(&chain.fused, "neg",
                    add_numbers(&chain, dtype, i ? broadcast_dims(trial, chain.dims) : chain.dims));
  for (int i = 1; i < COUNT_OF(terms); i++)
    terms[0] = STEP(&chain.fused, "add", terms[0], terms[i]);
  trial->tolerance = 0;
  run_fused(&chain.fused, "exec.chain", INTS(terms[0]));
}

// a + (b - a) * t, on the results of two such trees or on rows of the table.
static int64_t add_interpolation(Chain *chain, int depth, int64_t table, int64_t axis) {
  Fused *fused = &chain->fused;
  Trial *trial = fused->trial;
  Ints rows = ints_copy(trial->arena, chain->dims);
  vec_last(rows) = 1;
  if (!depth) {
    Tensor indices = whole_tensor(trial, DT_I32, SUBLIST(rows, 0, rows.count - 1), -1, 9);
    return add_step(fused, "exec.gather", INTS(table, add_input(fused, indices), axis),
                    PARAMS({"out_of_range", .text = str("skip")}));
  }
  int64_t a = add_interpolation(chain, depth - 1, table, axis);
  int64_t b = add_interpolation(chain, one_in(trial, 20) ? 0 : depth - 1, table, axis);
  int64_t difference = STEP(fused, "sub", b, a);
  int64_t share = add_numbers(chain, DT_F32, broadcast_dims(trial, rows));
  return STEP(fused, "add", a,
              one_in(trial, 2) ? STEP(fused, "mul", difference, share)
                               : STEP(fused, "mul", share, difference));
}

static void interpolation(Trial *trial) {
  Ints rows = dims_concat(trial->arena, nonempty_dims(trial, (int)pick(trial, 1, 3), 300), INTS(1));
  Chain chain = {{.trial = trial}, .dims = ints_copy(trial->arena, rows)};
  Fused *fused = &chain.fused;
  vec_last(chain.dims) = pick(trial, 6, 50);
  int64_t table = add_numbers(&chain, DT_F32, INTS(9, vec_last(chain.dims)));
  int64_t axis = add_input(fused, scalar_tensor(trial, DT_I32, 0));
  int64_t x = add_interpolation(&chain, (int)pick(trial, 1, 3), table, axis);
  if (one_in(trial, 2)) {
    int64_t mask =
        add_input(fused, whole_tensor(trial, DT_BOOL, broadcast_dims(trial, rows), 0, 1));
    x = STEP(fused, "select", mask, x, add_input(fused, scalar_tensor(trial, DT_F32, 7)));
  }
  trial->tolerance = 0;
  run_fused(fused, "exec.chain", INTS(x));
}

static void failing_chain(Trial *trial) {
  Chain chain = {{.trial = trial}, .dims = INTS(pick(trial, 1, 50), 16)};
  Fused *fused = &chain.fused;
  int64_t x = add_numbers(&chain, DT_I32, chain.dims);
  if (one_in(trial, 2)) {
    x = STEP(fused, "div", x, STEP(fused, "neg", x));
  } else {
    int64_t indices =
        add_input(fused, whole_tensor(trial, DT_I32, INTS(9), -1, chain.dims.items[0]));
    x = STEP(fused, "neg",
             STEP(fused, "gather", x, indices, add_input(fused, scalar_tensor(trial, DT_I32, 0))));
  }
  trial->may_fail = true;
  run_fused(fused, "exec.chain", INTS(x));
}

TEST(small_chains_agree) { compare_levels(2500, small_chain); }
TEST(large_chains_agree) { compare_levels(100, large_chain); }
TEST(wide_chains_agree) { compare_levels(20, wide_chain); }
TEST(interpolations_agree) { compare_levels(200, interpolation); }
TEST(chains_fail_alike) { compare_levels(40, failing_chain); }

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(small_chains_agree), cmocka_unit_test(large_chains_agree),
      cmocka_unit_test(wide_chains_agree),  cmocka_unit_test(interpolations_agree),
      cmocka_unit_test(chains_fail_alike),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
