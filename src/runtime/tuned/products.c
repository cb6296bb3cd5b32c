// Tuned matmul and einsum of operands that are known only at run time. Both come down to a list of
// axes, each with a stride in either operand and in the result, so nothing is transposed in memory.
#include "base/einsum.h"
#include "kernels/matmul.h"
#include "runtime/tuned/tuned.h"

enum { OUTPUT = 2 }; // After the two operands.

// A stride is 0 in a tensor that lacks the axis.
typedef struct {
  int64_t size, strides[3];
} Axis;
typedef Vec(Axis) Axes;

typedef struct {
  MatmulF32 matmul;
  int left; // The operand that gives the rows.
} Product;

static void product_step(Call *call) {
  Product *product = call->state;
  product->matmul.a = call->in[product->left]->data;
  product->matmul.b = call->in[1 - product->left]->data;
  product->matmul.output = call->out[0]->data;
  TUNED(call->cpu, matmul)(call->cpu, &product->matmul, call->scratch);
}

static bool continues(Axis outer, Axis inner) {
  for (int i = 0; i < 3; i++)
    if (outer.strides[i] != inner.strides[i] * inner.size) return false;
  return true;
}

// Takes out of `axes` the innermost one that the tensors `first` and `second` have and `absent`
// lacks, joined with those that continue it. Taken axes are left with a size of 1.
static Axis take_axis(Axes axes, int first, int second, int absent) {
  Axis *innermost = NULL;
  for (Axis *axis = axes.items; axis < axes.items + axes.count; axis++)
    if (axis->size > 1 && axis->strides[first] && axis->strides[second] && !axis->strides[absent] &&
        (!innermost || axis->strides[first] < innermost->strides[first]))
      innermost = axis;
  if (!innermost) return (Axis){1, {1, 1, 1}};
  Axis taken = *innermost;
  innermost->size = 1;
  for (int i = axes.count - 1; i >= 0; i--) {
    if (axes.items[i].size == 1 || !continues(axes.items[i], taken)) continue;
    taken.size *= axes.items[i].size;
    axes.items[i].size = 1;
  }
  return taken;
}

static void take_product(Call *call, Axes axes) {
  // The result's dense axis must be the columns, so it decides which operand gives those.
  int left = 0;
  bool has_columns = false;
  FOR_EACH(axis, axes) {
    if (axis.size == 1 || axis.strides[OUTPUT] != 1 || (axis.strides[0] && axis.strides[1]))
      continue;
    left = axis.strides[0] != 0;
    has_columns = true;
  }
  int right = 1 - left;
  Axis columns = has_columns ? take_axis(axes, OUTPUT, right, left) : (Axis){1, {1, 1, 1}};
  Axis rows = take_axis(axes, OUTPUT, left, right), depth = take_axis(axes, left, right, OUTPUT);
  Product product = {{.rows = rows.size,
                      .depth = depth.size,
                      .columns = columns.size,
                      .a_strides = {.row = rows.strides[left], .column = depth.strides[left]},
                      .b_strides = {.row = depth.strides[right], .column = columns.strides[right]},
                      .output_strides = {.row = rows.strides[OUTPUT], .column = 1}},
                     left};
  MatmulF32 *matmul = &product.matmul;
  FOR_EACH(axis, axes) {
    if (axis.size == 1) continue;
    if (!axis.strides[OUTPUT]) return; // A sum that is no part of the depth.
    int at = matmul->batch.rank++;
    matmul->batch.dims[at] = axis.size;
    matmul->a_strides.batch[at] = axis.strides[left];
    matmul->b_strides.batch[at] = axis.strides[right];
    matmul->output_strides.batch[at] = axis.strides[OUTPUT];
  }
  call->operations = 2 * (double)tensor_count(call->out[0]) * (double)depth.size;
  call_step(call, product_step, KEEP(call, product),
            TUNED(call->cpu, matmul_scratch)(call->cpu, matmul));
}

// `labels` has the axis for each dimension of the operands and of the result.
static void take_labelled(Call *call, int label_count, const Ints *labels) {
  Axes axes = {NEW_ARRAY(call->arena, Axis, label_count), label_count, 0};
  for (int i = 0; i < 3; i++) {
    const Tensor *tensor = i == OUTPUT ? call->out[0] : call->in[i];
    if (!is_f32(tensor) || !tensor_count(tensor)) return;
    int64_t stride = 1;
    for (int at = tensor->shape.rank - 1; at >= 0; stride *= tensor->shape.dims[at--]) {
      Axis *axis = &axes.items[labels[i].items[at]];
      axis->size = max_int(axis->size, tensor->shape.dims[at]);
      if (tensor->shape.dims[at] > 1) axis->strides[i] += stride;
    }
  }
  take_product(call, axes);
}

static void plan_matmul(Call *call) {
  int rank = call->out[0]->shape.rank, row = rank - 2, column = rank - 1, depth = rank;
  bool flip_a = param_bool(call->params, "transpose_a"),
       flip_b = param_bool(call->params, "transpose_b");
  const int last[3][2] = {{flip_a ? depth : row, flip_a ? row : depth},
                          {flip_b ? column : depth, flip_b ? depth : column},
                          {row, column}};
  Ints labels[3] = {0};
  for (int i = 0; i < 3; i++) {
    int own = i == OUTPUT ? rank : call->in[i]->shape.rank;
    for (int at = rank - own; at < rank; at++)
      vec_push(call->arena, &labels[i], at < row ? at : last[i][at - row]);
  }
  take_labelled(call, rank + 1, labels);
}

static void plan_einsum(Call *call) {
  Einsum einsum;
  if (call->in_count == 2 &&
      einsum_resolve(call->arena, param_string(call->params, "equation"), 2,
                     (Ints[]){dims_of(call->in[0]), dims_of(call->in[1])}, &einsum, &(Error){0}) &&
      einsum.output.count == call->out[0]->shape.rank) {
    // A label that the result repeats makes a diagonal, with zeros around it.
    for (int i = 1; i < einsum.output.count; i++)
      if (ints_contain(SUBLIST(einsum.output, 0, i), einsum.output.items[i])) return;
    take_labelled(call, einsum.sizes.count,
                  (Ints[]){einsum.inputs[0], einsum.inputs[1], einsum.output});
  }
}

const Kernel tuned_product_kernels[] = {
    {"exec.matmul", .plan = plan_matmul},
    {"exec.einsum", .plan = plan_einsum},
    {0},
};
