// Ragged tensors as variants, in which form `tf.map_fn` takes them row by row.
#include "runtime/reference/splits.h"
#include "runtime/reference/variants.h"

const int64_t *call_splits(Call *call, const Tensor *splits, int64_t value_count) {
  require(call, dtype_is_integer(splits->dtype) && splits->shape.rank == 1 && tensor_count(splits),
          "row splits must be a vector of integers, and not empty");
  const int64_t *all = call_converted(call, splits, DT_I64).data;
  int64_t last = tensor_count(splits) - 1;
  bool is_valid = all[0] == 0 && all[last] == value_count;
  for (int64_t i = 0; i < last; i++) is_valid &= all[i] <= all[i + 1];
  require(call, is_valid, "row splits must rise from 0 to the number of values");
  return all;
}

int64_t call_row_count(Call *call, int operand) {
  int64_t count = call_ranked(call, operand, 1).items[0];
  require(call, count, "row splits cannot be empty");
  return count == DYNAMIC ? DYNAMIC : count - 1;
}

// The rows of part `index` of `count`, where the values are the last part.
static int64_t rows_in(Call *call, const Tensor *part, int index, int count) {
  require(call, is_plain_data(part->dtype) && part->shape.rank,
          "a part of a ragged tensor is a scalar or a variant");
  return part->shape.dims[0] - (index + 1 < count);
}

static void unstack_shape(Call *call) {
  require(call, call->in_count, "a ragged tensor needs values");
  int64_t count = DYNAMIC;
  if (call->in_count > 1)
    count = call_row_count(call, 0);
  else if (is_ranked_tensor(call->in[0]))
    count = call_min_rank(call, 0, 1).items[0];
  call_result(call, 0, DT_VARIANT, INTS(count));
}

static Slot rebased_splits(Call *call, DType dtype, const int64_t *splits, int64_t count) {
  Storage *storage = storage_create(&call->runner->pool, count * dtype_size(dtype));
  for (int64_t i = 0; i < count; i++)
    store_int(dtype, storage_data(storage), i, splits[i] - splits[0]);
  return (Slot){{dtype, {1, {count}}, storage_data(storage)}, storage};
}

static void unstack(Call *call) {
  int count = call->in_count, rank = count - 1;
  const int64_t **splits = BUFFER(call, const int64_t *, count);
  for (int i = 0; i < rank; i++)
    splits[i] = call_splits(call, call->in[i], rows_in(call, call->in[i + 1], i + 1, count));
  int64_t rows = rows_in(call, call->in[0], 0, count);
  List *array = variant_array_create(call, result_slot(call, 0), INTS(rows));
  array->nesting = 1;
  const Slot *values = operand_slot(call, rank);
  for (int64_t row = 0; row < rows; row++) {
    List *tuple = variant_create(call, &array->items[row], VARIANT_TUPLE, max_int(rank, 1));
    tuple->structure_count = (int)tuple->count - 1;
    int64_t start = row, end = row + 1;
    for (int i = 0; i < rank; i++) {
      if (i)
        tuple->items[i - 1] =
            rebased_splits(call, call->in[i]->dtype, splits[i] + start, end - start + 1);
      start = splits[i][start];
      end = splits[i][end];
    }
    Slot own = rank ? slot_rows(values, start, end - start) : slot_row(values, row);
    variant_put(call, tuple, tuple->count - 1, &own);
  }
}

// The tuples of the elements of a tensor of variants, with `count` parts each.
typedef struct {
  const Slot **parts;
  int size, count;
} Rows;

static Rows read_rows(Call *call, int count) {
  SlotVec elements = variant_elements(call, operand_slot(call, 0));
  Rows rows = {BUFFER(call, const Slot *, elements.count), elements.count, count};
  for (int i = 0; i < elements.count; i++) {
    const List *tuple = variant_of_kind(call, &elements.items[i], VARIANT_TUPLE);
    require(call, tuple->count == count, "a variant has another ragged rank");
    for (int part = 0; part < count; part++)
      require(call,
              tuple->items[part].tensor.dtype ==
                  call->result_dtypes[call->out_count - count + part],
              "a variant holds another type");
    rows.parts[i] = tuple->items;
  }
  return rows;
}

static void store_split(Call *call, int result, int64_t index, int64_t value) {
  Tensor *splits = call->out[result];
  require(call, splits->dtype == DT_I64 || (splits->dtype == DT_I32 && value <= INT32_MAX),
          "the row splits do not fit their type");
  store_int(splits->dtype, splits->data, index, value);
}

// With `is_stacked` the values get a new first axis, and else they are joined along theirs.
static void join_values(Call *call, Rows rows, bool is_stacked) {
  int result = call->out_count - 1, skipped = !is_stacked;
  Ints inner = NO_INTS;
  int64_t total = 0;
  for (int i = 0; i < rows.size; i++) {
    const Tensor *values = &rows.parts[i][rows.count - 1].tensor;
    int64_t length = is_stacked ? 1 : rows_in(call, values, 0, 1);
    Ints own = SUBLIST(dims_of(values), skipped, values->shape.rank - skipped);
    if (total && length) call_same_dims(call, inner, own);
    if (!total && (length || !i)) inner = own;
    total = dim_add(total, length);
  }
  if (!call_allocate(call, result, call->result_dtypes[result],
                     dims_concat(call->arena, INTS(total), inner)))
    return;
  char *to = call->out[result]->data;
  for (int i = 0; i < rows.size; i++) {
    const Tensor *values = &rows.parts[i][rows.count - 1].tensor;
    if (tensor_count(values)) to = mempcpy(to, values->data, tensor_size(values));
  }
}

static void join_splits(Call *call, Rows rows, int part, int result) {
  int64_t total = 0, at = 0, offset = 0;
  for (int i = 0; i < rows.size; i++)
    total = dim_add(total, rows_in(call, &rows.parts[i][part].tensor, part, rows.count));
  call_allocate(call, result, call->result_dtypes[result], INTS(dim_add(total, 1)));
  store_split(call, result, 0, 0);
  for (int i = 0; i < rows.size; i++) {
    const Tensor *own = &rows.parts[i][part].tensor;
    int64_t next = rows_in(call, &rows.parts[i][part + 1].tensor, part + 1, rows.count);
    const int64_t *splits = call_splits(call, own, next);
    require(call, dim_add(offset, next) != DYNAMIC, "there are too many values");
    for (int64_t k = 1; k < tensor_count(own); k++)
      store_split(call, result, ++at, offset + splits[k]);
    offset += next;
  }
}

// The axes of the tensor of variants become the first ragged axes.
static void stack(Call *call) {
  const Shape *shape = &call->in[0]->shape;
  int result_rank = call->out_count - 1;
  int64_t rank = param_int(call->params, "ragged_rank");
  if (rank == -1) rank = max_int(result_rank - shape->rank, 0);
  require(call, rank >= 0 && (rank == result_rank - shape->rank || (!rank && !result_rank)),
          "the ragged ranks do not fit the variant's rank");
  Rows rows = read_rows(call, (int)rank + 1);
  if (!shape->rank) {
    for (int i = 0; i < rows.count; i++) slot_share(result_slot(call, i), &rows.parts[0][i]);
    return;
  }
  join_values(call, rows, !result_rank);
  if (!result_rank) return;
  for (int axis = 0; axis < shape->rank; axis++) {
    int64_t count = shape_product(shape, 0, axis + 1), end = 0;
    call_allocate(call, axis, call->result_dtypes[axis], INTS(count + 1));
    store_split(call, axis, 0, 0);
    for (int64_t i = 0; i < count; i++) {
      end = dim_add(end, axis + 1 < shape->rank
                             ? shape->dims[axis + 1]
                             : rows_in(call, &rows.parts[i][0].tensor, 0, rows.count));
      store_split(call, axis, i + 1, end);
    }
  }
  for (int part = 0; part < rank; part++) join_splits(call, rows, part, shape->rank + part);
}

static void values_shape(Call *call) {
  call_result(call, 0, call->result_dtypes[0], call_listed_dims(call, 2));
}

static void only_values(Call *call) {
  SlotVec elements = variant_elements(call, operand_slot(call, 0));
  Tensor *result = call->out[0];
  if (!call_allocate(call, 0, call->result_dtypes[0], call_listed_dims(call, 2))) return;
  int64_t total = tensor_count(result), rows = result->shape.rank ? result->shape.dims[0] : 1,
          at = 0;
  bool has_splits = tensor_count(call->in[1]) == elements.count + 1;
  const int64_t *splits = has_splits ? call_splits(call, call->in[1], rows) : NULL;
  memset(result->data, 0, tensor_size(result));
  for (int i = 0; i < elements.count; i++) {
    const Slot *element = &elements.items[i];
    const List *tuple =
        element->tensor.dtype ? variant_of_kind(call, element, VARIANT_TUPLE) : NULL;
    if (!tuple || !tuple->count) {
      at = (splits ? splits[i + 1] : min_int(i + 1, rows)) * (total / rows);
      continue;
    }
    const Tensor *values = &tuple->items[tuple->count - 1].tensor;
    require(call, values->dtype == result->dtype && tensor_count(values) <= total - at,
            "the rows do not fit the shape and type of the values");
    if (tensor_count(values)) memcpy(element_at(result, at), values->data, tensor_size(values));
    at += tensor_count(values);
  }
}

const Kernel ragged_kernels[] = {
    LIST_OP("exec.ragged_unstack", unstack_shape, unstack),
    LIST_OP("exec.ragged_stack", NULL, stack),
    LIST_OP("exec.ragged_values", values_shape, only_values),
    {0},
};
