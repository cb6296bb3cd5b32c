// The patterns that lower StableHLO to `exec`. A pattern may build simpler StableHLO ops, which are
// lowered in turn; an element-wise one among those may then broadcast as `exec`'s do.
#pragma once

#include "convert/to_exec/patterns.h"
#include "dialects/stablehlo/build.h"
#include "dialects/stablehlo/idioms.h"

extern const PatternSet exec_from_hlo_simplify_rules, exec_from_hlo_math_rules,
    exec_from_hlo_layout_rules, exec_from_hlo_indexing_rules, exec_from_hlo_products_rules,
    exec_from_hlo_reductions_rules, exec_from_hlo_sorts_rules, exec_from_hlo_control_rules,
    exec_from_hlo_lapack_rules, exec_from_hlo_random_rules;

// In the order in which they are tried.
#define EXEC_FROM_HLO                                                                              \
  &exec_from_hlo_simplify_rules, &exec_from_hlo_math_rules, &exec_from_hlo_layout_rules,           \
      &exec_from_hlo_indexing_rules, &exec_from_hlo_products_rules,                                \
      &exec_from_hlo_reductions_rules, &exec_from_hlo_sorts_rules, &exec_from_hlo_control_rules,   \
      &exec_from_hlo_lapack_rules, &exec_from_hlo_random_rules

bool has_static_shapes(const Op *op);
// Whether all the operands and results are tensors of numbers, of a rank that a kernel takes.
bool has_only_ranked_numbers(const Op *op);
// Replaces a custom call, whose result types nothing has verified, and checks those at run time.
bool replace_custom_call(Builder *builder, Op *op, Values values);
// Whether the type is static, with more elements than can be counted.
static inline bool is_too_large(Type type) {
  return type_is_static(type) && type_element_count(type) == DYNAMIC;
}

// No axis that fits in memory is longer.
#define MAX_OPEN_LENGTH (INT64_C(1) << 40)
// How many of `limits` are below `length`.
Value *count_below(Builder *builder, Ints limits, Value *length);

// An op of `exec` with a result of those dimensions, and of its first operand's element type.
Value *build_shaped(Builder *builder, OpId id, Values operands, Ints dims, NamedAttrs attrs);
// The same, with dimensions that are scalars of i64 (to_exec/shapes.h).
Value *build_sized(Builder *builder, OpId id, Values operands, Values sizes);
// Broadcasts as in NumPy, to shapes that may be open.
Value *spread_to(Builder *builder, Value *x, Values sizes);
Value *spread_like(Builder *builder, Value *x, Value *like);
// Whether `x` is a broadcast that a conversion has built, in `exec` or in `tfl`.
bool is_lowered_broadcast(const Value *x);
// Whether a reshape to that type needs no sizes at run time, as -1 can stand for its one open one.
bool is_fixed_by_count(Type type);
// The amounts are vectors of integers, with an item for each axis. `interior` may be NULL.
Value *pad_by_values(Builder *builder, Value *x, Value *padding, Value *low, Value *high,
                     Value *interior, Ints dims);
// Integers as i64, with the largest one for those that don't fit.
Value *as_index(Builder *builder, Value *x);
// Pads `x` now if the window has what `exec`'s cannot: negative padding or a dilated input.
Value *pad_unless_plain(Builder *builder, Value *x, Value *padding, HloWindow *window);
// Its strides, dilations and padding, as `exec` takes them.
NamedAttrs window_attrs(Context *context, Arena *scratch, HloWindow window);
// Integers that are ordered as the floats are in IEEE's total order. Other values stay as they are.
Value *total_order_key(Builder *builder, Value *x);
// `exec`'s name for what a combiner does to that type, or NULL.
const char *combiner_name(OpId combiner, DType dtype);

// A region on scalars is run on whole tensors at once, if all its ops are element-wise.
bool is_elementwise_region(const Op *op, int region);
// Copies those ops for `arguments`, which have one shape. Gives `wanted`, which are values of the
// region, in that shape.
Values compute_in_region(Builder *builder, Arena *scratch, const Block *body, Values arguments,
                         Values wanted);
static inline Values apply_region(Builder *builder, Arena *scratch, const Block *body,
                                  Values arguments) {
  return compute_in_region(builder, scratch, body, arguments, body->last->operands);
}

// Item `index` of `x`, whose first `count` axes are taken as one.
Value *flat_item(Builder *builder, Value *x, int count, Value *index);

// The conjugate transpose of the last two axes.
Value *matrix_adjoint(Builder *builder, Value *x);

// op(a) x = b, or else x op(a) = b.
typedef struct {
  bool is_left, is_lower, has_unit_diagonal;
  bool transposes, conjugates; // What `op` does.
} TriangularSystem;
Value *solve_triangular(Builder *builder, Value *a, Value *b, TriangularSystem system);
