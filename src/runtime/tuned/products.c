// Tuned matmul and einsum of operands that are known only at run time.
//
// The axes are sorted into rows, columns, depth and batch. If the strides of each kind merge into
// one, the product reads its operands where they lie. Otherwise a tensor is first copied into that
// order. What is no true matrix product, such as an outer or an inner one, is a loop.
#include "kernels/copy.h"
#include "kernels/matmul.h"
#include "kernels/routines.h"
#include "runtime/reference/matmul.h"
#include "runtime/tuned/contraction.h"
#include "runtime/tuned/loops.h"
#include "runtime/tuned/tuned.h"

static int label_matmul(Call *call, Ints *labels) {
  int rank = call->out[0]->shape.rank, row = rank - 2, column = rank - 1, depth = rank;
  bool flip_a = param_bool(call->params, "transpose_a"),
       flip_b = param_bool(call->params, "transpose_b");
  const int last[3][2] = {{flip_a ? depth : row, flip_a ? row : depth},
                          {flip_b ? column : depth, flip_b ? depth : column},
                          {row, column}};
  for (int i = 0; i < 3; i++) {
    int own = i == RESULT ? rank : call->in[i]->shape.rank;
    for (int at = rank - own; at < rank; at++)
      vec_push(call->arena, &labels[i], at < row ? at : last[i][at - row]);
  }
  return rank + 1;
}

static int label_einsum(Call *call, Ints *labels) {
  Einsum einsum = call_einsum(call);
  for (int i = 0; i < call->in_count; i++) labels[i] = einsum.inputs[i];
  labels[RESULT] = einsum.output;
  return einsum.sizes.count;
}

bool read_contraction(Call *call, Contraction *contraction) {
  *contraction = (Contraction){0};
  const Ints *labels = contraction->labels;
  contraction->count = (param_entry(call->params, "equation") ? label_einsum : label_matmul)(
      call, contraction->labels);
  for (int i = 0; i < 3; i++) {
    if (i == 1 && call->in_count == 1) continue;
    const Tensor *tensor = i == RESULT ? call->out[0] : call->in[i];
    if (!tensor_count(tensor)) return false;
    int64_t stride = 1;
    for (int at = tensor->shape.rank - 1; at >= 0; stride *= tensor->shape.dims[at--]) {
      ProductAxis *axis = &contraction->axes[labels[i].items[at]];
      if (i == RESULT && axis->strides[i]) return false;
      axis->size = max_int(axis->size, tensor->shape.dims[at]);
      if (tensor->shape.dims[at] > 1) axis->strides[i] += stride;
    }
  }
  return true;
}

typedef struct {
  int count;
  ProductAxis axes[MAX_LABELS];
} AxisList;

// Keeps the list in falling order of that tensor's strides.
static void insert_axis(AxisList *list, ProductAxis axis, int tensor) {
  int at = list->count++;
  for (; at && list->axes[at - 1].strides[tensor] < axis.strides[tensor]; at--)
    list->axes[at] = list->axes[at - 1];
  list->axes[at] = axis;
}

static int64_t size_of(const AxisList *list) {
  int64_t size = 1;
  for (int i = 0; i < list->count; i++) size = dim_multiply(size, list->axes[i].size);
  return size;
}

// As a loop: the kept axes in the result's order, and each summed one where the larger operand has
// it.
static void plan_as_loop(Call *call, const Contraction *contraction) {
  int larger = call->in_count > 1 && tensor_count(call->in[1]) > tensor_count(call->in[0]);
  AxisList list = {0};
  for (int is_summed = 0; is_summed < 2; is_summed++)
    for (const ProductAxis *axis = contraction->axes; axis < contraction->axes + contraction->count;
         axis++)
      if (axis->size > 1 && (axis->strides[RESULT] == 0) == is_summed)
        insert_axis(&list, *axis, is_summed ? larger : RESULT);
  if (list.count > MAX_RANK || size_of(&list) == DYNAMIC || size_of(&list) > MAX_TENSOR_ELEMENTS)
    return;
  DType dtype = call->out[0]->dtype;
  Shape shape = {.rank = list.count};
  View views[2] = {{0, dtype, 0, {0}}, {1, dtype, 0, {0}}};
  bool is_reduced[MAX_RANK];
  for (int i = 0; i < list.count; i++) {
    shape.dims[i] = list.axes[i].size, is_reduced[i] = !list.axes[i].strides[RESULT];
    for (int k = 0; k < 2; k++) views[k].strides[i] = list.axes[i].strides[k];
  }
  Loop *loop = call_loop(call, &shape);
  int factors[2] = {0};
  for (int k = 0; k < call->in_count; k++)
    factors[k] = loop_cast(loop, loop_load(loop, views[k]), is_half(dtype) ? DT_F32 : dtype);
  int term = call->in_count > 1 ? loop_apply(loop, "mul", factors, 2) : factors[0];
  if (shape_count(&shape) == tensor_count(call->out[0]))
    loop_store(loop, loop_cast(loop, term, dtype),
               dense_view(call->in_count, dtype, &shape, &shape));
  else
    loop_reduce(loop, term, "add", is_reduced, (View){.array = call->in_count, dtype});
  take_loop(call, loop);
}

enum { BATCH, ROWS, DEPTH, COLUMNS, KINDS };

typedef struct {
  Matmul matmul;
  int left;        // The operand that gives the rows.
  Copy *copies[3]; // Of the tensors that are reordered, to or from their places in the scratch.
  size_t offsets[3], own_offset;
} Product;

static void product_step(Call *call) {
  Product *product = call->state;
  void *data[] = {call->in[0]->data, call->in[1]->data, call->out[0]->data};
  for (int i = 0; i < 3; i++) {
    if (!product->copies[i]) continue;
    void *reordered = (char *)call->scratch + product->offsets[i];
    if (i != RESULT) copy_in_parallel(call->cpu->pool, product->copies[i], reordered, data[i]);
    data[i] = reordered;
  }
  product->matmul.a = data[product->left], product->matmul.b = data[1 - product->left];
  product->matmul.output = data[RESULT];
  TUNED(call->cpu, matmul)
  (call->cpu, &product->matmul, call->scratch ? (char *)call->scratch + product->own_offset : NULL);
  if (product->copies[RESULT])
    copy_in_parallel(call->cpu->pool, product->copies[RESULT], call->out[0]->data, data[RESULT]);
}

// The first axis of the run at the end of the list that the tensor steps through evenly.
static int merged_from(const AxisList *list, int tensor) {
  int first = (int)max_int(list->count - 1, 0);
  while (first && list->axes[first - 1].strides[tensor] ==
                      list->axes[first].strides[tensor] * list->axes[first].size)
    first--;
  return first;
}

// Outer rows or columns that do not merge join the batch, if those that are left fill the tiles.
static void move_to_batch(AxisList *kinds, int kind, int operand) {
  AxisList *list = &kinds[kind], inner = {0};
  int first = (int)max_int(merged_from(list, operand), merged_from(list, RESULT));
  for (int i = first; i < list->count; i++) inner.axes[inner.count++] = list->axes[i];
  if (size_of(&inner) < 48) return;
  for (int i = 0; i < first; i++) insert_axis(&kinds[BATCH], list->axes[i], RESULT);
  *list = inner;
}

// Gives the tensor dense strides in the order of the kinds, and plans the copy. False if it cannot.
static bool reorder(Call *call, Product *product, AxisList *kinds, int tensor) {
  Shape shape = {0};
  int64_t *strides[MAX_RANK], own[MAX_RANK];
  for (AxisList *list = kinds; list < kinds + KINDS; list++)
    for (ProductAxis *axis = list->axes; axis < list->axes + list->count; axis++) {
      if (!axis->strides[tensor]) continue;
      if (shape.rank == MAX_RANK) return false;
      strides[shape.rank] = &axis->strides[tensor], own[shape.rank] = axis->strides[tensor];
      shape.dims[shape.rank++] = axis->size;
    }
  View dense = dense_view(0, 0, &shape, &shape);
  for (int i = 0; i < shape.rank; i++) *strides[i] = dense.strides[i];
  int64_t size = (int64_t)dtype_size(call->out[0]->dtype);
  Copy copy = copy_plan(call->cpu->isa, size, &shape, tensor == RESULT ? own : dense.strides,
                        tensor == RESULT ? dense.strides : own);
  product->copies[tensor] = KEEP(call, copy);
  product->offsets[tensor] = product->own_offset;
  product->own_offset += round_up(shape_count(&shape) * size, 64);
  return true;
}

static int64_t inner_stride(const AxisList *list, int tensor) {
  return list->count ? list->axes[list->count - 1].strides[tensor] : 1;
}

static void plan_as_matmul(Call *call, AxisList *kinds, int left) {
  Product product = {.left = left};
  int right = 1 - left;
  move_to_batch(kinds, ROWS, left);
  move_to_batch(kinds, COLUMNS, right);
  for (int tensor = 0; tensor < 3; tensor++) {
    bool is_in_order = tensor != RESULT || inner_stride(&kinds[COLUMNS], RESULT) == 1;
    for (int kind = ROWS; kind < KINDS; kind++) is_in_order &= !merged_from(&kinds[kind], tensor);
    if (!is_in_order && !reorder(call, &product, kinds, tensor)) return;
  }
  Matmul *matmul = &product.matmul;
  *matmul = (Matmul){call->out[0]->dtype, .rows = size_of(&kinds[ROWS]),
                     .depth = size_of(&kinds[DEPTH]), .columns = size_of(&kinds[COLUMNS])};
  MatrixStrides *strides[3] = {[RESULT] = &matmul->output_strides};
  strides[left] = &matmul->a_strides, strides[right] = &matmul->b_strides;
  matmul->batch.rank = kinds[BATCH].count;
  for (int tensor = 0; tensor < 3; tensor++) {
    strides[tensor]->row = inner_stride(&kinds[tensor == right ? DEPTH : ROWS], tensor);
    strides[tensor]->column = inner_stride(&kinds[tensor == left ? DEPTH : COLUMNS], tensor);
    for (int i = 0; i < kinds[BATCH].count; i++) {
      matmul->batch.dims[i] = kinds[BATCH].axes[i].size;
      strides[tensor]->batch[i] = kinds[BATCH].axes[i].strides[tensor];
    }
  }
  call_step(call, product_step, KEEP(call, product),
            product.own_offset + TUNED(call->cpu, matmul_scratch)(call->cpu, matmul));
}

static void plan_product(Call *call) {
  Contraction contraction;
  DType dtype = call->out[0]->dtype;
  if (!arithmetic_dtype(dtype) || !read_contraction(call, &contraction)) return;
  // The operand with the result's innermost axis gives the columns.
  const ProductAxis *axes = contraction.axes, *innermost = NULL;
  bool is_lopsided = false; // Only one operand has some summed axis.
  for (const ProductAxis *axis = axes; axis < axes + contraction.count; axis++) {
    bool is_shared = !axis->strides[0] == !axis->strides[1];
    is_lopsided |= !is_shared && !axis->strides[RESULT];
    if (!is_shared && axis->strides[RESULT] &&
        (!innermost || axis->strides[RESULT] < innermost->strides[RESULT]))
      innermost = axis;
  }
  int left = innermost && innermost->strides[0];
  AxisList kinds[KINDS] = {0};
  for (const ProductAxis *axis = axes; axis < axes + contraction.count; axis++) {
    if (axis->size < 2) continue;
    if (!axis->strides[RESULT])
      insert_axis(&kinds[DEPTH], *axis, left);
    else if (!axis->strides[0] == !axis->strides[1])
      insert_axis(&kinds[BATCH], *axis, RESULT);
    else
      insert_axis(&kinds[axis->strides[left] ? ROWS : COLUMNS], *axis, RESULT);
  }
  if (call->in_count > 1)
    call->operations = 2 * (double)tensor_count(call->out[0]) * (double)size_of(&kinds[DEPTH]);
  // Only f32 has kernels for a vector and a matrix whose columns lie apart.
  bool is_thin =
      !kinds[COLUMNS].count || (!kinds[ROWS].count && dtype != DT_F32 &&
                                (innermost->strides[!left] != 1 || innermost->size < 64));
  if (call->in_count == 1 || dtype == DT_BOOL || is_lopsided || is_thin || !kinds[DEPTH].count)
    plan_as_loop(call, &contraction);
  else
    plan_as_matmul(call, kinds, left);
}

const Kernel tuned_product_kernels[] = {
    {"exec.matmul", .plan = plan_product},
    {"exec.einsum", .plan = plan_product},
    {0},
};
