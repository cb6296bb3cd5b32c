// Lowers the optimizers that passes/tf/lowering has no rule for. A sparse one is its dense one, on
// the rows that it names.
#include "convert/tf_to_exec/rows.h"
#include "convert/tf_to_exec/state.h"
#include "convert/to_exec/lower.h"

static Value *complement(Builder *builder, Value *x) {
  return EXEC(builder, sub, number(builder, x, 1), x);
}

// Moves a variable towards `target`, keeping the share `kept` of it. Returns its new value.
static Value *decay(Builder *builder, Value *variable, Value *kept, Value *target) {
  Value *old = EXEC(builder, mul, variable_value(builder, variable, target), kept);
  Value *new = EXEC(builder, add, old, EXEC(builder, mul, target, complement(builder, kept)));
  build_op(builder, OP_EXEC_assign, VALUES(variable, new), NO_TYPES, NO_ATTRS);
  return new;
}

// Moves `x` towards 0, and no further.
static Value *shrunk(Builder *builder, Value *x, Value *amount) {
  amount = exec_clamp(builder, amount, 0, INFINITY);
  Value *size = EXEC(builder, sub, EXEC(builder, abs, x), amount);
  return EXEC(builder, mul, EXEC(builder, sign, x), exec_clamp(builder, size, 0, INFINITY));
}

// Builds and lowers the dense op, whose first operands are `stand_ins` for its variables. Its reads
// and writes of those then become plain data flow, from the `values` before to those after.
static void apply_dense(Builder *builder, Arena *scratch, const Op *op, Values stand_ins,
                        Value *grad, Value **values) {
  Values operands = stand_ins;
  for (int i = stand_ins.count; i < op->operands.count; i++) {
    const char *name = op->info->operands[i].name;
    if (strcmp(name, "indices") != 0)
      vec_push(scratch, &operands, strcmp(name, "grad") ? op_operand(op, i) : grad);
  }
  const char *kind = op_name(op) + strlen("tf.ResourceSparse");
  OpId id = op_info_named(op->context, str(format(scratch, "tf.Resource%s", kind)))->id;
  Op *dense = build_op(builder, id, operands, NO_TYPES, rule_inherit(scratch, op, id, NO_ATTRS));
  Op *before = dense->previous, *end = dense->next;
  lower_op_to_exec(dense, scratch);
  for (Op *built = before->next, *next; built != end; built = next) {
    next = built->next;
    for (int i = 0; i < stand_ins.count && !built->erased; i++) {
      if (!built->operands.count || op_operand(built, 0) != stand_ins.items[i]) continue;
      if (built->id == OP_EXEC_assign) values[i] = op_operand(built, 1);
      op_replace(built, (Values){&values[i], built->results.count, 0});
    }
  }
}

// No row may come twice.
static void update_rows(Builder *builder, Arena *scratch, const Op *op, Value *grad, Value *rows) {
  Values stand_ins = {0}, values = {0};
  Type type = tf_resource_type(any_like(grad));
  FOR_EACH(variable, op->operands) {
    if (!tf_is_resource(variable->type)) break;
    vec_push(scratch, &values, rows_at(builder, variable_value(builder, variable, grad), rows));
    vec_push(scratch, &stand_ins,
             build(builder, OP_EXEC_local_resource, NO_VALUES, type, NO_ATTRS));
  }
  apply_dense(builder, scratch, op, stand_ins, grad, values.items);
  Value *positions = exec_column(builder, rows);
  for (int i = 0; i < values.count; i++) {
    op_erase(stand_ins.items[i]->op);
    Value *old = variable_value(builder, op_operand(op, i), grad);
    Value *new = EXEC(builder, scatter_nd, old, positions, values.items[i]);
    build_op(builder, OP_EXEC_assign, VALUES(op_operand(op, i), new), NO_TYPES, NO_ATTRS);
  }
}

// Keras's optimizers sum the gradients of each row first. This is what that has been lowered to.
static bool comes_from_unique(const Value *rows) {
  const Op *gather = defined_by(rows, OP_EXEC_gather),
           *unique = gather ? rule_match(op_operand(gather, 1), OP_EXEC_unique) : NULL;
  return rule_match(rows, OP_TF_Unique) ||
         (unique && op_operand(unique, 0) == op_operand(gather, 0));
}

// A row that comes several times is updated that many times: round `n` takes its n-th gradient.
PATTERN(apply_to_rows) {
  Value *grad = op_named(op, "grad"), *rows = op_named(op, "indices");
  if (comes_from_unique(rows)) {
    update_rows(builder, scratch, op, grad, rows);
    return op_replace(op, NO_VALUES);
  }
  Value *order = sorting(builder, rows);
  Value *rounds = places_in_rows(builder, rows_at(builder, rows, order));
  Value *count = segment_count(builder, rounds), *lengths = row_lengths(builder, rounds, count);
  Value *starts = splits_of(builder, lengths);
  order = rows_at(builder, order, sorting(builder, rounds));
  CountedLoop loop = loop_open(builder, scratch, count, NO_VALUES);
  Builder *body = &loop.body;
  Value *start = rows_at(body, starts, loop.step);
  Value *own = EXEC(body, slice, order, start, rows_at(body, lengths, loop.step));
  grad = rows_at(body, grad, own);
  update_rows(body, scratch, op, grad, rows_at(body, rows, own));
  loop_close(&loop, scratch, NO_VALUES);
  return op_replace(op, NO_VALUES);
}

#include "convert/tf_to_exec/optimizers.rules.inc"
