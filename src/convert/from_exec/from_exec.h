// What the conversions from `exec` share. A target maps the ops that it has, and writes each other
// op with simpler `exec` ops, by the expansions here.
#pragma once

#include "convert/to_exec/patterns.h"
#include "rewrite/legalize.h"

// These drop what changes nothing. They come before a target's own patterns.
extern const PatternSet exec_drop_trivial_rules;
// These come after them.
extern const PatternSet exec_expand_elementwise_rules, exec_expand_array_rules,
    exec_expand_window_rules;
#define EXEC_EXPANSIONS                                                                            \
  &exec_expand_elementwise_rules, &exec_expand_array_rules, &exec_expand_window_rules

// Lowers any op to `exec`, without its assertions. The second takes only `tf` ops.
extern const PatternSet exec_lowering_rules, exec_tf_lowering_rules;
// Rewrites each of `ops`, all the way or not at all. The `exec` ops on the way are folded, and get
// their axes and sizes as vectors, before the target's patterns see them.
void legalize_via_exec(Arena *arena, Ops ops, Target target);

// Whether ops of kind `id` have each option that is set on `op`. Saturation does not count.
bool keeps_options(const Op *op, OpId id);
// The op's attribute of that name, which is false or 0 where it is absent.
static inline Attr bool_option(const Op *op, const char *name) {
  return attr_bool(op->context, op_bool(op, name));
}
// The one number in `axis`, counted from the front of `x`. False unless both are known.
bool known_axis(const Value *axis, const Value *x, int *resolved);
// Whether `x` is a constant full of zeros, or a broadcast of one, in any shape.
bool is_all_zeros(const Value *x);

// A builder for ops that only serve to compute one large constant, and the result of its last op.
// That is NULL if it cannot be computed.
Builder scratch_builder(const Op *op);
Attr evaluate_scratch(Arena *scratch, const Builder *builder);

// The operands of an exec.scatter_nd as those of a segment reduction.
typedef struct {
  Value *x, *updates; // With one axis for all that the indices address.
  Value *ids;         // A vector of i32, with -1 for an update that is to be skipped.
  Value *count;       // Of the rows of `x`.
  Values sizes;       // Of the axes that were merged.
} Segments;
bool has_segments(const Op *scatter);
Segments segments_of(Builder *builder, const Op *scatter);
// New rows for `x`, with those axes again.
static inline Value *unmerge_rows(Builder *builder, Segments segments, Value *rows) {
  return exec_regroup_axes(builder, rows, 0, 1, segments.sizes);
}
// The result of one without a combiner, by way of the target's unsorted segment maximum.
Value *replace_rows_by_segments(Builder *builder, const Op *scatter, OpId segment_max);

// A convolution's list of `width` numbers for each spatial axis, with `plain` ones for the batch
// and the channels. NULL if the op has no such list.
Attr window_list(const Op *op, const char *name, int width, int64_t plain);
// Whether a pool's windows and strides are 1 along the first and the last axis.
bool pools_space_only(const Op *op);
// The scalar that changes nothing under the `combiner` of a scan or a pool.
Value *neutral_element(Builder *builder, const Op *op);
// The operand of an exec.arg_sort, as numbers that are to be sorted from the largest down.
Value *descending_keys(Builder *builder, const Op *sort);
