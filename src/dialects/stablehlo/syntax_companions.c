// The custom syntax of the chlo and check dialects:
//
//   %0 = chlo.erf %x : tensor<2xf32> -> tensor<2xf32>
//   %values, %indices = chlo.top_k(%x, k = 1) : tensor<2xf32> -> (tensor<1xf32>, tensor<1xi32>)
//   check.expect_almost_eq %a, %b, tolerance = 0.1 : tensor<2xf32>
//   check.expect_eq_const %a, dense<1> : tensor<2xi32>
#include "dialects/check/hooks.h"
#include "dialects/check/ids.h"
#include "dialects/chlo/hooks.h"
#include "dialects/stablehlo/syntax.h"

static bool parse_arrow_ending(Parser *parser, Operands operands, OpState *state) {
  Types types = {0};
  return parse_optional_attrs(parser, &state->attrs) && parse_token(parser, ":") &&
         parse_types(parser, &types) && parse_optional_arrow_types(parser, &state->results) &&
         resolve_operands(parser, operands, types, &state->operands);
}

static void print_arrow_ending(Printer *printer, const Op *op) {
  print_attrs(printer, op->attrs, op->id == OP_CHLO_top_k ? ELIDE("k") : NULL);
  print_text(printer, " : ");
  print_value_types(printer, op->operands);
  print_text(printer, op->results.count > 1 ? " -> (" : " -> ");
  print_value_types(printer, op->results);
  if (op->results.count > 1) print_text(printer, ")");
}

bool parse_chlo_plain(Parser *parser, OpState *state) {
  Operands operands = {0};
  return parse_operands(parser, &operands) && parse_arrow_ending(parser, operands, state);
}

void print_chlo_plain(Printer *printer, Op *op) {
  print_leading_operands(printer, op);
  print_arrow_ending(printer, op);
}

static const Clause top_k_clauses[] = {{"k", "k", CLAUSE_INT}, {0}};

bool parse_chlo_top_k(Parser *parser, OpState *state) {
  Operands operands = {0};
  return parse_token(parser, "(") && parse_leading_operands(parser, &operands) &&
         parse_clauses(parser, state, top_k_clauses) && parse_token(parser, ")") &&
         parse_arrow_ending(parser, operands, state);
}

void print_chlo_top_k(Printer *printer, Op *op) {
  print_text(printer, "(");
  print_values(printer, op->operands);
  print_clauses(printer, op, top_k_clauses, ", ");
  print_text(printer, ")");
  print_arrow_ending(printer, op);
}

// `name = value` pairs, and then a dictionary.
static bool parse_limits(Parser *parser, OpState *state) {
  while (parser_at_keyword(parser)) {
    Str name;
    if (!parse_keyword(parser, &name) || !parse_token(parser, "=")) return false;
    Context *context = parser_context(parser);
    Type type = type_of_dtype(context, str_is(name, "tolerance") ? DT_F64 : DT_I64);
    if (!state_add_attr(parser, state, intern(context, name), parse_attr_of_type(parser, type)))
      return false;
    parse_if(parser, ",");
  }
  return parse_optional_attrs(parser, &state->attrs);
}

bool parse_check(Parser *parser, OpState *state) {
  Operands operands = {0};
  Types types = {0};
  if (!parse_leading_operands(parser, &operands)) return false;
  if (attr_decl(state->info, "value")) {
    Attr value = parse_attr(parser);
    if (!state_add_attr(parser, state, "value", value)) return false;
    if (!value->type) return parser_error(parser, NULL, "expected a tensor constant");
    return resolve_operands(parser, operands, TYPES(value->type), &state->operands) &&
           (parse_if(parser, ",") ? parse_limits(parser, state)
                                  : parse_optional_attrs(parser, &state->attrs));
  }
  return parse_limits(parser, state) && parse_token(parser, ":") && parse_types(parser, &types) &&
         resolve_operands(parser, operands, TYPES(types.items[0], vec_last(types)),
                          &state->operands) &&
         parse_optional_attrs(parser, &state->attrs);
}

void print_check(Printer *printer, Op *op) {
  print_leading_operands(printer, op);
  if (attr_decl(op->info, "value")) {
    print_text(printer, ", ");
    print_attr(printer, op_attr(op, "value"));
    print_attrs(printer, op->attrs, ELIDE("value"));
    return;
  }
  print_attrs(printer, op->attrs, NULL);
  print_text(printer, " : ");
  print_value_types(printer,
                    op->id == OP_CHECK_expect_close ? op->operands : VALUES(op_operand(op, 0)));
}
