// Lowers the ops on strings.
#include "convert/to_exec/patterns.h"

PATTERN(join) {
  Value *whole = op->operands.count ? op_operand(op, 0) : tf_const_string(builder, str(""));
  Str separator = op_string(op, "separator");
  for (int i = 1; i < op->operands.count; i++) {
    if (separator.size) whole = EXEC(builder, add, whole, tf_const_string(builder, separator));
    whole = EXEC(builder, add, whole, op_operand(op, i));
  }
  return op_replace_with(op, whole);
}

// MLIR text has its own name for the attribute that a graph calls `template`.
PATTERN(fill_template) {
  Str rest = op_string(op, op_has_attr(op, "template") ? "template" : "strtemplate"),
      mark = op_string(op, "placeholder");
  Strs pieces = {0};
  for (const char *found;
       mark.size && (found = memmem(rest.data, rest.size, mark.data, mark.size));) {
    vec_push(scratch, &pieces, str_slice(rest, 0, (size_t)(found - rest.data)));
    rest = str_slice(rest, vec_last(pieces).size + mark.size, rest.size);
  }
  if (pieces.count != op->operands.count) return false;
  Values parts = {0};
  NamedAttrs attrs = ATTRS({"summarize", op_attr(op, "summarize")});
  for (int i = 0; i < pieces.count; i++) {
    vec_push(scratch, &parts, tf_const_string(builder, pieces.items[i]));
    vec_push(scratch, &parts,
             build(builder, OP_EXEC_string_summary, VALUES(op_operand(op, i)), NULL, attrs));
  }
  vec_push(scratch, &parts, tf_const_string(builder, rest));
  return op_replace_with(op,
                         EXEC(builder, string_join, tf_pack(builder, parts), exec_int(builder, 0)));
}

#include "convert/tf_to_exec/strings.rules.inc"
