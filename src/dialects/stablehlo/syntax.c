// The custom syntax of the StableHLO ops that are their operands, a few clauses and their types:
//
//   %0 = stablehlo.add %a, %b : tensor<2xf32>
//   %0 = stablehlo.compare LT, %a, %b, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
//   %0 = stablehlo.pad %a, %zero, low = [1], high = [0], interior = [0] : (...) -> tensor<3xf32>
//   %0 = stablehlo.slice %a [0:4:2, 1:3] : (tensor<4x4xf32>) -> tensor<2x2xf32>
#include "dialects/stablehlo/syntax.h"

#include "dialects/stablehlo/hooks.h"

// Types. Where one type tells the others, it stands alone.

static bool has_short_types(OpId id) {
  switch (id) {
  case OP_STABLEHLO_bitcast_convert:
  case OP_STABLEHLO_reshape:
  case OP_STABLEHLO_dynamic_reshape:
  case OP_STABLEHLO_dynamic_update_slice:
  case OP_STABLEHLO_dynamic_iota:
  case OP_STABLEHLO_dynamic_slice:
  case OP_STABLEHLO_broadcast_in_dim:
  case OP_STABLEHLO_dynamic_broadcast_in_dim:
  case OP_STABLEHLO_transpose:
  case OP_STABLEHLO_concatenate:
  case OP_STABLEHLO_pad:
  case OP_STABLEHLO_slice:
  case OP_STABLEHLO_fft:
  case OP_STABLEHLO_rng_bit_generator:
  case OP_STABLEHLO_compare:
  case OP_STABLEHLO_dot:
  case OP_STABLEHLO_dot_general: return false;
  default: return true;
  }
}

static Type short_operand_type(OpId id, Type result) {
  return id == OP_STABLEHLO_complex ? type_real_part(result) : result;
}

bool parse_hlo_ending(Parser *parser, Operands operands, OpState *state) {
  if (!parse_optional_attrs(parser, &state->attrs)) return false;
  Type type = parse_colon_type(parser), first = type;
  if (!type) return false;
  if (type->kind == TYPE_FUNCTION) {
    state->results = type->results;
    return resolve_operands(parser, operands, type->inputs, &state->operands);
  }
  bool is_select = state->info->id == OP_STABLEHLO_select;
  if (is_select && !(parse_token(parser, ",") && (type = parse_type(parser)))) return false;
  FOR_EACH(operand, operands) {
    Type its =
        is_select && !state->operands.count ? first : short_operand_type(state->info->id, type);
    if (!resolve_operand(parser, operand, its, &state->operands)) return false;
  }
  return state_add_result(parser, state, type);
}

void print_hlo_ending(Printer *printer, const Op *op, const char *const *elided) {
  print_attrs(printer, op->attrs, elided);
  print_text(printer, " : ");
  bool is_select = op->id == OP_STABLEHLO_select, is_short = has_short_types(op->id);
  for (int i = is_select; i < op->operands.count; i++)
    is_short &= operand_type(op, i) == short_operand_type(op->id, result_type(op, 0));
  if (!is_short)
    print_functional_type(printer, op);
  else if (is_select)
    print_types(printer, TYPES(operand_type(op, 0), result_type(op, 0)));
  else
    print_type(printer, result_type(op, 0));
}

bool parse_leading_operands(Parser *parser, Operands *operands) {
  while (parser_at_sigil(parser, '%')) {
    Operand operand;
    if (!parse_operand(parser, &operand)) return false;
    vec_push(parser_arena(parser), operands, operand);
    if (!parse_if(parser, ",")) break;
  }
  return true;
}

void print_leading_operands(Printer *printer, const Op *op) {
  if (op->operands.count) print_text(printer, " ");
  print_values(printer, op->operands);
}

bool parse_hlo_plain(Parser *parser, OpState *state) {
  Operands operands = {0};
  return parse_operands(parser, &operands) && parse_hlo_ending(parser, operands, state);
}

void print_hlo_plain(Printer *printer, Op *op) {
  print_leading_operands(printer, op);
  print_hlo_ending(printer, op, NULL);
}

// Clauses: `keyword = value`.

static bool parse_flag(Parser *parser, void *flags) {
  int64_t value = parse_if(parser, "true");
  if (!value && !parse_if(parser, "false") && !parse_int(parser, &value)) return false;
  vec_push(parser_arena(parser), (Ints *)flags, value != 0);
  return true;
}

static bool parse_pair(Parser *parser, void *state) {
  Ints *ends = state, pair = {0};
  const char *position = parser_position(parser);
  if (!parse_int_list(parser, &pair)) return false;
  if (pair.count != 2) return parser_error(parser, position, "expected a low and a high padding");
  for (int i = 0; i < 2; i++) vec_push(parser_arena(parser), &ends[i], pair.items[i]);
  return true;
}

static Attr parse_clause_value(Parser *parser, const Dialect *dialect, const Clause *clause) {
  Context *context = parser_context(parser);
  Ints lists[2] = {{0}};
  int64_t number;
  switch (clause->kind) {
  case CLAUSE_INT: return parse_int(parser, &number) ? attr_i64(context, number) : NULL;
  case CLAUSE_BOOL: return parse_attr(parser);
  case CLAUSE_LIST: return parse_int_list(parser, lists) ? hlo_list(context, lists[0]) : NULL;
  case CLAUSE_FLAGS:
    if (!parse_delimited(parser, "[", "]", parse_flag, lists)) return NULL;
    return attr_dense_int_array(context, DT_BOOL, lists[0]);
  case CLAUSE_PAIRS:
    if (!parse_delimited(parser, "[", "]", parse_pair, lists)) return NULL;
    return hlo_padding(context, lists[0], lists[1]);
  default: return parse_hlo_attr_body(parser, dialect, str(clause->attr));
  }
}

bool parse_clauses(Parser *parser, OpState *state, const Clause *clause) {
  for (; clause->keyword; clause++) {
    if (!parse_if(parser, clause->keyword)) continue;
    if (!parse_token(parser, "=") ||
        !state_add_attr(parser, state, clause->attr,
                        parse_clause_value(parser, state->info->dialect, clause)))
      return false;
    if (!parse_if(parser, ",")) break;
  }
  return true;
}

static void print_clause_list(Printer *printer, ClauseKind kind, Attr attr) {
  print_text(printer, "[");
  for (int64_t i = 0; i < dense_count(attr); i++) {
    if (i) print_text(printer, ", ");
    if (kind == CLAUSE_PAIRS && i % 2 == 0) print_text(printer, "[");
    if (kind == CLAUSE_FLAGS)
      print_text(printer, dense_int(attr, i) ? "true" : "false");
    else
      print_int(printer, dense_int(attr, i));
    if (kind == CLAUSE_PAIRS && i % 2) print_text(printer, "]");
  }
  print_text(printer, "]");
}

void print_clauses(Printer *printer, const Op *op, const Clause *clause, const char *separator) {
  for (; clause->keyword; clause++) {
    Attr attr = dict_get(op->attrs, clause->attr);
    if (!attr) continue;
    print_format(printer, "%s%s = ", separator, clause->keyword);
    separator = ", ";
    if (clause->kind == CLAUSE_INT || clause->kind == CLAUSE_BOOL)
      print_attr_without_type(printer, attr);
    else if (clause->kind == CLAUSE_ENUM)
      print_hlo_attr_body(printer, attr);
    else
      print_clause_list(printer, clause->kind, attr);
  }
}

static const struct {
  OpId op;
  Clause clauses[4];
} op_clauses[] = {
    {OP_STABLEHLO_iota, {{"dim", "iota_dimension", CLAUSE_INT}}},
    {OP_STABLEHLO_dynamic_iota, {{"dim", "iota_dimension", CLAUSE_INT}}},
    {OP_STABLEHLO_broadcast_in_dim, {{"dims", "broadcast_dimensions", CLAUSE_LIST}}},
    {OP_STABLEHLO_dynamic_broadcast_in_dim, {{"dims", "broadcast_dimensions", CLAUSE_LIST}}},
    {OP_STABLEHLO_transpose, {{"dims", "permutation", CLAUSE_LIST}}},
    {OP_STABLEHLO_reverse, {{"dims", "dimensions", CLAUSE_LIST}}},
    {OP_STABLEHLO_concatenate, {{"dim", "dimension", CLAUSE_INT}}},
    {OP_STABLEHLO_get_dimension_size, {{"dim", "dimension", CLAUSE_INT}}},
    {OP_STABLEHLO_dynamic_slice, {{"sizes", "slice_sizes", CLAUSE_LIST}}},
    {OP_STABLEHLO_pad,
     {{"low", "edge_padding_low", CLAUSE_LIST},
      {"high", "edge_padding_high", CLAUSE_LIST},
      {"interior", "interior_padding", CLAUSE_LIST}}},
    {OP_STABLEHLO_fft, {{"type", "fft_type", CLAUSE_ENUM}, {"length", "fft_length", CLAUSE_LIST}}},
    {OP_STABLEHLO_rng_bit_generator, {{"algorithm", "rng_algorithm", CLAUSE_ENUM}}},
    {OP_STABLEHLO_cholesky, {{"lower", "lower", CLAUSE_BOOL}}},
};

static const Clause *clauses_of(OpId id) {
  int i = 0;
  while (op_clauses[i].op != id) i++;
  return op_clauses[i].clauses;
}

bool parse_hlo_clauses(Parser *parser, OpState *state) {
  Operands operands = {0};
  return parse_leading_operands(parser, &operands) &&
         parse_clauses(parser, state, clauses_of(state->info->id)) &&
         parse_hlo_ending(parser, operands, state);
}

void print_hlo_clauses(Printer *printer, Op *op) {
  const Clause *clauses = clauses_of(op->id);
  print_leading_operands(printer, op);
  print_clauses(printer, op, clauses, op->operands.count ? ", " : " ");
  print_hlo_ending(printer, op, ELIDE(clauses[0].attr, clauses[1].attr, clauses[2].attr));
}

// Single ops.

bool parse_hlo_constant(Parser *parser, OpState *state) {
  if (parse_if(parser, "("))
    return parse_token(parser, ")") && parse_hlo_ending(parser, (Operands){0}, state);
  if (!parse_optional_attrs(parser, &state->attrs)) return false;
  const char *position = parser_position(parser);
  Attr value = parse_attr(parser);
  if (value && !value->type) return parser_error(parser, position, "expected a tensor constant");
  return state_add_attr(parser, state, "value", value) &&
         state_add_result(parser, state, value->type);
}

void print_hlo_constant(Printer *printer, Op *op) {
  Attr value = op_attr(op, "value");
  if (value->type != result_type(op, 0)) {
    print_functional(printer, op);
    return;
  }
  print_attrs(printer, op->attrs, ELIDE("value"));
  print_text(printer, " ");
  print_attr(printer, value);
}

static bool parse_enum(Parser *parser, OpState *state, const char *attr, const char *mnemonic) {
  return state_add_attr(parser, state, attr,
                        parse_hlo_attr_body(parser, state->info->dialect, str(mnemonic)));
}

bool parse_hlo_compare(Parser *parser, OpState *state) {
  Operands operands = {0};
  return parse_enum(parser, state, "comparison_direction", "comparison_direction") &&
         parse_token(parser, ",") && parse_leading_operands(parser, &operands) &&
         (!parser_at_keyword(parser) ||
          parse_enum(parser, state, "compare_type", "comparison_type")) &&
         parse_hlo_ending(parser, operands, state);
}

void print_hlo_compare(Printer *printer, Op *op) {
  print_text(printer, " ");
  print_hlo_attr_body(printer, op_attr(op, "comparison_direction"));
  print_text(printer, ",");
  print_leading_operands(printer, op);
  if (op_has_attr(op, "compare_type")) {
    print_text(printer, ", ");
    print_hlo_attr_body(printer, op_attr(op, "compare_type"));
  }
  print_hlo_ending(printer, op, ELIDE("comparison_direction", "compare_type"));
}

bool parse_hlo_reduce_precision(Parser *parser, OpState *state) {
  Context *context = parser_context(parser);
  Operands operands = {0};
  Str text;
  if (!parse_leading_operands(parser, &operands) || !parse_token(parser, "format") ||
      !parse_token(parser, "=") || !parse_keyword(parser, &text))
    return false;
  Strs parts = str_split(parser_arena(parser), text, 'm');
  int64_t exponent, mantissa;
  if (parts.count != 2 || !str_consume(parts.items, "e") ||
      !str_to_int(parts.items[0], &exponent) || !str_to_int(parts.items[1], &mantissa))
    return parser_error(parser, text.data, "expected a format such as e8m23");
  return state_add_attr(parser, state, "exponent_bits", attr_i32(context, exponent)) &&
         state_add_attr(parser, state, "mantissa_bits", attr_i32(context, mantissa)) &&
         parse_hlo_ending(parser, operands, state);
}

void print_hlo_reduce_precision(Printer *printer, Op *op) {
  print_leading_operands(printer, op);
  print_format(printer, ", format = e%dm%d", (int)op_int(op, "exponent_bits"),
               (int)op_int(op, "mantissa_bits"));
  print_hlo_ending(printer, op, ELIDE("exponent_bits", "mantissa_bits"));
}

static const char *const range_attrs[] = {"start_indices", "limit_indices", "strides", NULL};

static bool parse_range(Parser *parser, void *lists) {
  int64_t range[3] = {0, 0, 1};
  if (!parse_int(parser, &range[0]) || !parse_token(parser, ":") || !parse_int(parser, &range[1]) ||
      (parse_if(parser, ":") && !parse_int(parser, &range[2])))
    return false;
  for (int i = 0; i < 3; i++) vec_push(parser_arena(parser), (Ints *)lists + i, range[i]);
  return true;
}

bool parse_hlo_slice(Parser *parser, OpState *state) {
  Operands operands = {0};
  Ints lists[3] = {{0}};
  if (!parse_operands(parser, &operands) || !parse_delimited(parser, "[", "]", parse_range, lists))
    return false;
  for (int i = 0; i < 3; i++)
    state_add_attr(parser, state, range_attrs[i], hlo_list(parser_context(parser), lists[i]));
  return parse_hlo_ending(parser, operands, state);
}

void print_hlo_slice(Printer *printer, Op *op) {
  print_leading_operands(printer, op);
  print_text(printer, " [");
  for (int axis = 0; axis < operand_type(op, 0)->rank; axis++) {
    for (int i = 0; i < 3; i++) {
      int64_t value = dense_int(op_attr(op, range_attrs[i]), axis);
      if (i == 2 && value == 1) continue;
      print_text(printer, i ? ":" : axis ? ", " : "");
      print_int(printer, value);
    }
  }
  print_text(printer, "]");
  print_hlo_ending(printer, op, range_attrs);
}
