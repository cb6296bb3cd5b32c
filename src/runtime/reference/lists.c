// Lists of tensors. A list is a value: an op that changes one makes a copy, unless it is the last
// to hold it. Items are shared, never copied.
#include <inttypes.h>

#include "runtime/reference/numbers.h"
#include "runtime/reference/variants.h"
#include "runtime/runner.h"

static List *slot_list(Call *call, const Slot *slot) {
  return variant_of_kind(call, slot, VARIANT_LIST);
}

static const List *read_list(Call *call, int operand) {
  return slot_list(call, operand_slot(call, operand));
}

static void check_length(Call *call, int64_t count) {
  require(call, count >= 0 && count <= INT32_MAX, "a list cannot hold %" PRId64 " items", count);
}

// Makes the result a list of `count` items that starts as the first operand does. Storage comes in
// sizes that grow geometrically, so growing takes amortised constant time.
static List *change_list(Call *call, int64_t count) {
  check_length(call, count);
  Slot *operand = operand_slot(call, 0), *result = result_slot(call, 0);
  List *old = slot_list(call, operand), *list = old;
  if (call->instruction->operands[0].is_last && storage_is_unique(operand->storage) &&
      storage_capacity(operand->storage) >= list_size(count)) {
    slot_move(result, operand);
  } else {
    list = list_create(call, result, old, count);
    for (; list->count < min_int(count, old->count); list->count++)
      slot_share(&list->items[list->count], &old->items[list->count]);
  }
  list_set_length(list, count);
  return list;
}

// A scalar stands for an unknown rank.
static PartialShape read_partial_shape(Call *call, int operand) {
  if (!call->in[operand]->shape.rank) return (PartialShape){0};
  Ints dims = call_ints(call, operand);
  require(call, dims.count <= MAX_RANK, "rank %d is above the limit of %d", dims.count, MAX_RANK);
  PartialShape partial = {true, {.rank = dims.count}};
  for (int i = 0; i < dims.count; i++) partial.shape.dims[i] = max_int(dims.items[i], DYNAMIC);
  return partial;
}

static void merge_shape(Call *call, PartialShape *partial, const Shape *other) {
  if (!partial->is_ranked) *partial = (PartialShape){true, *other};
  bool fits = partial->shape.rank == other->rank;
  for (int i = 0; fits && i < other->rank; i++)
    fits = dim_merge(&partial->shape.dims[i], other->dims[i]);
  require(call, fits, "an item of shape %s does not fit a list of %s", shape_text(other).text,
          shape_text(&partial->shape).text);
}

static bool is_known(const PartialShape *partial) {
  return partial->is_ranked && !ints_contain(shape_dims(&partial->shape), DYNAMIC);
}

// The shape of the items, from the list, from an operand, and if need be from those that are set.
static PartialShape item_shape(Call *call, const List *list, int hint_operand) {
  PartialShape partial = read_partial_shape(call, hint_operand);
  if (list->element.is_ranked) merge_shape(call, &partial, &list->element.shape);
  for (int64_t i = 0; i < list->count && !is_known(&partial); i++)
    if (list->items[i].tensor.dtype) merge_shape(call, &partial, &list->items[i].tensor.shape);
  require(call, is_known(&partial), "the shape of the list's items is unknown");
  return partial;
}

// Puts `item` in its place, which then holds its storage too.
static void put_item(Call *call, List *list, int64_t index, const Slot *item) {
  require(call, item->tensor.dtype == list->dtype, "an item of %s does not fit a list of %s",
          dtype_name(item->tensor.dtype), dtype_name(list->dtype));
  if (list->element.is_ranked)
    merge_shape(call, &(PartialShape){true, list->element.shape}, &item->tensor.shape);
  variant_put(call, list, index, item);
}

static const Slot *item_at(Call *call, const List *list, int64_t index) {
  require(call, index >= 0 && index < list->count,
          "index %" PRId64 " is out of range for a list of %" PRId64 " items", index, list->count);
  return &list->items[index];
}

static void create(Call *call) {
  List model = {VARIANT_LIST, (DType)param_int(call->params, "element_dtype"),
                .element = read_partial_shape(call, 0)};
  int64_t count = call_int(call, 1);
  check_length(call, count);
  list_set_length(list_create(call, result_slot(call, 0), &model, count), count);
}

static void length(Call *call) { call_give(call, 0, DT_I64, NO_INTS, &read_list(call, 0)->count); }

static void element_shape(Call *call) {
  const PartialShape *partial = &read_list(call, 0)->element;
  Ints dims = partial->is_ranked ? shape_dims(&partial->shape) : INTS(DYNAMIC);
  call_give(call, 0, DT_I64, partial->is_ranked ? INTS(dims.count) : NO_INTS, dims.items);
}

static void resize(Call *call) {
  read_list(call, 0);
  change_list(call, call_int(call, 1));
}

static void get(Call *call) {
  const List *list = read_list(call, 0);
  const Slot *item = item_at(call, list, call_int(call, 1));
  if (item->tensor.dtype) {
    slot_share(result_slot(call, 0), item);
    return;
  }
  if (list->dtype == DT_VARIANT) {
    variant_create(call, result_slot(call, 0), VARIANT_TUPLE, 0);
    return;
  }
  PartialShape partial = item_shape(call, list, 2);
  if (call_allocate(call, 0, list->dtype, shape_dims(&partial.shape)))
    memset(call->out[0]->data, 0, tensor_size(call->out[0]));
}

static void set(Call *call) {
  int64_t count = read_list(call, 0)->count, index = call_int(call, 1);
  if (index >= count && param_bool(call->params, "grows")) count = dim_add(index, 1);
  List *list = change_list(call, count);
  item_at(call, list, index);
  put_item(call, list, index, operand_slot(call, 2));
}

// The operand's indices; or without it, 0 up to `count`.
static const int64_t *read_indices(Call *call, int operand, int64_t *count) {
  if (operand < call->in_count) {
    *count = call_ranked(call, operand, 1).items[0];
    call_expect_integers(call, operand);
    return call_converted(call, call->in[operand], DT_I64).data;
  }
  int64_t *indices = BUFFER(call, int64_t, *count);
  for (int64_t i = 0; i < *count; i++) indices[i] = i;
  return indices;
}

typedef struct {
  const List *list;
  const int64_t *indices;
  char *to;
  size_t item_size;
} Gathering;

static void copy_items(void *context, int64_t start, int64_t end, int slot UNUSED) {
  const Gathering *gathering = context;
  size_t size = gathering->item_size;
  for (int64_t i = start; i < end; i++) {
    const Tensor *item = &gathering->list->items[gathering->indices[i]].tensor;
    char *to = gathering->to + (i * size);
    item->dtype ? memcpy(to, item->data, size) : memset(to, 0, size);
  }
}

static void gather_variants(Call *call, const List *list, const int64_t *indices, int64_t count) {
  List *array = variant_array_create(call, result_slot(call, 0), INTS(count));
  for (int64_t i = 0; i < count; i++) {
    const Slot *item = item_at(call, list, indices[i]);
    require(call, !item->tensor.shape.rank, "only scalar variants can be stacked");
    variant_put(call, array, i, item);
  }
}

static void gather(Call *call) {
  const List *list = read_list(call, 0);
  int64_t count = list->count;
  const int64_t *indices = read_indices(call, 2, &count);
  if (list->dtype == DT_VARIANT) {
    gather_variants(call, list, indices, count);
    return;
  }
  const Tensor *first = count ? &item_at(call, list, indices[0])->tensor : NULL;
  Shape shape = first && first->dtype ? first->shape : item_shape(call, list, 1).shape;
  call_allocate(call, 0, list->dtype, dims_concat(call->arena, INTS(count), shape_dims(&shape)));
  size_t size = shape_count(&shape) * dtype_size(list->dtype);
  for (int64_t i = 0; i < count; i++) {
    const Tensor *item = &item_at(call, list, indices[i])->tensor;
    if (item->dtype) call_same_dims(call, dims_of(item), shape_dims(&shape));
  }
  // After a loop whose iterations overlap, this is most of what is left for one thread.
  parallel_ranges(call->cpu->pool, count, (int64_t)size, copy_items,
                  &(Gathering){list, indices, call->out[0]->data, size});
}

static void scatter(Call *call) {
  int64_t count = read_list(call, 0)->count, rows = call_min_rank(call, 1, 1).items[0];
  int64_t index_count = rows;
  const int64_t *indices = read_indices(call, 2, &index_count);
  require(call, index_count == rows, "there must be an index for each row");
  for (int64_t i = 0; i < rows; i++) {
    check_length(call, indices[i]);
    count = max_int(count, indices[i] + 1);
  }
  List *list = change_list(call, count);
  if (call->in[1]->dtype == DT_VARIANT) {
    call_ranked(call, 1, 1);
    SlotVec elements = variant_elements(call, operand_slot(call, 1));
    for (int i = 0; i < elements.count; i++)
      if (elements.items[i].tensor.dtype) put_item(call, list, indices[i], &elements.items[i]);
    return;
  }
  for (int64_t i = 0; i < rows; i++) {
    Slot row = slot_row(operand_slot(call, 1), i);
    put_item(call, list, indices[i], &row);
  }
}

static void split(Call *call) {
  read_list(call, 0);
  int64_t rows = call_min_rank(call, 1, 1).items[0], count = 0, start = 0;
  const int64_t *lengths = read_indices(call, 2, &count);
  if (call->in[1]->dtype == DT_VARIANT) call_refuse_dtype(call, DT_VARIANT);
  List *list = change_list(call, count);
  for (int64_t i = 0; i < count; start += lengths[i++]) {
    require(call, lengths[i] >= 0 && lengths[i] <= rows - start, "the lengths exceed the rows");
    Slot part = slot_rows(operand_slot(call, 1), start, lengths[i]);
    put_item(call, list, i, &part);
  }
  require(call, start == rows, "the lengths leave some rows over");
}

// The shape of the items but for their lengths, which may differ.
static Shape joined_item_shape(Call *call, const List *list, int64_t *common_length) {
  PartialShape partial = read_partial_shape(call, 1);
  if (list->element.is_ranked) merge_shape(call, &partial, &list->element.shape);
  *common_length = partial.is_ranked ? partial.shape.dims[0] : DYNAMIC;
  for (int64_t i = 0; i < list->count; i++) {
    Tensor item = list->items[i].tensor;
    item.shape.dims[0] = partial.shape.dims[0] = 0;
    if (item.dtype) merge_shape(call, &partial, &item.shape);
  }
  partial.shape.dims[0] = 0;
  require(call, is_known(&partial) && partial.shape.rank,
          "the items must have a known rank above 0");
  return partial.shape;
}

static void concat(Call *call) {
  const List *list = read_list(call, 0);
  int64_t common_length, given_count = 0;
  Shape shape = joined_item_shape(call, list, &common_length);
  const int64_t *given = read_indices(call, 2, &given_count);
  call_allocate(call, 1, DT_I64, INTS(list->count));
  int64_t *lengths = call->out[1]->data;
  for (int64_t i = 0; i < list->count; i++) {
    const Tensor *item = &list->items[i].tensor;
    lengths[i] = item->dtype ? item->shape.dims[0] : i < given_count ? given[i] : common_length;
    require(call, lengths[i] >= 0, "the length of item %" PRId64 " is unknown", i);
    shape.dims[0] = dim_add(shape.dims[0], lengths[i]);
  }
  call_allocate(call, 0, list->dtype, shape_dims(&shape));
  char *to = call->out[0]->data;
  for (int64_t i = 0; i < list->count; i++) {
    const Tensor *item = &list->items[i].tensor;
    size_t size = lengths[i] * shape_product(&shape, 1, shape.rank) * dtype_size(list->dtype);
    item->dtype ? memcpy(to, item->data, size) : memset(to, 0, size);
    to += size;
  }
}

static void list_shape(Call *call) { call_result(call, 0, DT_VARIANT, NO_INTS); }
static void length_shape(Call *call) { call_result(call, 0, DT_I64, NO_INTS); }

// Only the IR knows the type of a list's items.
const Kernel list_kernels[] = {
    LIST_OP("exec.list_create", list_shape, create),
    LIST_OP("exec.list_length", length_shape, length),
    LIST_OP("exec.list_element_shape", NULL, element_shape),
    LIST_OP("exec.list_resize", list_shape, resize),
    LIST_OP("exec.list_get", NULL, get),
    LIST_OP("exec.list_set", list_shape, set),
    LIST_OP("exec.list_gather", NULL, gather),
    LIST_OP("exec.list_scatter", list_shape, scatter),
    LIST_OP("exec.list_split", list_shape, split),
    LIST_OP("exec.list_concat", NULL, concat),
    {0},
};
