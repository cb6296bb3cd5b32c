// The tuned gathers, scatters and embedding bags.
#include "steps.h"

// Chooses what an index out of range does. The last axis of the indices runs over `sizes`.
static Tensor random_indices(Trial *trial, Ints dims, Ints sizes, const char **mode) {
  *mode = PICK_OF(trial, const char *, "", "", "", "clamp", "skip", "skip_negative");
  DType dtype = one_in(trial, 4)   ? PICK_OF(trial, DType, INTEGER_DTYPES)
                : one_in(trial, 2) ? DT_I32
                                   : DT_I64;
  Tensor indices = blank_tensor(trial, dtype, dims);
  int64_t count = tensor_count(&indices);
  bool strays = **mode ? one_in(trial, 2) : one_in(trial, 10);
  for (int64_t i = 0; i < count; i++) {
    int64_t size = min_int(sizes.items[i % sizes.count], dtype_size(dtype) == 1 ? 128 : INT16_MAX);
    bool is_stray = !size || (strays && one_in(trial, 9));
    store_int(dtype, indices.data, i,
              is_stray ? hard_integer(trial, dtype) : pick(trial, 0, size - 1));
    trial->may_fail |= is_stray;
  }
  // Of several strays, the levels may name different ones.
  if (trial->may_fail && sizes.count > 1) *mode = "skip";
  return indices;
}

static void gather(Trial *trial) {
  DType dtype = PICK_OF(trial, DType, DT_U32, DT_U32, DT_U8, DT_U16, DT_U64, DT_C128);
  Ints dims = random_dims(trial, (int)pick(trial, 1, 4), 3000);
  int axis = (int)pick(trial, 0, dims.count - 1),
      shared = one_in(trial, 3) ? (int)pick(trial, 0, axis) : 0;
  Ints own = dims_concat(trial->arena, SUBLIST(dims, 0, shared),
                         random_dims(trial, (int)pick(trial, 0, 2), 100));
  const char *mode;
  Tensor indices = random_indices(trial, own, SUBLIST(dims, axis, 1), &mode),
         x = noise_tensor(trial, dtype, dims);
  trial->tolerance = 0, trial->must_be_tuned = true;
  run_op(trial, "exec.gather",
         PARAMS({"batch_dims", .integer = shared}, {"out_of_range", .text = str(mode)}),
         TENSORS(x, indices, scalar_tensor(trial, DT_I32, axis)), 1);
}

typedef struct {
  Ints dims, slices; // The shapes of the operand, and of all the slices that are picked.
  Tensor indices;
  const char *mode;
} Positions;

static Positions random_positions(Trial *trial) {
  Positions at = {.dims = random_dims(trial, (int)pick(trial, 1, 4), 2000)};
  int depth = (int)pick(trial, one_in(trial, 10) ? 0 : 1, at.dims.count);
  Ints inner = SUBLIST(at.dims, depth, at.dims.count - depth);
  Ints outer = random_dims(trial, (int)pick(trial, 0, 2), 60000 / (dims_product(inner) + 10));
  at.indices = random_indices(trial, dims_concat(trial->arena, outer, INTS(depth)),
                              SUBLIST(at.dims, 0, depth), &at.mode);
  at.slices = dims_concat(trial->arena, outer, inner);
  return at;
}

static void gather_nd(Trial *trial) {
  Positions at = random_positions(trial);
  Tensor x = noise_tensor(trial, PICK_OF(trial, DType, DT_U32, DT_U8, DT_U16, DT_U64), at.dims);
  run_op(trial, "exec.gather_nd", PARAMS({"out_of_range", .text = str(at.mode)}),
         TENSORS(x, at.indices), 1);
}

static void scatter(Trial *trial) {
  Positions at = random_positions(trial);
  DType dtype = PICK_DTYPE(trial, NUMBER_DTYPES, DT_BOOL);
  const char *combiner =
      PICK_OF(trial, const char *, "", "add", "add", "add", "sub", "mul", "div", "min", "max");
  if (dtype_is_complex(dtype) && (*combiner == 'd' || !strcmp(combiner, "mul"))) combiner = "add";
  bool rounds_once = *combiner == 'a' && one_in(trial, 2);
  Tensor operands[] = {{0}, at.indices, {0}};
  for (int i = 0; i < 3; i += 2) {
    Ints dims = !i ? at.dims : one_in(trial, 6) ? NO_INTS : at.slices;
    operands[i] =
        rounds_once ? whole_tensor(trial, dtype, dims, -99, 99) : hard_tensor(trial, dtype, dims);
  }
  if (*combiner == 'd' && dtype_is_integer(dtype) && one_in(trial, 2))
    operands[2] = whole_tensor(trial, dtype, dims_of(&operands[2]), 1, 3);
  trial->tolerance = 0, trial->may_fail |= *combiner == 'd';
  Param params =
      PARAMS({"out_of_range", .text = str(at.mode)}, {"rounds_once", .integer = rounds_once},
             {"combiner", .text = str(combiner)});
  params.count -= !*combiner;
  run_op(trial, "exec.scatter_nd", params, (Tensors){operands, 3, 0}, 1);
}

static void embedding_bag(Trial *trial) {
  bool is_long = one_in(trial, 10); // Its sums would lose digits in f32.
  int64_t rows = pick(trial, 1, 200), length = pick_size(trial, is_long ? 20 : 150);
  int64_t count = is_long ? 9000 : pick_size(trial, 1500), bags = pick(trial, 1, is_long ? 2 : 60);
  Fused fused = {.trial = trial};
  int64_t table = add_input(&fused, uniform_tensor(trial, DT_F32, INTS(rows, length), 0, 1));
  trial->may_fail = one_in(trial, 15);
  int64_t ids = add_input(&fused, whole_tensor(trial, one_in(trial, 2) ? DT_I32 : DT_I64,
                                               INTS(count), 0, rows - !trial->may_fail));
  int64_t terms =
      STEP(&fused, "gather", table, ids, add_input(&fused, scalar_tensor(trial, DT_I32, 0)));
  if (one_in(trial, 2)) {
    int64_t weights = add_input(&fused, uniform_tensor(trial, DT_F32, INTS(count, 1), 0, 2));
    terms = one_in(trial, 2) ? STEP(&fused, "mul", terms, weights)
                             : STEP(&fused, "mul", weights, terms);
  }
  int64_t initial = add_input(&fused, random_tensor(trial, INTS(bags, length), 1));
  int64_t segments = add_input(&fused, whole_tensor(trial, DT_I32, INTS(count, 1), -1, bags - 1));
  Param params =
      PARAMS({"combiner", .text = str("add")}, {"out_of_range", .text = str("skip_negative")},
             {"rounds_once", .integer = is_long || one_in(trial, 2)});
  trial->tolerance = is_long ? 2e-7 : 3e-6, trial->must_be_tuned = true;
  run_fused(&fused, "exec.embedding_bag",
            INTS(add_step(&fused, "exec.scatter_nd", INTS(initial, segments, terms), params)));
}

TEST(gathers_agree) { compare_levels(700, gather); }
TEST(gathers_at_positions_agree) { compare_levels(400, gather_nd); }
TEST(scatters_agree) { compare_levels(900, scatter); }
TEST(embedding_bags_agree) { compare_levels(150, embedding_bag); }

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(gathers_agree),
      cmocka_unit_test(gathers_at_positions_agree),
      cmocka_unit_test(scatters_agree),
      cmocka_unit_test(embedding_bags_agree),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
