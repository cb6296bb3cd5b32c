// The tuned matmul and einsum, in every type.
#include "kernels.h"

// Floats are such that sums of `depth` products stay near 1. Integers wrap.
static Tensor random_factor(Trial *trial, DType dtype, Ints dims, int64_t depth) {
  if (!is_inexact(dtype)) return noise_tensor(trial, dtype, dims);
  double size = 1.5 / pow((double)depth + 1, 0.25);
  allow_error(trial, dtype, 16 + sqrt((double)depth), is_half(dtype) ? 0.01 : 1);
  return uniform_tensor(trial, dtype, dims, -size, size);
}

static void multiply(Trial *trial, Ints batch, int64_t rows, int64_t depth, int64_t columns) {
  DType dtype = PICK_DTYPE(trial, NUMBER_DTYPES, DT_F64, DT_F16, DT_BF16);
  bool flips_a = one_in(trial, 2), flips_b = one_in(trial, 2);
  Ints shapes[] = {flips_a ? INTS(depth, rows) : INTS(rows, depth),
                   flips_b ? INTS(columns, depth) : INTS(depth, columns)};
  Tensor operands[2];
  for (int i = 0; i < 2; i++) {
    operands[i] = random_factor(
        trial, dtype, dims_concat(trial->arena, broadcast_dims(trial, batch), shapes[i]), depth);
    if (one_in(trial, 8)) with_specials(trial, operands[i]);
  }
  trial->must_be_tuned = depth;
  run_op(trial, "exec.matmul",
         PARAMS({"transpose_a", .integer = flips_a}, {"transpose_b", .integer = flips_b}),
         (Tensors){operands, 2, 0}, 1);
}

static void tiny(Trial *trial) {
  Ints batch = random_dims(trial, (int)pick(trial, 0, 3), 200);
  int64_t rows = pick(trial, 1, 9), depth = pick(trial, 1, 9);
  multiply(trial, batch, rows, depth, pick(trial, 1, 9));
}

static void middling(Trial *trial) {
  Ints batch = random_dims(trial, (int)pick(trial, 0, 2), 4);
  int64_t rows = pick_size(trial, 110), depth = pick_size(trial, 130);
  multiply(trial, batch, rows, depth, pick_size(trial, 150));
}

// One or two of the three sizes are long.
static void lopsided(Trial *trial) {
  int64_t sizes[3], first = pick(trial, 0, 2), second = pick(trial, 0, 2);
  for (int i = 0; i < 3; i++)
    sizes[i] = i != first && i != second
                   ? pick(trial, 1, first == second && one_in(trial, 2) ? 36 : 5)
                   : pick(trial, 200, first == second ? 5000 : 600);
  multiply(trial, NO_INTS, sizes[0], sizes[1], sizes[2]);
}

// Each label is in any of the three tensors, perhaps twice in an operand.
static void einsum(Trial *trial) {
  Arena *arena = trial->arena;
  int count = (int)pick(trial, 1, 7), operand_count = one_in(trial, 8) ? 1 : 2;
  Ints sizes = nonempty_dims(trial, count, one_in(trial, 3) ? 300000 : 20000), labels[3] = {0};
  int64_t depth = 1;
  for (int label = 0; label < count; label++) {
    int64_t places = operand_count == 1 ? PICK_OF(trial, int64_t, 1, 5, 5)
                                        : PICK_OF(trial, int64_t, 3, 3, 3, 5, 5, 5, 6, 6, 6, 7, 7,
                                                  trial->seed % 4 ? 3 : 1, trial->seed % 4 ? 7 : 2);
    if (one_in(trial, 3)) sizes.items[label] = min_int(sizes.items[label], 70);
    for (int i = 0; i < 3; i++)
      if (places >> i & 1) vec_push(arena, &labels[i], label);
    if (places & 1 && sizes.items[label] < 4 && one_in(trial, 10))
      vec_push(arena, &labels[0], label);
    if (places < 4) depth *= sizes.items[label];
  }
  DType dtype = PICK_DTYPE(trial, NUMBER_DTYPES, DT_F32, DT_F32);
  Tensor operands[2];
  const char *equation = "";
  for (int i = 0; i < 3; i++) {
    if (i == 1 && operand_count == 1) continue;
    Ints dims = {0};
    equation = format(arena, "%s%s", equation, i == 1 ? "," : i ? "->" : "");
    FOR_EACH(label, one_in(trial, 3) ? labels[i]
                                     : dims_permute(arena, labels[i],
                                                    random_permutation(trial, labels[i].count))) {
      equation = format(arena, "%s%c", equation, (char)('a' + label));
      vec_push(arena, &dims, sizes.items[label]);
    }
    if (i < 2) operands[i] = random_factor(trial, dtype, dims, depth);
  }
  if (depth > 100) trial->floor *= pow((double)depth, 0.25); // One operand alone may be summed.
  trial->must_be_tuned = true;
  run_op(trial, "exec.einsum", PARAMS({"equation", .text = str(equation)}),
         (Tensors){operands, operand_count, 0}, 1);
}

TEST(tiny_products_agree) { compare_levels(600, tiny); }
TEST(middling_products_agree) { compare_levels(700, middling); }
TEST(lopsided_products_agree) { compare_levels(250, lopsided); }
TEST(random_equations_agree) { compare_levels(1500, einsum); }

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(tiny_products_agree),
      cmocka_unit_test(middling_products_agree),
      cmocka_unit_test(lopsided_products_agree),
      cmocka_unit_test(random_equations_agree),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
