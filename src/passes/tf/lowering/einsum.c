// Writes tf.Einsum as a batched product of matrices, with the transpositions and reshapes around
// it. An equation that takes a diagonal, or that sums over an axis of just one of two operands,
// stays.
//
//   %0 = "tf.Einsum"(%a, %b) {equation = "bij,bkj->bik"}
//   =>
//   %t = "tf.Transpose"(%b, [0, 2, 1])
//   %0 = "tf.BatchMatMulV2"(%a, %t)
#include "base/einsum.h"

#include "dialects/arith/arith.h"
#include "passes/tf/lowering/lowering.h"
#include "rewrite/greedy.h"
#include "rewrite/pass.h"

typedef struct {
  Builder *builder;
  Arena *scratch;
  Einsum einsum;
  Values operands;
} Lowering;

// Axes that become one: for each axis of the result, the labels whose sizes it is the product of.
typedef Vec(Ints) Grouping;

static Ints positions_of(Arena *scratch, Ints labels, Ints wanted) {
  Ints positions = {0};
  FOR_EACH(label, wanted) vec_push(scratch, &positions, ints_position(labels, label));
  return positions;
}

// The labels that `other` has too, or that it lacks.
static Ints filter(Arena *scratch, Ints labels, Ints other, bool is_shared) {
  Ints kept = {0};
  FOR_EACH(label, labels) {
    if (ints_contain(other, label) == is_shared) vec_push(scratch, &kept, label);
  }
  return kept;
}

static Value *constant(Builder *builder, DType dtype, Ints values) {
  return arith_constant(builder, attr_int_vector(builder->context, dtype, values));
}

static Value *transpose(const Lowering *lowering, Value *value, Ints from, Ints to) {
  Ints order = positions_of(lowering->scratch, from, to);
  Type type = type_permuted(value->type, order);
  return build(lowering->builder, OP_TF_Transpose,
               VALUES(value, constant(lowering->builder, DT_I32, order)), type, NO_ATTRS);
}

static int dynamic_count(Ints dims) {
  int count = 0;
  FOR_EACH(dim, dims) count += dim == DYNAMIC;
  return count;
}

static Ints flatten(Arena *scratch, Grouping groups) {
  Ints labels = {0};
  FOR_EACH(group, groups) vec_extend(scratch, &labels, group);
  return labels;
}

// `sizes` is indexed by label.
static Ints grouped_dims(Arena *scratch, Grouping groups, Ints sizes) {
  Ints dims = {0};
  FOR_EACH(group, groups)
    vec_push(scratch, &dims, dims_product(dims_permute(scratch, sizes, group)));
  return dims;
}

// Whether every axis that may be longer than 1 stays where it is.
static bool moves_nothing(Grouping groups, Ints sizes) {
  int axis = 0;
  for (int i = 0; i < groups.count; i++) {
    FOR_EACH(label, groups.items[i]) {
      if (axis++ != i && sizes.items[label] != 1) return false;
    }
  }
  return axis == groups.count;
}

// An operand may have size 1 where the other is longer.
static Ints operand_sizes(const Lowering *lowering, int index) {
  Ints sizes = ints_copy(lowering->scratch, lowering->einsum.sizes),
       labels = lowering->einsum.inputs[index];
  for (int axis = 0; axis < labels.count; axis++) {
    if (labels.items[axis] < lowering->einsum.broadcast_count)
      sizes.items[labels.items[axis]] = type_dim(lowering->operands.items[index]->type, axis);
  }
  return sizes;
}

static Value *merge_axes(const Lowering *lowering, Value *value, Grouping groups, Ints sizes) {
  if (moves_nothing(groups, sizes)) return value;
  Builder *builder = lowering->builder;
  Ints dims = grouped_dims(lowering->scratch, groups, sizes), group_of_axis = {0};
  Value *shape;
  if (dynamic_count(dims) <= 1) {
    shape = constant(builder, DT_I64, dims);
  } else {
    for (int i = 0; i < groups.count; i++)
      vec_extend(lowering->scratch, &group_of_axis,
                 ints_filled(lowering->scratch, groups.items[i].count, i));
    Value *own = tf_shape_of(builder, value, DT_I32),
          *segments = constant(builder, DT_I32, group_of_axis);
    shape = build(builder, OP_TF_UnsortedSegmentProd,
                  VALUES(own, segments, tf_const_int(builder, DT_I32, groups.count)),
                  type_with_dims(own->type, INTS(groups.count)), NO_ATTRS);
  }
  return build(builder, OP_TF_Reshape, VALUES(value, shape), type_with_dims(value->type, dims),
               NO_ATTRS);
}

// The sizes of `labels[0]` in the first operand, and then those of `labels[1]` in the second.
static Value *measure(const Lowering *lowering, const Ints labels[2]) {
  Builder *builder = lowering->builder;
  Value *sizes[2];
  for (int i = 0; i < 2; i++) sizes[i] = tf_shape_of(builder, lowering->operands.items[i], DT_I32);
  for (int i = 0; i < 2; i++) {
    Value *axes = constant(builder, DT_I32,
                           positions_of(lowering->scratch, lowering->einsum.inputs[i], labels[i]));
    sizes[i] = build(builder, OP_TF_Gather, VALUES(sizes[i], axes), axes->type,
                     ATTRS({"validate_indices", attr_bool(builder->context, true)}));
  }
  return build(builder, OP_TF_Concat, VALUES(tf_const_int(builder, DT_I32, 0), sizes[0], sizes[1]),
               type_with_dims(sizes[0]->type, INTS(labels[0].count + labels[1].count)), NO_ATTRS);
}

// The roles of the labels in a product of matrices.
typedef struct {
  Ints batch, rows, columns, summed;
} Roles;

// The batch axes and then `a` and `b`. With no batch, the rows can stay apart: the other operand is
// broadcast over them.
static Grouping matrices(Arena *scratch, const Roles *roles, Ints a, bool a_is_rows, Ints b) {
  bool keeps_rows = a_is_rows && !roles->batch.count && a.count;
  Ints apart = keeps_rows ? a : roles->batch;
  Grouping groups = {0};
  for (int i = 0; i < apart.count; i++) vec_push(scratch, &groups, SUBLIST(apart, i, 1));
  if (!keeps_rows) vec_push(scratch, &groups, a);
  vec_push(scratch, &groups, b);
  return groups;
}

static Value *multiply(const Lowering *lowering, const Roles *roles) {
  Arena *scratch = lowering->scratch;
  Builder *builder = lowering->builder;
  Ints sizes = lowering->einsum.sizes;
  Grouping inputs[] = {matrices(scratch, roles, roles->rows, true, roles->summed),
                       matrices(scratch, roles, roles->summed, false, roles->columns)};
  Grouping output = matrices(scratch, roles, roles->rows, true, roles->columns);
  Ints labels = flatten(scratch, output), dims = dims_permute(scratch, sizes, labels);
  bool is_measured = !moves_nothing(output, sizes) && dynamic_count(dims) > 1;
  // The first operand must then tell the batch's size, which it cannot where it is broadcast.
  FOR_EACH(label, roles->batch) {
    if (is_measured && label < lowering->einsum.broadcast_count &&
        operand_sizes(lowering, 1).items[label] != 1 &&
        operand_sizes(lowering, 0).items[label] <= 1)
      return NULL;
  }

  Value *factors[2];
  for (int i = 0; i < 2; i++)
    factors[i] = transpose(lowering, lowering->operands.items[i], lowering->einsum.inputs[i],
                           flatten(scratch, inputs[i]));
  for (int i = 0; i < 2; i++)
    factors[i] = merge_axes(lowering, factors[i], inputs[i], operand_sizes(lowering, i));
  Attr no = attr_bool(builder->context, false);
  Value *product = build(builder, OP_TF_BatchMatMulV2, VALUES(factors[0], factors[1]),
                         type_with_dims(factors[0]->type, grouped_dims(scratch, output, sizes)),
                         ATTRS({"adj_x", no}, {"adj_y", no}));
  if (!moves_nothing(output, sizes)) {
    Value *shape = is_measured
                       ? measure(lowering, (Ints[]){dims_concat(scratch, roles->batch, roles->rows),
                                                    roles->columns})
                       : constant(builder, DT_I64, dims);
    product = build(builder, OP_TF_Reshape, VALUES(product, shape),
                    type_with_dims(product->type, dims), NO_ATTRS);
  }
  return transpose(lowering, product, labels, lowering->einsum.output);
}

static Value *lower_binary(const Lowering *lowering) {
  Arena *scratch = lowering->scratch;
  Ints a = lowering->einsum.inputs[0], b = lowering->einsum.inputs[1],
       output = lowering->einsum.output;
  Ints shared = filter(scratch, a, b, true);
  Roles roles = {filter(scratch, shared, output, true), filter(scratch, a, b, false),
                 filter(scratch, b, a, false), filter(scratch, shared, output, false)};
  if (roles.batch.count + roles.rows.count + roles.columns.count != output.count) return NULL;
  return multiply(lowering, &roles);
}

static Value *lower_unary(const Lowering *lowering) {
  Ints labels = lowering->einsum.inputs[0], output = lowering->einsum.output;
  Ints kept = filter(lowering->scratch, labels, output, true);
  Value *value = lowering->operands.items[0];
  if (kept.count < labels.count) {
    Ints axes =
        positions_of(lowering->scratch, labels, filter(lowering->scratch, labels, output, false));
    value = build(
        lowering->builder, OP_TF_Sum, VALUES(value, constant(lowering->builder, DT_I32, axes)),
        type_with_dims(value->type, dims_permute(lowering->scratch, lowering->einsum.sizes, kept)),
        ATTRS({"keep_dims", attr_bool(lowering->builder->context, false)}));
  }
  return transpose(lowering, value, kept, output);
}

static bool repeats_a_label(Ints labels) {
  for (int i = 0; i < labels.count; i++)
    if (ints_position(labels, labels.items[i]) != i) return true;
  return false;
}

PATTERN(lower_einsum) {
  Lowering lowering = {builder, scratch, {0}, op->operands};
  Einsum *einsum = &lowering.einsum;
  Ints shapes[2];
  for (int i = 0; i < op->operands.count; i++) {
    if (!is_ranked(op_operand(op, i))) return false;
    shapes[i] = operand_type(op, i)->dims;
  }
  Error ignored;
  if (!einsum_resolve(scratch, op_string(op, "equation"), op->operands.count, shapes, einsum,
                      &ignored) ||
      repeats_a_label(einsum->output))
    return false;
  for (int i = 0; i < op->operands.count; i++)
    if (repeats_a_label(einsum->inputs[i])) return false;
  for (int axis = 0; axis < einsum->output.count; axis++)
    if (!dim_merge(&einsum->sizes.items[einsum->output.items[axis]],
                   type_dim(result_type(op, 0), axis)))
      return false;
  Value *result = op->operands.count == 1 ? lower_unary(&lowering) : lower_binary(&lowering);
  return result && replace_with_new(op, result);
}

#include "passes/tf/lowering/einsum.rules.inc"

static bool run_einsum(PassRun *run) {
  apply_patterns(run->op, &tf_einsum_rules);
  return true;
}

const Pass einsum_pass = {
    .name = "tf-einsum",
    .summary = "Write tf.Einsum as transpositions and a batched product of matrices",
    .anchor = ON_FUNCTIONS,
    .run = run_einsum,
};
