// The custom syntax of the tfl dialect.
#include "dialects/tfl/hooks.h"
#include "dialects/tfl/tfl.h"
#include "text/parser.h"
#include "text/printer.h"

static Type control_type(Context *context) {
  return type_dialect(context, TFL_CONTROL_TYPE, NO_TYPES, NULL);
}

Type tfl_parse_type(Parser *parser, Str mnemonic) {
  return str_is(mnemonic, "control") ? control_type(parser_context(parser)) : NULL;
}

void tfl_print_type(Printer *printer, Type type UNUSED) { print_text(printer, "control"); }

static Attr parse_choice(Parser *parser, const char *name, const char *one, const char *other) {
  const char *choice = parse_if(parser, one) ? one : parse_if(parser, other) ? other : NULL;
  if (choice) return tfl_attr(parser_context(parser), name, str(choice));
  parser_error(parser, NULL, "expected %s or %s", one, other);
  return NULL;
}

Attr tfl_parse_attr(Parser *parser, Str mnemonic) {
  if (str_is(mnemonic, "mirror_pad_attr"))
    return parse_choice(parser, TFL_MIRROR_PAD_ATTR, "REFLECT", "SYMMETRIC");
  if (str_is(mnemonic, "lstm_kernel_type_attr"))
    return parse_choice(parser, TFL_LSTM_KERNEL_ATTR, "FULL", "BASIC");
  Str bytes;
  if (str_is(mnemonic, "const_bytes") && parse_token(parser, ":") &&
      parse_hex_string(parser, &bytes))
    return tfl_attr(parser_context(parser), TFL_BYTES_ATTR, bytes);
  return NULL;
}

void tfl_print_attr(Printer *printer, Attr attr) {
  print_format(printer, "%s ", strchr(attr->text.data, '.') + 1);
  if (attr_is_dialect(attr, TFL_BYTES_ATTR)) {
    print_text(printer, ": ");
    print_hex_string(printer, tfl_attr_text(attr));
  } else {
    print_str(printer, tfl_attr_text(attr));
  }
}

// `tfl.add %a, %b {attrs} : type` where all have one type; else the generic form, without quotes.
bool parse_tfl_binary(Parser *parser, OpState *state) {
  if (parser_at(parser, "(")) return parse_generic_body(parser, state);
  Operands operands = {0};
  if (!parse_operands(parser, &operands) || !parse_optional_attrs(parser, &state->attrs))
    return false;
  Type type = parse_colon_type(parser);
  return state_add_result(parser, state, type) &&
         resolve_operands(parser, operands, TYPES(type, type), &state->operands);
}

void print_tfl_binary(Printer *printer, Op *op) {
  Type type = result_type(op, 0);
  if (operand_type(op, 0) != type || operand_type(op, 1) != type) {
    print_generic_body(printer, op);
    return;
  }
  print_text(printer, " ");
  print_values(printer, op->operands);
  print_attrs(printer, op->attrs, NULL);
  print_text(printer, " : ");
  print_type(printer, type);
}

// tfl.control_node(%controls) controls "tfl.add"(%a, %b) : (type, type) -> type {attrs}
bool parse_tfl_control_node(Parser *parser, OpState *state) {
  Context *context = parser_context(parser);
  Operands controls = {0};
  if (parser_at(parser, "(") && !parse_paren_operands(parser, &controls)) return false;
  FOR_EACH(control, controls)
    if (!resolve_operand(parser, control, control_type(context), &state->operands)) return false;
  Block *body = region_add_block(context, state_add_region(parser, state), NO_TYPES);
  Op *controlled = parse_token(parser, "controls") ? parse_generic_op(parser, body) : NULL;
  if (!controlled) return false;
  Builder builder = builder_after(controlled);
  build_op(&builder, OP_TFL_yield, controlled->results, NO_TYPES, NO_ATTRS);
  FOR_EACH(result, controlled->results) state_add_result(parser, state, result->type);
  state_add_result(parser, state, control_type(context));
  return parse_optional_attrs(parser, &state->attrs);
}

void print_tfl_control_node(Printer *printer, Op *op) {
  print_text(printer, "(");
  print_values(printer, op->operands);
  print_text(printer, ") controls ");
  print_generic_op(printer, op_body(op, 0)->first);
  print_attrs(printer, op->attrs, NULL);
}
