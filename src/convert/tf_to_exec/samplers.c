// Lowers the random ops beyond uniform and normal numbers, and those that keep their state in a
// variable.
#include <float.h>

#include "convert/tf_to_exec/random.h"
#include "convert/tf_to_exec/rows.h"

// The source that a generator's variable holds. The variable moves on as if by an array of `shape`.
static Values generator_source(Builder *builder, Value *variable, Value *algorithm, Value *shape) {
  require_philox(builder, algorithm);
  Value *count =
      exec_cast(builder, exec_reduce_all(builder, as_i64(builder, shape), "mul"), DT_U64);
  Type type = type_tensor(type_of_dtype(builder->context, DT_I64), INTS(3));
  Value *philox = tf_const_int(builder, DT_I32, 1);
  Value *state =
      build(builder, OP_TF_RngReadAndSkip, VALUES(variable, philox, count), type, NO_ATTRS);
  Values source = {0};
  vec_push(builder->context->arena, &source, exec_items(builder, state, 2, 3));
  vec_push(builder->context->arena, &source, exec_items(builder, state, 0, 2));
  return source;
}

static Value *broadcast_shape(Builder *builder, Values parameters) {
  Value *shape = EXEC(builder, shape, parameters.items[0]);
  FOR_EACH(other, SUBLIST(parameters, 1, parameters.count - 1))
    shape = EXEC(builder, broadcast_shapes, shape, EXEC(builder, shape, other));
  return shape;
}

// How many samples of each set of parameters an array of `shape` holds. It ends in their shape.
static Value *samples_each(Builder *builder, Value *shape, Value *own) {
  shape = as_i64(builder, shape);
  Value *rank = EXEC(builder, sub, exec_dim(builder, shape, 0), exec_dim(builder, own, 0));
  exec_assert(builder,
              EXEC(builder, equal, EXEC(builder, slice, shape, rank, exec_int(builder, -1)), own),
              "the shape does not end in that of the parameters");
  return exec_reduce_all(builder, EXEC(builder, slice, shape, exec_int(builder, 0), rank), "mul");
}

static Value *sampled(Builder *builder, const Op *op, const char *distribution, Value *shape,
                      Values source, Values parameters) {
  Value *own = broadcast_shape(builder, parameters);
  Values operands = VALUES(samples_each(builder, shape, own), source.items[0], source.items[1]);
  FOR_EACH(parameter, parameters) {
    vec_push(op->context->arena, &operands,
             exec_flatten(builder, EXEC(builder, broadcast, parameter, own)));
  }
  Value *samples = build(builder, OP_EXEC_sample, operands, any_like(op_result(op, 0)),
                         ATTRS({"distribution", attr_string(op->context, distribution)}));
  return EXEC(builder, reshape, samples, shape);
}

static Values each_broadcast(Builder *builder, Values values, Value *shape) {
  Values all = {0};
  FOR_EACH(value, values)
    vec_push(builder->context->arena, &all, EXEC(builder, broadcast, value, shape));
  return all;
}

// Candidate samplers.

// The chance of each class of a fixed unigram sampler's shard, not yet divided by their sum.
static Attr unigram_weights(Arena *scratch, const Op *op) {
  Attrs counts = op_attr(op, "unigrams")->items;
  int64_t reserved = op_int(op, "num_reserved_ids"), shards = op_int(op, "num_shards");
  int64_t shard = op_int(op, "shard"), range = op_int(op, "range_max");
  if (op_string(op, "vocab_file").size || reserved < 0 || reserved > MAX_LISTED_ELEMENTS ||
      shard >= shards)
    return NULL;
  Vec(double) weights = {0};
  for (int64_t id = shard; id < reserved + counts.count; id += min_int(shards, INT32_MAX))
    vec_push(scratch, &weights,
             id < reserved ? 0
                           : pow(counts.items[id - reserved]->real, op_float(op, "distortion")));
  if (weights.count != range) return NULL;
  return attr_dense_floats(type_tensor(type_of_dtype(op->context, DT_F32), INTS(range)),
                           weights.items);
}

static Value *chances_of(Builder *builder, const Op *op, Value *classes, Value *weights) {
  double range = (double)op_int(op, "range_max");
  if (op->id == OP_TF_FixedUnigramCandidateSampler) {
    weights = exec_cast(builder, weights, DT_F64);
    return EXEC(builder, div, rows_at(builder, weights, classes),
                exec_reduce_all(builder, weights, "add"));
  }
  classes = exec_cast(builder, classes, DT_F64);
  if (op->id == OP_TF_UniformCandidateSampler)
    return exec_fill(builder, classes, EXEC(builder, shape, classes), 1 / range);
  Value *one = number(builder, classes, 1);
  Value *growth = EXEC(builder, log1p, EXEC(builder, div, one, EXEC(builder, add, classes, one)));
  return EXEC(builder, div, growth, number(builder, classes, log1p(range)));
}

// If repeats were rejected, a class counts once however many of the draws found it.
static Value *expected_counts(Builder *builder, const Op *op, Value *chances, Value *draws) {
  Value *is_plain = EXEC(builder, equal, draws, exec_int(builder, op_int(op, "num_sampled")));
  draws = as_type_of(builder, draws, chances);
  Value *misses = EXEC(builder, mul, draws, EXEC(builder, log1p, EXEC(builder, neg, chances)));
  Value *found = EXEC(builder, neg, EXEC(builder, expm1, misses));
  return exec_cast(
      builder, EXEC(builder, select, is_plain, EXEC(builder, mul, chances, draws), found), DT_F32);
}

PATTERN(sample_candidates) {
  bool is_weighted = op->id == OP_TF_FixedUnigramCandidateSampler;
  Attr listed =
      is_weighted ? unigram_weights(scratch, op) : attr_int_vector(op->context, DT_I64, NO_INTS);
  if (!listed) return false;
  Value *weights = exec_const(builder, listed), *truth = op_operand(op, 0);
  assert_below(builder, truth, exec_int(builder, op_int(op, "range_max")),
               "a class is out of range");
  Value *count = exec_int(builder, op_int(op, "num_sampled"));
  Values source = random_blocks(builder, op, EXEC(builder, mul, count, exec_int(builder, 512)));
  const char *kind = is_weighted                               ? "weighted"
                     : op->id == OP_TF_UniformCandidateSampler ? "uniform"
                                                               : "log_uniform";
  Op *sample = build_op(
      builder, OP_EXEC_sample_classes, VALUES(source.items[0], source.items[1], weights), NO_TYPES,
      ATTRS({"distribution", attr_string(op->context, kind)}, {"range", op_attr(op, "range_max")},
            {"count", op_attr(op, "num_sampled")}, {"unique", op_attr(op, "unique")}));
  Value *classes = op_result(sample, 0), *draws = op_result(sample, 1);
  Value *of_truth = expected_counts(builder, op, chances_of(builder, op, truth, weights), draws);
  return op_replace(
      op, VALUES(classes, of_truth,
                 expected_counts(builder, op, chances_of(builder, op, classes, weights), draws)));
}

// Crops.

static bool replace_by_crop(Builder *builder, Op *op, Values source, Value *coverage) {
  Value *size = op_operand(op, 0), *boxes = op_operand(op, 1), *zero = exec_int(builder, 0);
  if (!op_bool(op, "use_image_if_no_bounding_boxes"))
    exec_assert(builder, EXEC(builder, less, zero, exec_size(builder, boxes)),
                "there is no bounding box");
  Value *crop = build(builder, OP_EXEC_sample_crop,
                      VALUES(source.items[0], source.items[1], size, boxes, coverage), NULL,
                      rule_inherit(op->context->arena, op, OP_EXEC_sample_crop, NO_ATTRS));
  Value *corner = exec_items(builder, crop, 0, 2), *extent = exec_items(builder, crop, 2, 4);
  Value *edges = exec_join(builder, VALUES(corner, EXEC(builder, add, corner, extent)));
  Value *limits = rows_at(builder, size, exec_ints(builder, INTS(0, 1, 0, 1)));
  Value *box =
      EXEC(builder, div, as_type_of(builder, edges, boxes), as_type_of(builder, limits, boxes));
  corner = as_type_of(builder, exec_join(builder, VALUES(corner, zero)), size);
  extent = as_type_of(builder, exec_join(builder, VALUES(extent, exec_int(builder, -1))), size);
  return op_replace(
      op, VALUES(corner, extent, EXEC(builder, reshape, box, exec_ints(builder, INTS(1, 1, 4)))));
}

PATTERN(sample_crop) {
  Values source = op->id == OP_TF_StatelessSampleDistortedBoundingBox
                      ? scrambled_seed(builder, op_named(op, "seed"))
                      : random_blocks(builder, op, exec_int(builder, op_int(op, "max_attempts")));
  Value *coverage = op->operands.count > 2
                        ? op_operand(op, 2)
                        : number(builder, op_operand(op, 1), op_float(op, "min_object_covered"));
  return replace_by_crop(builder, op, source, coverage);
}

#include "convert/tf_to_exec/samplers.rules.inc"
