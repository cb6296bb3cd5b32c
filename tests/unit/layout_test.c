// The ops that copy elements along strides, for elements of 1 to 16 bytes.
#include "kernels.h"

static Tensor tensor_like(Trial *trial, Ints dims) {
  static const DType dtypes[] = {DT_U32, DT_U8, DT_U16, DT_U64, DT_C128, DT_U32};
  trial->tolerance = 0;
  return noise_tensor(trial, dtypes[trial->seed % COUNT_OF(dtypes)], dims);
}

static Ints any_dims(Trial *trial, int least_rank) {
  int rank = (int)pick(trial, least_rank, one_in(trial, 8) ? 8 : 4);
  return random_dims(trial, rank, one_in(trial, 12) ? 300000 : 10000);
}

static Tensor axis_tensor(Trial *trial, int64_t axis) {
  return scalar_tensor(trial, DT_I32, (double)axis);
}

static void transpose(Trial *trial) {
  Ints dims = any_dims(trial, 0);
  if (one_in(trial, 3)) // Both sides long, for the blocked kernels.
    for (int i = 0; i < dims.count; i++) dims.items[i] = pick(trial, 1, i < 2 ? 140 : 2);
  Tensor x = tensor_like(trial, dims);
  run_op(trial, "exec.transpose", NO_PARAMS,
         TENSORS(x, list_tensor(random_permutation(trial, dims.count))), 1);
}

static void broadcast(Trial *trial) {
  Ints dims = any_dims(trial, 0);
  run_op(trial, "exec.broadcast", NO_PARAMS,
         TENSORS(tensor_like(trial, broadcast_dims(trial, dims)), list_tensor(dims)), 1);
}

static void tile(Trial *trial) {
  int rank = (int)pick(trial, 1, 7);
  Tensor x = tensor_like(trial, random_dims(trial, rank, 500));
  run_op(trial, "exec.tile", NO_PARAMS, TENSORS(x, list_tensor(random_dims(trial, rank, 130))), 1);
}

static void reverse(Trial *trial) {
  Tensor x = tensor_like(trial, any_dims(trial, 1));
  Ints axes = random_permutation(trial, x.shape.rank);
  axes.count = (int)pick(trial, 1, axes.count);
  run_op(trial, "exec.reverse", NO_PARAMS, TENSORS(x, list_tensor(axes)), 1);
}

static void slice(Trial *trial) {
  Ints dims = any_dims(trial, 1), begin = ints_copy(trial->arena, dims),
       size = ints_copy(trial->arena, dims);
  for (int i = 0; i < dims.count; i++) {
    begin.items[i] = one_in(trial, 2) ? 0 : pick(trial, 0, dims.items[i] / 2);
    size.items[i] =
        one_in(trial, 2) ? -1 : divide_up(dims.items[i] - begin.items[i], pick(trial, 1, 3));
  }
  run_op(trial, "exec.slice", NO_PARAMS,
         TENSORS(tensor_like(trial, dims), list_tensor(begin), list_tensor(size)), 1);
}

static void strided(Trial *trial) {
  Ints dims = any_dims(trial, 1), lists[4]; // Begin, end, strides, and the slice's shape.
  for (int k = 0; k < 4; k++) lists[k] = ints_copy(trial->arena, dims);
  for (int i = 0; i < dims.count; i++) {
    int64_t size = dims.items[i],
            step = one_in(trial, 2) ? 1 : PICK_OF(trial, int64_t, -3, -2, -1, 2, 2, 3, 4, 17);
    int64_t skipped = one_in(trial, 2) ? 0 : pick(trial, 0, size / 2);
    lists[0].items[i] = step > 0 ? skipped : -1 - skipped;
    lists[1].items[i] = step > 0 ? size : -1 - size;
    lists[2].items[i] = step;
    lists[3].items[i] = divide_up(size - skipped, llabs(step));
  }
  Tensor x = tensor_like(trial, dims);
  Tensor value = tensor_like(trial, one_in(trial, 2) ? lists[3] : broadcast_dims(trial, lists[3]));
  Tensors operands =
      TENSORS(x, list_tensor(lists[0]), list_tensor(lists[1]), list_tensor(lists[2]), value);
  operands.count -= one_in(trial, 2);
  run_op(trial, operands.count == 5 ? "exec.strided_update" : "exec.strided_slice", NO_PARAMS,
         operands, 1);
}

static void pad(Trial *trial) {
  const char *mode = PICK_OF(trial, const char *, "", "", "REFLECT", "SYMMETRIC");
  Ints dims = random_dims(trial, (int)pick(trial, 1, 4), 4000), pads = {0};
  for (int i = 0; i < 2 * dims.count; i++) {
    int64_t size = one_in(trial, 2) ? 0 : pick(trial, 1, dims.count < 3 ? 20 : 3);
    vec_push(trial->arena, &pads, *mode ? min_int(size, max_int(dims.items[i / 2] - 1, 0)) : size);
  }
  Tensor x = tensor_like(trial, dims), value = tensor_like(trial, NO_INTS);
  run_op(trial, "exec.pad", PARAMS({"mode", .text = str(mode)}),
         TENSORS(x, list_tensor(pads), value), 1);
}

static void concat_or_split(Trial *trial) {
  Ints dims = random_dims(trial, (int)pick(trial, 1, 4), one_in(trial, 8) ? 100000 : 3000),
       sizes = {0};
  int64_t axis = pick(trial, 0, dims.count - 1), most = dims.items[axis] + 1, total = 0;
  Tensors operands = {0};
  vec_push(trial->arena, &operands, axis_tensor(trial, axis));
  for (int64_t left = pick(trial, 1, 5); left; left--) {
    total += dims.items[axis] = pick_size(trial, most);
    vec_push(trial->arena, &sizes, dims.items[axis]);
    Tensor part = tensor_like(trial, dims);
    vec_push(trial->arena, &operands, part);
  }
  dims.items[axis] = total;
  if (one_in(trial, 2))
    run_op(trial, "exec.concat", NO_PARAMS, operands, 1);
  else
    run_op(trial, "exec.split", NO_PARAMS,
           TENSORS(tensor_like(trial, dims), operands.items[0], list_tensor(sizes)), sizes.count);
}

static void blocks(Trial *trial) {
  static const char *const names[] = {"exec.space_to_batch", "exec.space_to_depth",
                                      "exec.batch_to_space", "exec.depth_to_space"};
  int64_t kind = pick(trial, 0, 3);
  Ints block = ints_filled(trial->arena, (int)pick(trial, 1, 3), 0),
       dims = random_dims(trial, block.count + 2, 2000);
  for (int i = 0; i < block.count; i++)
    dims.items[kind < 2    ? i + 1
               : kind == 2 ? 0
                           : dims.count - 1] *= block.items[i] = pick(trial, 1, 4);
  run_op(trial, names[kind], NO_PARAMS, TENSORS(tensor_like(trial, dims), list_tensor(block)), 1);
}

TEST(transposes_agree) { compare_levels(900, transpose); }
TEST(broadcasts_agree) { compare_levels(300, broadcast); }
TEST(tiles_agree) { compare_levels(200, tile); }
TEST(reversals_agree) { compare_levels(300, reverse); }
TEST(slices_agree) { compare_levels(200, slice); }
TEST(strided_slices_and_updates_agree) { compare_levels(600, strided); }
TEST(paddings_agree) { compare_levels(300, pad); }
TEST(concatenations_and_splits_agree) { compare_levels(300, concat_or_split); }
TEST(moves_of_blocks_agree) { compare_levels(200, blocks); }

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(transposes_agree),      cmocka_unit_test(broadcasts_agree),
      cmocka_unit_test(tiles_agree),           cmocka_unit_test(reversals_agree),
      cmocka_unit_test(slices_agree),          cmocka_unit_test(strided_slices_and_updates_agree),
      cmocka_unit_test(paddings_agree),        cmocka_unit_test(concatenations_and_splits_agree),
      cmocka_unit_test(moves_of_blocks_agree),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
