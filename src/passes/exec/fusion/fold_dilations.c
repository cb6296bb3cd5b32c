// TensorFlow writes a dilated convolution as a plain one between two block moves, which copy the
// image. This makes it one again, and takes the padding and the cropping that go with it into its
// windows. A line may be an image of one row meanwhile.
//
//   exec.slice(exec.batch_to_space(exec.conv(exec.space_to_batch(exec.pad(%x), [2, 2]), %w), [2,
//   2]))
//       =>    exec.conv(%x, %w) {dilations = [2, 2], padding = "EXPLICIT", pads = ...}
#include "passes/exec/fusion/fusion.h"
#include "rewrite/pass.h"
#include "rewrite/rule.h"

// Whether the op adds or takes away axis 1 of an image.
static bool changes_line(Arena *arena, const Op *op) {
  Ints axes = NO_INTS;
  if (op_is(op, OP_EXEC_expand_dims) && has_rank(op_operand(op, 0), 3))
    value_ints(arena, op_operand(op, 1), &axes);
  if (op_is(op, OP_EXEC_squeeze) && has_rank(op_operand(op, 0), 4))
    axes = op_ints(arena, op, "axes");
  return axes.count == 1 && (axes.items[0] == 1 || axes.items[0] == -3);
}

// A convolution of `x` that has yet to be built.
typedef struct {
  Op *conv;
  Value *x;
  bool is_line;
  Ints dilations, pads; // For the convolution's own axes.
  Value *result;        // What it replaces.
} Folding;

// Takes in the zeros that `x` has been padded with along its spatial axes.
static bool absorb_pads(Arena *arena, Folding *folding) {
  bool has_absorbed = false;
  for (const Op *pad; (pad = defined_by(folding->x, OP_EXEC_pad)); has_absorbed = true) {
    Ints amounts;
    int count = folding->pads.count - 2 * folding->is_line;
    if (op_attr(pad, "mode") || !dense_is_all(value_dense(op_operand(pad, 2)), 0) ||
        !value_ints(arena, op_operand(pad, 1), &amounts) || amounts.count != count + 4)
      break;
    for (int i = 0; i < amounts.count; i++)
      if (amounts.items[i] < 0 || amounts.items[i] > INT16_MAX ||
          (amounts.items[i] && (i < 2 || i >= count + 2)))
        return has_absorbed;
    for (int i = 0; i < count; i++)
      folding->pads.items[i + 2 * folding->is_line] += amounts.items[i + 2];
    folding->x = op_operand(pad, 0);
  }
  return has_absorbed;
}

// Takes in a slice that cuts off only outputs of the padding.
static void absorb_crop(Arena *arena, Folding *folding) {
  Op *slice = one_use(folding->result) ? folding->result->uses->op : NULL;
  Ints begin, pads = ints_copy(arena, folding->pads);
  if (!op_is(slice, OP_EXEC_slice) || !value_ints(arena, op_operand(slice, 1), &begin) ||
      !value_dense(op_operand(slice, 2)))
    return;
  Type whole = folding->result->type, part = result_type(slice, 0);
  if (whole->rank != begin.count || part->rank != begin.count || begin.items[0] ||
      (dense_int(value_dense(op_operand(slice, 2)), 0) != -1 &&
       (type_dim(whole, 0) == DYNAMIC || type_dim(part, 0) != type_dim(whole, 0))))
    return;
  for (int axis = 1; axis < begin.count; axis++) {
    int64_t size = type_dim(part, axis), rest = type_dim(whole, axis) - size - begin.items[axis];
    if (size < 1 || type_dim(whole, axis) == DYNAMIC) return;
    if (axis == begin.count - 1) {
      if (size != type_dim(whole, axis)) return;
      continue;
    }
    int64_t *sides = pads.items + 2 * (axis - 1 + folding->is_line);
    if ((sides[0] -= begin.items[axis]) < 0 || (sides[1] -= rest) < 0) return;
  }
  folding->pads = pads, folding->result = op_result(slice, 0);
}

static bool absorb_block_moves(Arena *arena, Folding *folding) {
  const Op *to_batch = defined_by(folding->x, OP_EXEC_space_to_batch);
  Op *to_space = one_use(folding->result) ? folding->result->uses->op : NULL;
  Ints block, other;
  if (!to_batch || !op_is(to_space, OP_EXEC_batch_to_space) ||
      !value_ints(arena, op_operand(to_batch, 1), &block) ||
      !value_ints(arena, op_operand(to_space, 1), &other) || !ints_equal(block, other) ||
      block.count + folding->is_line != folding->dilations.count ||
      !ints_are_all(folding->dilations, 1) ||
      !ints_are_all(op_ints(arena, folding->conv, "strides"), 1))
    return false;
  FOR_EACH(size, block)
    if (size < 1 || size > INT16_MAX) return false;
  folding->dilations = dims_concat(arena, folding->is_line ? INTS(1) : NO_INTS, block);
  folding->x = op_operand(to_batch, 0), folding->result = op_result(to_space, 0);
  return true;
}

static void fold(Arena *arena, Op *conv) {
  Folding folding = {conv, op_operand(conv, 0), .result = op_result(conv, 0)};
  if (!has_rank_at_least(folding.x, 3) || !attr_is_string(op_attr(conv, "padding"), "VALID"))
    return;
  int rank = folding.x->type->rank - 2;
  folding.dilations = op_has_attr(conv, "dilations") ? op_ints(arena, conv, "dilations")
                                                     : ints_filled(arena, rank, 1);
  folding.pads = ints_filled(arena, 2 * rank, 0);
  if (defined_by(folding.x, OP_EXEC_expand_dims) && changes_line(arena, folding.x->op) &&
      one_use(folding.result) && folding.result->uses->op->id == OP_EXEC_squeeze &&
      changes_line(arena, folding.result->uses->op)) {
    folding.is_line = true;
    folding.x = op_operand(folding.x->op, 0),
    folding.result = op_result(folding.result->uses->op, 0);
  }
  bool is_dilated = absorb_block_moves(arena, &folding);
  if (!absorb_pads(arena, &folding) && !is_dilated) return;
  if (is_dilated) absorb_crop(arena, &folding);

  Context *context = conv->context;
  Builder builder = builder_before(conv);
  Value *x =
      folding.is_line ? EXEC(&builder, expand_dims, folding.x, exec_int(&builder, 1)) : folding.x;
  NamedAttrs attrs = ATTRS({"dilations", attr_int_array(context, folding.dilations)},
                           {"padding", attr_string(context, "EXPLICIT")},
                           {"pads", attr_int_array(context, folding.pads)});
  Type type = folding.result->type;
  Value *y = build(&builder, OP_EXEC_conv, VALUES(x, op_operand(conv, 1)),
                   folding.is_line ? NULL : type, rule_inherit(arena, conv, OP_EXEC_conv, attrs));
  if (folding.is_line)
    y = build(&builder, OP_EXEC_squeeze, VALUES(y), type,
              ATTRS({"axes", attr_int_array(context, INTS(1))}));
  value_replace_uses(folding.result, y);
}

static bool run(PassRun *run) {
  FOR_EACH(conv, ops_of_kind(run->scratch, run->op, OP_EXEC_conv)) fold(run->scratch, conv);
  return true;
}

const Pass exec_fold_dilations_pass = {
    .name = "exec-fold-dilations",
    .summary = "Take block moves, padding and cropping into the windows of convolutions",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
