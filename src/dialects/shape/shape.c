#include "dialects/shape/hooks.h"
#include "text/parser.h"
#include "text/printer.h"

bool infer_shape_of(Inference *inference) {
  Type type = operand_type(inference->op, 0);
  int64_t length = type_is_ranked(type) ? type->rank : DYNAMIC;
  inference->results[0] = type_tensor(type_index(type->context), INTS(length));
  return true;
}

bool fold_shape_of(Op *op, Folded *results) {
  Type type = operand_type(op, 0), result = result_type(op, 0);
  if (!type_is_static(type) || type_dim(result, 0) != type->rank) return false;
  results[0].attr = attr_dense_ints(result, type->dims);
  return true;
}

// shape.shape_of %a {attrs} : type -> type
bool parse_shape_of(Parser *parser, OpState *state) {
  Operand operand;
  return parse_operand(parser, &operand) && parse_optional_attrs(parser, &state->attrs) &&
         resolve_operand(parser, operand, parse_colon_type(parser), &state->operands) &&
         parse_token(parser, "->") && state_add_result(parser, state, parse_type(parser));
}

void print_shape_of(Printer *printer, Op *op) {
  print_text(printer, " ");
  print_value(printer, op_operand(op, 0));
  print_attrs(printer, op->attrs, NULL);
  print_text(printer, " : ");
  print_type(printer, operand_type(op, 0));
  print_text(printer, " -> ");
  print_type(printer, result_type(op, 0));
}
