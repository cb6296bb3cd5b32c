// What the shape functions of the tf dialect share. shapes.ops says which op has which.
//
// The `set_` functions return true, so that a shape function can end with one.
#pragma once

#include "base/tensor.h"
#include "dialects/tf/hooks.h"
#include "dialects/tf/ids.h"
#include "dialects/tf/types.h"
#include "ir/ir.h"

// TensorFlow's limit. A result of a higher rank stays unranked.
enum { MAX_TF_RANK = 254 };

static inline int rank_of(const Inference *in, int operand) {
  return operand_type(in->op, operand)->rank;
}
static inline bool is_ranked(const Inference *in, int operand) {
  return rank_of(in, operand) != UNRANKED;
}
// A negative axis counts from the end. DYNAMIC if there is no such axis.
static inline int64_t dim_of(const Inference *in, int operand, int64_t axis) {
  return type_dim(operand_type(in->op, operand), axis);
}
// A copy, which the caller may change. Empty for an unranked operand.
static inline Ints dims_of(const Inference *in, int operand) {
  return ints_copy(in->scratch, operand_type(in->op, operand)->dims);
}
static inline Ints unknown_dims(const Inference *in, int rank) {
  return ints_filled(in->scratch, rank, DYNAMIC);
}
// The same as `dims_of`, for an operand that must have this rank.
static inline Ints dims_of_rank(const Inference *in, int operand, int rank) {
  return rank_of(in, operand) == rank ? dims_of(in, operand) : unknown_dims(in, rank);
}
static inline Ints dims_from(Ints dims, int start) {
  return SUBLIST(dims, start, dims.count - start);
}
// `dim`, or `other` where that knows more.
static inline int64_t either_dim(int64_t dim, int64_t other) { return dim < 0 ? other : dim; }
// The position of the operand that the op declares under that name.
int operand_index(const Inference *in, const char *name);
// The value of a scalar operand that is a size; DYNAMIC if it is unknown or negative.
int64_t size_operand(Inference *in, int operand);
// The sum of the padding before and after `axis`, from a flattened list of such pairs.
static inline int64_t padding_of(Ints pairs, int axis) {
  return 2 * axis + 1 < pairs.count ? dim_add(pairs.items[2 * axis], pairs.items[2 * axis + 1])
                                    : DYNAMIC;
}

// Negative dimensions become DYNAMIC.
bool set_dims(Inference *in, int result, Ints dims);
bool set_all_dims(Inference *in, Ints dims);
// `rank` may be UNRANKED.
bool set_rank(Inference *in, int result, int64_t rank);
// The shape of `type`, which may be NULL, and its subtypes if both are resources or variants.
bool set_like(Inference *in, int result, Type type);
// `first`, followed by the dimensions of `rest`, if that is ranked.
bool set_prefixed(Inference *in, int result, Ints first, Type rest);
bool set_from_shape_operand(Inference *in, int result, int operand);
// `shape` may be any attribute, or NULL.
bool set_from_shape_attr(Inference *in, int result, Attr shape);

// Sets the results from a signature such as "*mk,*kn->*mn", which has a pattern for each operand
// and result. A letter names a dimension and `*` any leading ones. A digit stands for itself, `?`
// for an unknown size, and `_` for a value of any shape. Operands may be left out at the end, and
// the last result's pattern serves all further results.
bool set_by_signature(Inference *in, const char *signature);

// These report, and return false.
bool invalid(const Inference *in, const Error *error);
bool invalid_axis(const Inference *in, int64_t axis, int rank);
bool invalid_rank(const Inference *in, int operand);
