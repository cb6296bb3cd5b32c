// The patterns that lower `tf` ops to `exec`, with the `tfl` ops that mean the same, and what they
// are written with. None needs to know the rank of a value: shapes are computed by ops, which
// planning then takes out.
#pragma once

#include <math.h>

#include "convert/to_exec/shapes.h"
#include "dialects/exec/exec.h"
#include "dialects/tf/tf.h"
#include "dialects/tfl/ids.h"
#include "rewrite/rule.h"

extern const PatternSet exec_from_math_rules, exec_from_arrays_rules, exec_from_indexing_rules,
    exec_from_layers_rules, exec_from_windows_rules, exec_from_control_rules, exec_from_state_rules,
    exec_from_strings_rules, exec_from_random_rules, exec_from_linalg_rules, exec_from_images_rules,
    exec_from_sparse_rules, exec_from_unicode_rules;
extern const PatternSet exec_from_records_rules, exec_from_image_files_rules, exec_from_text_rules,
    exec_from_trimmers_rules;
extern const PatternSet exec_from_ragged_rules, exec_from_features_rules, exec_from_sequences_rules,
    exec_from_recurrent_rules, exec_from_variants_rules, exec_from_optimizers_rules,
    exec_from_samplers_rules, exec_from_quantizers_rules, exec_from_matrices_rules,
    exec_from_regions_rules, exec_from_xla_rules;

static inline Value *number(Builder *builder, const Value *like, double value) {
  return exec_number(builder, like, value);
}
static inline Value *as_i64(Builder *builder, Value *value) {
  return exec_cast(builder, value, DT_I64);
}
static inline Value *as_type_of(Builder *builder, Value *value, const Value *like) {
  return exec_cast(builder, value, type_dtype(like->type));
}
static inline bool has_complexes(const Value *value) {
  return dtype_is_complex(type_dtype(value->type));
}
// To an element type of the same size.
static inline Value *exec_bitcast(Builder *builder, Value *value, DType dtype) {
  Type type = type_with_element(value->type, type_of_dtype(builder->context, dtype));
  return build(builder, OP_EXEC_bitcast, VALUES(value), type, NO_ATTRS);
}
// A tensor of any shape with the element type of `like`.
static inline Type any_like(const Value *like) { return type_unranked(type_element(like->type)); }

// An array of `shape` full of `value`, with the element type of `like`.
Value *exec_fill(Builder *builder, const Value *like, Value *shape, double value);
Value *exec_flatten(Builder *builder, Value *x);
// With a new last axis of size 1.
Value *exec_column(Builder *builder, Value *x);
// x[index], and x[start:end] along the first axis. INT64_MAX is beyond the end.
Value *exec_item(Builder *builder, Value *x, int64_t index);
Value *exec_items(Builder *builder, Value *x, int64_t start, int64_t end);
// Scalars of i64. The axis may be negative.
Value *exec_dim(Builder *builder, Value *x, int64_t axis);
Value *exec_rank(Builder *builder, Value *x);
Value *exec_size(Builder *builder, Value *x);
// Scalars and vectors of integers as one vector of i64.
Value *exec_join(Builder *builder, Values parts);
// 0, 1, and so on up to `count`, which is left out; of i64.
Value *exec_iota(Builder *builder, Value *count);
// An array of `shape` that holds the offset of each of its elements.
Value *exec_offsets(Builder *builder, Value *shape);
// Where `values` go if they are added at `places` into zeros of `shape`, which is seen as flat.
Value *exec_scatter_add(Builder *builder, Value *values, Value *places, Value *shape);
// `combiner` and `out_of_range` may be NULL.
Value *exec_scatter(Builder *builder, Value *x, Value *positions, Value *updates,
                    const char *combiner, const char *out_of_range);
// Gives zeros for an index that is out of range.
Value *exec_gather_or_zeros(Builder *builder, Value *x, Value *indices, int64_t axis);
// The start of a slice of those sizes, moved as far as it takes for the slice to lie within `x`.
Value *exec_clamp_start(Builder *builder, Value *x, Value *start, Value *sizes);
Value *exec_reduce(Builder *builder, Value *x, Value *axes, const char *combiner);
// Over all the axes.
Value *exec_reduce_all(Builder *builder, Value *x, const char *combiner);
// Fails at run time unless all of `condition` holds.
void exec_assert(Builder *builder, Value *condition, const char *message);
// `vector` with axes of size 1 after it, so that it broadcasts along that axis of `x`.
Value *exec_along_axis(Builder *builder, Value *vector, Value *x, int64_t axis);
// The elements at `places` in each row, along the last axis.
Value *exec_gather_in_rows(Builder *builder, Value *x, Value *places);
// One more than the largest id, or 0.
Value *segment_count(Builder *builder, Value *ids);
// The shape of `count` of the slices of `x` that `ids` label.
Value *segments_shape(Builder *builder, Value *x, Value *ids, Value *count);
// [leading..., size] counts of `values`, each in the row that `rows` gives. With no weights, each
// counts once.
Value *bin_counts(Builder *builder, Value *values, Value *rows, Value *leading, Value *size,
                  Value *weights, bool is_binary);
// The strides of a row-major array of that shape.
Value *exec_strides(Builder *builder, Value *shape);
// The dimensions of a shape attribute as a list. NULL if it is unranked, or NULL.
Attr dims_attr(Attr shape);
// The complex conjugate. Any other value is its own.
Value *exec_conjugate(Builder *builder, Value *x);

// Move the channels of an image to its last axis and back, if the op's `data_format` has them
// first.
Value *channels_last(Builder *builder, const Op *op, Value *image);
Value *channels_back(Builder *builder, const Op *op, Value *image);
// The same as the first, for a shape.
Value *shape_channels_last(Builder *builder, const Op *op, Value *shape);

// The `out_of_range` attribute for an op's `bad_indices_policy`.
static inline Attr bad_index_policy(const Op *op) {
  return tf_ignores_bad_indices(op) ? attr_string(op->context, "skip") : NULL;
}
// The name of the resource that an op's `shared_name` and `container` give, or NULL for a local
// one.
Attr shared_name(const Op *op, Arena *scratch);

// A loop that runs `count` times. Build its body between these two.
typedef struct {
  Builder body;
  Value *step; // A scalar of i64.
  Values state;
} CountedLoop;

CountedLoop loop_open(Builder *builder, Arena *scratch, Value *count, Values initial);
// Returns the last state.
Values loop_close(CountedLoop *loop, Arena *scratch, Values next);
