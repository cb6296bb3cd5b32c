// The custom syntax of the arith dialect:
//
//   %c1_i32 = arith.constant {attrs} 1 : i32
//   %0 = arith.addf %a, %b fastmath<nnan> {attrs} : f32
#include "dialects/arith/hooks.h"
#include "text/parser.h"
#include "text/printer.h"

const char *arith_constant_name(const Op *op, int index UNUSED) {
  Attr value = op_attr(op, "value");
  if (!attr_is(value, ATTR_INT)) return "cst";
  if (attr_is_bool(value)) return value->integer ? "true" : "false";
  Arena *arena = op->context->arena;
  long long integer = value->integer;
  if (value->type->kind == TYPE_INDEX) return format(arena, "c%lld", integer);
  return format(arena, "c%lld_i%d", integer, value->type->width);
}

bool parse_arith_constant(Parser *parser, OpState *state) {
  if (!parse_optional_attrs(parser, &state->attrs)) return false;
  const char *position = parser_position(parser);
  Attr value = parse_attr(parser);
  if (value && (!value->type || value->kind == ATTR_TYPE))
    return parser_error(parser, position, "invalid kind of attribute specified");
  return state_add_attr(parser, state, "value", value) &&
         state_add_result(parser, state, value->type);
}

void print_arith_constant(Printer *printer, Op *op) {
  print_attrs(printer, op->attrs, ELIDE("value"));
  print_text(printer, " ");
  print_attr(printer, op_attr(op, "value"));
}

// Flags only permit rewrites that nothing here makes, so they are kept as text.
Attr arith_parse_attr(Parser *parser, Str mnemonic) {
  const char *name = str_is(mnemonic, "fastmath")   ? "arith.fastmath"
                     : str_is(mnemonic, "overflow") ? "arith.overflow"
                                                    : NULL;
  Context *context = parser_context(parser);
  Str flags;
  if (!name || !parse_verbatim(parser, &flags)) return NULL;
  return attr_dialect(context, name, ATTR_LIST(attr_str(context, flags)));
}

void arith_print_attr(Printer *printer, Attr attr) {
  print_format(printer, "%s<%s>", strchr(attr->text.data, '.') + 1,
               attr->items.items[0]->text.data);
}

static const char *flags_name(const OpInfo *info) {
  return attr_decl(info, "fastmath") ? "fastmath" : "overflowFlags";
}

bool parse_arith_binary(Parser *parser, OpState *state) {
  Operands operands = {0};
  Str mnemonic;
  if (!parse_operands(parser, &operands)) return false;
  if ((parser_at(parser, "fastmath") || parser_at(parser, "overflow")) &&
      !(parse_keyword(parser, &mnemonic) &&
        state_add_attr(parser, state, flags_name(state->info), arith_parse_attr(parser, mnemonic))))
    return false;
  Type type = parse_optional_attrs(parser, &state->attrs) ? parse_colon_type(parser) : NULL;
  return state_add_result(parser, state, type) &&
         resolve_operands(parser, operands, TYPES(type, type), &state->operands);
}

void print_arith_binary(Printer *printer, Op *op) {
  print_text(printer, " ");
  print_values(printer, op->operands);
  Attr flags = op_attr(op, flags_name(op->info));
  if (flags && !attr_is_string(flags->items.items[0], "none")) {
    print_text(printer, " ");
    arith_print_attr(printer, flags);
  }
  print_attrs(printer, op->attrs, ELIDE(flags_name(op->info)));
  print_text(printer, " : ");
  print_type(printer, result_type(op, 0));
}
