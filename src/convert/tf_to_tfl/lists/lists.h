// A TensorList as one tensor, with a row for each element.
//
// A list may be made before the shape of its elements is known. Each unknown dimension then starts
// as 1, and the tensor is broadcast to the shape of each element that is written.
#pragma once

#include "dialects/tfl/tfl.h"
#include "passes/tf/control_flow/editing.h"
#include "passes/tf/lowering/lowering.h"
#include "passes/tf/tensor_lists.h"

// All the values that may be one and the same list.
typedef struct Web {
  struct Web *parent; // NULL for the one that stands for the others.
  bool is_list;
  int origins; // How many ops make a new list in it.
  bool changes_length;
  bool has_placeholders; // Some dimensions start as 1.
  Op *obstacle;          // Why it cannot be lowered, if so.
  const char *reason;
} Web;

typedef struct {
  Arena *arena;
  Op *module;
  bool assumes_single_batch; // An unknown first dimension of the elements is 1 for good.
  bool updates_in_place;     // With tf.XlaDynamicUpdateSlice.
  PtrMap webs;               // By value, and by op on a list.
  PtrMap lowered_funcs;
  int depth;
} Lists;

// webs.c

void find_webs(Lists *lists);
// The web of a value or of an op on a list, if it is to be lowered. Else NULL.
Web *lowered_web(const Lists *lists, const void *member);
Web *web_of(const Lists *lists, const void *member);

// creation.c

// NULL if the op's list can be made; else the reason.
const char *creation_obstacle(const Lists *lists, Op *op);
bool needs_placeholders(const Lists *lists, Op *op);
// tf.EmptyTensorList, tf.TensorListReserve and the like.
Value *create_list(Lists *lists, Builder *builder, Op *op);
// NULL after an error has been reported.
Value *constant_list(Lists *lists, Builder *builder, Op *op);

// rows.c: the arithmetic on the tensor.

// `length` rows like `element`, or unranked if that is.
Type rows_type(int64_t length, Type element);
// The same rows, in a number that is not known.
Type with_any_length(Type rows);
// A tf.Shape whose type does not tell the rank.
Value *loose_shape(Builder *builder, Value *value);
Value *as_vector(Builder *builder, Value *scalar);
// `count` is a vector of one element.
Value *zero_rows(Builder *builder, Value *count, Value *row_shape, Type type);
Value *row_count(Builder *builder, Value *rows);
Value *row_shape(Builder *builder, Value *rows);
Value *take_rows(Builder *builder, Value *rows, Value *indices, Type type);
Value *append_row(Builder *builder, Value *rows, Value *item);
Value *first_rows(Builder *builder, Value *rows, Value *count);
// Appends zeros until there are at least `count` rows.
Value *grow_rows(Builder *builder, Value *rows, Value *count);
// Broadcasts the rows to that shape, of which `element` tells what is known.
Value *fit_rows(Builder *builder, Value *rows, Value *shape, Type element);
Value *set_row(const Lists *lists, Builder *builder, Value *rows, Value *index, Value *item);
Value *resize_rows(const Lists *lists, Builder *builder, Value *rows, Value *count);

// list_ops.c

// Replaces an op on lists, whose operands are tensors by now. False after an error.
bool lower_list_op(Lists *lists, Op *op, const Web *web);
