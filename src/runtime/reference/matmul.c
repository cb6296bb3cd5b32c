// Matrix products and einsum: sums of products over any strides.
#include "runtime/reference/matmul.h"

#include "base/limits.h"
#include "runtime/reference/numbers.h"
#include "runtime/reference/sweep.h"

enum { MAX_NARROW_TERMS = 1024 };

// The sweep runs over the result and both operands. A missing second operand is a 1.
static void contract(Call *call, const Sweep *sweep) {
  // TensorFlow and XLA both sum c64 in single precision, though long sums in blocks.
  double terms = 1 / (double)tensor_count(call->out[0]);
  for (int i = 0; i < sweep->rank; i++) terms *= (double)sweep->dims[i];
  DType dtype = call->in[0]->dtype;
  DType wide = dtype == DT_C64 && terms <= MAX_NARROW_TERMS ? dtype : call_wide_dtype(call, dtype);
  Tensor one = {DT_I64, {0}, &(int64_t){1}};
  Tensor a = call_converted(call, call->in[0], wide);
  Tensor b = call_converted(call, call->in_count > 1 ? call->in[1] : &one, wide);
  Tensor sums = call_zeros(call, call->out[0], wide);
  FOR_ROWS(row, sweep) {
    limits_check();
    multiply_add(row.length, (Lane){&sums, row.at.of[0], row.step.of[0]},
                 (Lane){&a, row.at.of[1], row.step.of[1]},
                 (Lane){&b, row.at.of[2], row.step.of[2]});
  }
  convert_elements(call->out[0], &sums);
}

static DType product_dtype(Call *call) {
  call_wide_dtype(call, call->in[0]->dtype);
  return call_common_dtype(call, 0, call->in_count);
}

// The matrices of an operand, after any transposition.
typedef struct {
  Ints batch;
  int64_t rows, columns, row_stride, column_stride;
} Matrices;

static Matrices read_matrices(Call *call, int operand, const char *transpose) {
  Ints batch = call_min_rank(call, operand, 2);
  int64_t width = vec_pop(&batch), height = vec_pop(&batch);
  return param_bool(call->params, transpose) ? (Matrices){batch, width, height, 1, width}
                                             : (Matrices){batch, height, width, width, 1};
}

static void matmul_shape(Call *call) {
  Matrices a = read_matrices(call, 0, "transpose_a"), b = read_matrices(call, 1, "transpose_b");
  require(call, dims_compatible(a.columns, b.rows),
          "matrices of shapes %s and %s cannot be multiplied", shape_text(&call->in[0]->shape).text,
          shape_text(&call->in[1]->shape).text);
  Ints batch = call_broadcast_dims(call, a.batch, b.batch);
  call_result(call, 0, product_dtype(call),
              dims_concat(call->arena, batch, INTS(a.rows, b.columns)));
}

static void matmul(Call *call) {
  Matrices a = read_matrices(call, 0, "transpose_a"), b = read_matrices(call, 1, "transpose_b");
  Ints batch = call_broadcast_dims(call, a.batch, b.batch);
  Sweep sweep = sweep_broadcast(batch, 3, (Ints[]){batch, a.batch, b.batch});
  Offsets sizes = OFFSETS(a.rows * b.columns, a.rows * a.columns, b.rows * b.columns);
  for (int i = 0; i < sweep.rank; i++)
    for (int k = 0; k < SWEEP_ARRAYS; k++) sweep.strides[i].of[k] *= sizes.of[k];
  sweep_add(&sweep, a.rows, OFFSETS(b.columns, a.row_stride, 0));
  sweep_add(&sweep, a.columns, OFFSETS(0, a.column_stride, b.row_stride));
  sweep_add(&sweep, b.columns, OFFSETS(1, 0, b.column_stride));
  contract(call, &sweep);
}

// A label that comes twice in one array runs along its diagonal.
static int64_t label_stride(Arena *arena, const Tensor *tensor, Ints labels, int label) {
  Ints strides = dense_strides(arena, dims_of(tensor));
  int64_t stride = 0;
  for (int i = 0; i < labels.count; i++)
    if (labels.items[i] == label && tensor->shape.dims[i] != 1) stride += strides.items[i];
  return stride;
}

Einsum call_einsum(Call *call) {
  Ints shapes[2] = {dims_of(call->in[0]), dims_of(call->in[call->in_count - 1])};
  Einsum labels;
  call_check(call, einsum_resolve(call->arena, param_string(call->params, "equation"),
                                  call->in_count, shapes, &labels, call_error(call)));
  return labels;
}

static void einsum_shape(Call *call) {
  call_result(call, 0, product_dtype(call), call_einsum(call).dims);
}

static void einsum(Call *call) {
  Einsum labels = call_einsum(call);
  Sweep sweep = {0};
  for (int label = 0; label < labels.sizes.count; label++) {
    Offsets strides = OFFSETS(label_stride(call->arena, call->out[0], labels.output, label));
    for (int k = 0; k < call->in_count; k++)
      strides.of[k + 1] = label_stride(call->arena, call->in[k], labels.inputs[k], label);
    sweep_add(&sweep, labels.sizes.items[label], strides);
  }
  contract(call, &sweep);
}

const Kernel matmul_kernels[] = {
    {"exec.matmul", matmul_shape, .run = matmul},
    {"exec.einsum", einsum_shape, .run = einsum},
    {0},
};
