// The storage of variants, and the ops on tuples and on variants of any kind.
#include "runtime/reference/variants.h"

#include "runtime/reference/arithmetic.h"

enum { MAX_VARIANT_NESTING = 100 };

static void list_finish(Storage *storage) {
  List *list = storage_data(storage);
  for (int64_t i = 0; i < list->count; i++) slot_clear(&list->items[i]);
}

bool is_list(const Slot *slot) { return slot->storage && slot->storage->finish == list_finish; }

SlotVec list_items(const Slot *slot) {
  List *list = storage_data(slot->storage);
  return (SlotVec){list->items, (int)list->count, 0};
}

Slot list_borrow_items(Pool *pool, const Slot *slot) {
  const List *list = storage_data(slot->storage);
  Slot copy = {slot->tensor, storage_create(pool, list_size(list->count))};
  List *borrower = copy.tensor.data = storage_data(copy.storage);
  memcpy(borrower, list, list_size(list->count));
  for (int64_t i = 0; i < list->count; i++) borrower->items[i].storage = NULL;
  copy.storage->finish = list_finish;
  return copy;
}

void list_unshare(Pool *pool, Slot *slot) {
  Slot copy = list_borrow_items(pool, slot);
  SlotVec items = list_items(slot);
  for (int i = 0; i < items.count; i++) slot_share(&list_items(&copy).items[i], &items.items[i]);
  slot_replace(slot, copy);
}

List *list_create(Call *call, Slot *slot, const List *model, int64_t capacity) {
  Storage *storage = storage_create(&call->runner->pool, list_size(capacity));
  List *list = storage_data(storage);
  *list = *model;
  list->count = 0;
  storage->finish = list_finish;
  *slot = (Slot){{DT_VARIANT, {0}, list}, storage};
  return list;
}

void list_set_length(List *list, int64_t count) {
  while (list->count > count) slot_clear(&list->items[--list->count]);
  while (list->count < count) list->items[list->count++] = (Slot){0};
}

List *variant_create(Call *call, Slot *slot, VariantKind kind, int64_t count) {
  require(call, count <= INT32_MAX, "there are too many variants");
  List *variant = list_create(call, slot, &(List){.kind = kind}, count);
  list_set_length(variant, count);
  return variant;
}

List *variant_array_create(Call *call, Slot *slot, Ints dims) {
  Shape shape;
  call_check(call, shape_from_dims(dims, &shape, call_error(call)));
  List *array = variant_create(call, slot, VARIANT_ARRAY, shape_count(&shape));
  slot->tensor.shape = shape;
  return array;
}

// A slice of an array shares its storage, but not its count, and so is refused.
static List *variant_in(Call *call, const Slot *slot) {
  require(call, is_list(slot), "the operand is not a variant");
  List *variant = storage_data(slot->storage);
  require(call,
          tensor_count(&slot->tensor) == (variant->kind == VARIANT_ARRAY ? variant->count : 1),
          "a slice of a tensor of variants is not supported");
  return variant;
}

List *variant_of_kind(Call *call, const Slot *slot, VariantKind kind) {
  List *variant = variant_in(call, slot);
  require(call, variant->kind == kind, "the operand is not a %s",
          kind == VARIANT_LIST ? "list" : "tuple of tensors");
  return variant;
}

SlotVec variant_elements(Call *call, Slot *slot) {
  if (!tensor_count(&slot->tensor)) return (SlotVec){0};
  return variant_in(call, slot)->kind == VARIANT_ARRAY ? list_items(slot) : (SlotVec){slot, 1, 0};
}

void variant_put(Call *call, List *variant, int64_t index, const Slot *item) {
  if (item->tensor.dtype == DT_VARIANT) {
    variant->nesting = (int)max_int(variant->nesting, variant_in(call, item)->nesting + 1);
    require(call, variant->nesting <= MAX_VARIANT_NESTING, "lists nest more than %d deep",
            MAX_VARIANT_NESTING);
  }
  slot_clear(&variant->items[index]);
  slot_share(&variant->items[index], item);
}

Slot slot_rows(const Slot *slot, int64_t start, int64_t count) {
  Slot rows = *slot;
  Shape *shape = &rows.tensor.shape;
  if (start)
    rows.tensor.data = element_at(&rows.tensor, start * shape_product(shape, 1, shape->rank));
  shape->dims[0] = count;
  return rows;
}

Slot slot_row(const Slot *slot, int64_t index) {
  Slot row = slot_rows(slot, index, 1);
  Shape *shape = &row.tensor.shape;
  memmove(shape->dims, shape->dims + 1, --shape->rank * sizeof *shape->dims);
  return row;
}

// Tuples.

static void pack(Call *call) {
  List *tuple = variant_create(call, result_slot(call, 0), VARIANT_TUPLE, call->in_count);
  tuple->structure_count = (int)param_int(call->params, "structure_count");
  for (int i = 0; i < call->in_count; i++) variant_put(call, tuple, i, operand_slot(call, i));
}

static void unpack(Call *call) {
  const List *tuple = variant_of_kind(call, operand_slot(call, 0), VARIANT_TUPLE);
  require(call, tuple->count || !call->out_count, "the variant has no value");
  require(call, tuple->count == call->out_count, "the variant has another number of tensors");
  for (int i = 0; i < call->out_count; i++) {
    DType held = tuple->items[i].tensor.dtype, wanted = call->result_dtypes[i];
    require(call, held == wanted, "the variant holds %s, not %s", dtype_name(held),
            dtype_name(wanted));
    slot_share(result_slot(call, i), &tuple->items[i]);
  }
}

static void tuple_size(Call *call) {
  const List *tuple = variant_of_kind(call, operand_slot(call, 0), VARIANT_TUPLE);
  call_give(call, 0, DT_I64, NO_INTS, &tuple->count);
}

// Gradients.

static bool counts_as_zeros(Call *call, const Slot *slot) {
  if (slot->tensor.dtype != DT_VARIANT) return !slot->tensor.dtype;
  const List *variant = variant_in(call, slot);
  return variant->kind == VARIANT_TUPLE && !variant->count;
}

static void add_tensors(Call *call, Slot *sum, const Tensor *a, const Tensor *b) {
  Combiner add = call_combiner(call, find_kernel("exec.add")->variant, a->dtype);
  if (b) {
    require(call, a->dtype == b->dtype, "variants of different types cannot be added");
    call_same_dims(call, dims_of(a), dims_of(b));
  }
  *sum = slot_copy(&call->runner->pool, a);
  for (int64_t i = 0; i < tensor_count(a); i++)
    store_number(&sum->tensor, i,
                 b ? combine(&add, load_number(a, i), load_number(b, i)) : combiner_identity(&add));
}

// Gives `sum` the items of `a` plus those of `b`. Without `b`, it gives zeros in the shapes of `a`.
static void add_slots(Call *call, Slot *sum, const Slot *a, const Slot *b) {
  if (counts_as_zeros(call, a) || (b && counts_as_zeros(call, b))) {
    slot_share(sum, b && counts_as_zeros(call, a) ? b : a);
    return;
  }
  if (a->tensor.dtype != DT_VARIANT) {
    add_tensors(call, sum, &a->tensor, b ? &b->tensor : NULL);
    return;
  }
  const List *left = variant_in(call, a), *right = b ? variant_in(call, b) : NULL;
  require(call,
          !b || (left->kind == right->kind && left->count == right->count &&
                 left->dtype == right->dtype),
          "lists of different lengths or types cannot be added");
  List *list = list_create(call, sum, left, left->count);
  sum->tensor.shape = a->tensor.shape;
  if (b) list->nesting = (int)max_int(left->nesting, right->nesting);
  list_set_length(list, left->count);
  for (int64_t i = 0; i < left->count; i++) {
    if (i < left->structure_count)
      slot_share(&list->items[i], &left->items[i]);
    else
      add_slots(call, &list->items[i], &left->items[i], b ? &right->items[i] : NULL);
  }
}

static void add(Call *call) {
  add_slots(call, result_slot(call, 0), operand_slot(call, 0),
            call->in_count > 1 ? operand_slot(call, 1) : NULL);
}

static void add_shape(Call *call) {
  call_expect_dtype(call, 0, DT_VARIANT);
  call_result(call, 0, DT_VARIANT, dims_of(call->in[0]));
}

static void pack_shape(Call *call) { call_result(call, 0, DT_VARIANT, NO_INTS); }
static void size_shape(Call *call) { call_result(call, 0, DT_I64, NO_INTS); }

const Kernel variant_kernels[] = {
    LIST_OP("exec.tuple", pack_shape, pack),
    LIST_OP("exec.tuple_items", NULL, unpack),
    LIST_OP("exec.tuple_size", size_shape, tuple_size),
    LIST_OP("exec.list_zeros_like", add_shape, add),
    LIST_OP("exec.list_add", add_shape, add),
    {0},
};
