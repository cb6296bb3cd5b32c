// Values that hold other values. All lie in one kind of storage, a header and a slot for each item.
#pragma once

#include "runtime/reference/lists.h"
#include "runtime/runner.h"

typedef enum {
  VARIANT_LIST,  // Tensors of one type.
  VARIANT_TUPLE, // Tensors of any types: an optional, or the parts of a ragged or sparse tensor.
  VARIANT_ARRAY, // The elements of a tensor of variants. The others are scalars.
} VariantKind;

typedef struct {
  bool is_ranked;
  Shape shape; // Its dimensions may be DYNAMIC.
} PartialShape;

typedef struct {
  VariantKind kind;
  DType dtype;          // Of a list's items.
  PartialShape element; // Likewise.
  int structure_count;  // A tuple's first items say where the others lie, and have no gradient.
  int nesting;
  int64_t count;
  Slot items[]; // One that has not been set has no dtype.
} List;

static inline size_t list_size(int64_t count) {
  return sizeof(List) + (size_t)count * sizeof(Slot);
}

// These three fill a slot that holds nothing. The first makes an empty one like `model`, and the
// others one whose items have not been set.
List *list_create(Call *call, Slot *slot, const List *model, int64_t capacity);
List *variant_create(Call *call, Slot *slot, VariantKind kind, int64_t count);
List *variant_array_create(Call *call, Slot *slot, Ints dims);
// Within its capacity.
void list_set_length(List *list, int64_t count);
// The variant then holds the item's storage too.
void variant_put(Call *call, List *variant, int64_t index, const Slot *item);

// Fails for anything else.
List *variant_of_kind(Call *call, const Slot *slot, VariantKind kind);
// Those of a tensor of variants of any shape.
SlotVec variant_elements(Call *call, Slot *slot);

// Views along the first axis of plain data, which hold no reference of their own.
Slot slot_rows(const Slot *slot, int64_t start, int64_t count);
Slot slot_row(const Slot *slot, int64_t index);

#define LIST_OP(name, shape, run)                                                                  \
  { name, shape, run, .runs_alone = true, .takes_unranked = true }
