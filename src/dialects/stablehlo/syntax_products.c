// The custom syntax of StableHLO's products:
//
//   %0 = stablehlo.dot_general %a, %b, batching_dims = [0] x [0], contracting_dims = [2] x [1],
//          precision = [HIGHEST, HIGHEST] : (...) -> ...
//   %0 = stablehlo.convolution(%x, %w) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f],
//          window = {stride = [2], pad = [[1, 1]]} {attrs} : (...) -> ...
#include "dialects/stablehlo/hooks.h"
#include "dialects/stablehlo/syntax.h"

// Whether `keyword =` is next, which is then read with any comma before it.
static bool parse_key(Parser *parser, const char *keyword) {
  parse_if(parser, ",");
  return parse_if(parser, keyword) && parse_token(parser, "=");
}

static bool parse_axis_pair(Parser *parser, const char *keyword, Ints *pair) {
  return !parse_key(parser, keyword) ||
         (parse_int_list(parser, &pair[0]) && parse_token(parser, "x") &&
          parse_int_list(parser, &pair[1]));
}

typedef struct {
  const Dialect *dialect;
  Attrs items;
} Precisions;

static bool parse_precision(Parser *parser, void *state) {
  Precisions *precisions = state;
  Attr precision = parse_hlo_attr_body(parser, precisions->dialect, str("precision"));
  vec_push(parser_arena(parser), &precisions->items, precision);
  return precision != NULL;
}

bool parse_hlo_dot_general(Parser *parser, OpState *state) {
  Context *context = parser_context(parser);
  const Dialect *dialect = state->info->dialect;
  Operands operands = {0};
  if (!parse_leading_operands(parser, &operands)) return false;
  if (state->info->id == OP_STABLEHLO_dot_general) {
    DotAxes axes = {0};
    if (!parse_axis_pair(parser, "batching_dims", axes.batch) ||
        !parse_axis_pair(parser, "contracting_dims", axes.contracting))
      return false;
    state_add_attr(parser, state, "dot_dimension_numbers", hlo_dot_attr(context, dialect, axes));
  }
  if (parse_key(parser, "precision")) {
    Precisions precisions = {dialect, {0}};
    if (!parse_delimited(parser, "[", "]", parse_precision, &precisions)) return false;
    state_add_attr(parser, state, "precision_config", attr_array(context, precisions.items));
  }
  if (parse_key(parser, "algorithm") &&
      !state_add_attr(parser, state, "algorithm",
                      parse_hlo_attr_body(parser, dialect, str("dot_algorithm"))))
    return false;
  return parse_hlo_ending(parser, operands, state);
}

static void print_axis_pair(Printer *printer, const char *keyword, const Attr *pair) {
  print_format(printer, ", %s = ", keyword);
  print_attr(printer, pair[0]);
  print_text(printer, " x ");
  print_attr(printer, pair[1]);
}

void print_hlo_dot_general(Printer *printer, Op *op) {
  print_leading_operands(printer, op);
  if (op->id == OP_STABLEHLO_dot_general) {
    const Attr *lists = op_attr(op, "dot_dimension_numbers")->items.items;
    if (lists[0]->items.count) print_axis_pair(printer, "batching_dims", lists);
    print_axis_pair(printer, "contracting_dims", lists + 2);
  }
  Attr precisions = op_attr(op, "precision_config"), algorithm = op_attr(op, "algorithm");
  if (precisions) {
    print_text(printer, ", precision = [");
    for (int i = 0; i < precisions->items.count; i++) {
      if (i) print_text(printer, ", ");
      print_hlo_attr_body(printer, precisions->items.items[i]);
    }
    print_text(printer, "]");
  }
  if (hlo_attr_is(algorithm, "dot_algorithm")) {
    print_text(printer, ", algorithm = ");
    print_hlo_attr_body(printer, algorithm);
  }
  print_hlo_ending(printer, op, ELIDE("dot_dimension_numbers", "precision_config", "algorithm"));
}

static const Clause window_clauses[] = {
    {"stride", "window_strides", CLAUSE_LIST},    {"pad", "padding", CLAUSE_PAIRS},
    {"lhs_dilate", "lhs_dilation", CLAUSE_LIST},  {"rhs_dilate", "rhs_dilation", CLAUSE_LIST},
    {"reverse", "window_reversal", CLAUSE_FLAGS}, {0},
};

bool parse_hlo_convolution(Parser *parser, OpState *state) {
  Operands operands = {0};
  NamedAttrs others = {0};
  bool has_parsed = parse_paren_operands(parser, &operands) && parse_token(parser, "dim_numbers") &&
                    parse_token(parser, "=") &&
                    state_add_attr(parser, state, "dimension_numbers",
                                   parse_conv_axes(parser, state->info->dialect)) &&
                    parse_token(parser, ",") && parse_token(parser, "window") &&
                    parse_token(parser, "=") && parse_token(parser, "{") &&
                    parse_clauses(parser, state, window_clauses) && parse_token(parser, "}") &&
                    parse_optional_attrs(parser, &others);
  // These may repeat what the window says.
  vec_extend(parser_arena(parser), &state->attrs, others);
  return has_parsed && parse_functional_type(parser, operands, state);
}

void print_hlo_convolution(Printer *printer, Op *op) {
  print_text(printer, "(");
  print_values(printer, op->operands);
  print_text(printer, ") dim_numbers = ");
  print_conv_axes(printer, op_attr(op, "dimension_numbers"));
  print_text(printer, ", window = {");
  print_clauses(printer, op, window_clauses, "");
  print_text(printer, "}");
  print_attrs(printer, op->attrs,
              ELIDE("dimension_numbers", "window_strides", "padding", "lhs_dilation",
                    "rhs_dilation", "window_reversal"));
  print_text(printer, " : ");
  print_functional_type(printer, op);
}
