// Building marks, and other small things that several of the passes do.
#include "passes/quantize/quantize.h"

Value *build_dequantize(Builder *builder, Value *stored) {
  Type type = type_with_element(stored->type, type_of_dtype(builder->context, DT_F32));
  return build(builder, OP_TFL_dequantize, VALUES(stored), type, NO_ATTRS);
}

Value *build_stored_constant(Builder *builder, Attr stored, Type type) {
  return build(builder, OP_TFL_pseudo_qconst, NO_VALUES, type,
               ATTRS({"qtype", attr_type(type)}, {"value", stored}));
}

Value *mark_value(Value *value, Type element, bool is_volatile) {
  Builder builder = builder_after_value(value);
  Value *stored = build_quantize(&builder, value, element);
  Value *marked = build_dequantize(&builder, stored);
  if (is_volatile) op_set_attr(stored->op, VOLATILE, attr_unit(builder.context));
  value_replace_uses_except(value, marked, stored->op);
  return marked;
}

#include "passes/quantize/marks.rules.inc"

void tidy_constants(Op *func) { apply_patterns(func, &plain_constant_rules); }

bool custom_op_entry(const Op *op, Strs entries, Str *text) {
  if (op->id != OP_TFL_custom) return false;
  FOR_EACH(entry, entries) {
    *text = entry;
    if (str_consume(text, op_string(op, "custom_code").data) && str_consume(text, "=")) return true;
  }
  return false;
}
