// The custom syntax of StableHLO's loops, reductions, tuples and calls:
//
//   %0 = stablehlo.while(%i = %zero) : tensor<i32> cond { ... } do { ... }
//   %0 = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0] : ...
//   %0 = stablehlo.reduce(%x init: %zero) across dimensions = [0] : ...
//          reducer(%a: tensor<f32>, %b: tensor<f32>) { ... }
//   %0 = stablehlo.custom_call @target(%x) {attrs} : (...) -> ...
#include "dialects/func/syntax.h"
#include "dialects/stablehlo/hooks.h"
#include "dialects/stablehlo/syntax.h"

static Operands operand_list(Parser *parser, Operands list, Operand operand) {
  vec_push(parser_arena(parser), &list, operand);
  return list;
}

typedef struct {
  Operands names, initial;
} LoopState;

static bool parse_loop_variable(Parser *parser, void *state) {
  LoopState *loop = state;
  Operand name, initial;
  if (!parse_operand(parser, &name) || !parse_token(parser, "=") ||
      !parse_operand(parser, &initial))
    return false;
  loop->names = operand_list(parser, loop->names, name);
  loop->initial = operand_list(parser, loop->initial, initial);
  return true;
}

bool parse_hlo_while(Parser *parser, OpState *state) {
  LoopState loop = {0};
  if (!parse_delimited(parser, "(", ")", parse_loop_variable, &loop) ||
      (loop.names.count && !(parse_token(parser, ":") && parse_types(parser, &state->results))) ||
      !resolve_operands(parser, loop.initial, state->results, &state->operands))
    return false;
  Arguments arguments = {0};
  for (int i = 0; i < loop.names.count; i++)
    vec_push(parser_arena(parser), &arguments,
             (Argument){loop.names.items[i], state->results.items[i], NULL});
  return parse_optional_keyword_attrs(parser, &state->attrs) && parse_token(parser, "cond") &&
         parse_region(parser, state, arguments) && parse_token(parser, "do") &&
         parse_region(parser, state, arguments);
}

// Both regions go by the first one's names, which sibling regions share.
void print_hlo_while(Printer *printer, Op *op) {
  print_text(printer, "(");
  FOR_EACH(argument, op_body(op, 0)->args) {
    if (argument->index) print_text(printer, ", ");
    print_value(printer, argument);
    print_text(printer, " = ");
    print_value(printer, op_operand(op, argument->index));
  }
  print_text(printer, op->operands.count ? ") : " : ")");
  print_value_types(printer, op->operands);
  print_keyword_attrs(printer, op->attrs, NULL);
  print_newline(printer);
  print_text(printer, "cond ");
  print_region(printer, op_region(op, 0), REGION_WITHOUT_ARGUMENTS);
  print_text(printer, " do ");
  print_region(printer, op_region(op, 1), REGION_WITHOUT_ARGUMENTS);
}

// Reductions.

static bool parse_reduced(Parser *parser, Operands *operands) {
  Operands inits = {0};
  do {
    Operand input, init;
    if (!parse_token(parser, "(") || !parse_operand(parser, &input) ||
        !parse_token(parser, "init") || !parse_token(parser, ":") ||
        !parse_operand(parser, &init) || !parse_token(parser, ")"))
      return false;
    *operands = operand_list(parser, *operands, input);
    inits = operand_list(parser, inits, init);
  } while (parse_if(parser, ","));
  vec_extend(parser_arena(parser), operands, inits);
  return true;
}

static bool parse_argument(Parser *parser, Arguments *arguments) {
  Argument argument = {0};
  if (!parse_operand(parser, &argument.name) || !(argument.type = parse_colon_type(parser)) ||
      !parse_optional_loc(parser, &argument.loc))
    return false;
  vec_push(parser_arena(parser), arguments, argument);
  return true;
}

static bool parse_reducer(Parser *parser, OpState *state) {
  Arguments left = {0}, right = {0};
  if (!parse_token(parser, "reducer")) return false;
  while (parse_if(parser, "("))
    if (!parse_argument(parser, &left) || !parse_token(parser, ",") ||
        !parse_argument(parser, &right) || !parse_token(parser, ")"))
      return false;
  vec_extend(parser_arena(parser), &left, right);
  return parse_region(parser, state, left);
}

static bool add_applied_body(Parser *parser, OpState *state, Str name) {
  Context *context = parser_context(parser);
  const OpInfo *applied = op_info_named(context, name);
  if (state->operands.count != 2 || !applied->id)
    return parser_error(parser, name.data, "expected a known op, and one input to apply it to");
  Type scalar = state->operands.items[1]->type;
  Block *block = region_add_block(context, state_add_region(parser, state), TYPES(scalar, scalar));
  Builder builder = builder_at_end(block, state->loc);
  Op *inner = op_create(context, &(OpState){.info = applied,
                                            .loc = state->loc,
                                            .operands = block->args,
                                            .results = TYPES(scalar)});
  builder_insert(&builder, inner);
  const char *ending = format(parser_arena(parser), "%s.return", state->info->dialect->name);
  OpState end = {
      .info = op_info_named(context, str(ending)), .loc = state->loc, .operands = inner->results};
  return builder_insert(&builder, op_create(context, &end));
}

static const Clause reduce_clauses[] = {{"dimensions", "dimensions", CLAUSE_LIST}, {0}};

bool parse_hlo_reduce(Parser *parser, OpState *state) {
  Operands operands = {0};
  Str applied = {0};
  if (!parse_reduced(parser, &operands) ||
      (parse_if(parser, "applies") && !parse_keyword(parser, &applied)) ||
      !parse_token(parser, "across") || !parse_clauses(parser, state, reduce_clauses) ||
      !parse_optional_attrs(parser, &state->attrs) ||
      !parse_functional_type(parser, operands, state))
    return false;
  return applied.size ? add_applied_body(parser, state, applied) : parse_reducer(parser, state);
}

// The op that is all that the body does, or NULL.
static const Op *applied_op(const Op *reduce) {
  const Block *body = op_body(reduce, 0);
  const Op *op = body->first;
  bool is_alone = op->next == body->last && op_has_trait(op, TRAIT_COMMUTATIVE) &&
                  op->info->dialect == reduce->info->dialect && !op->attrs->entries.count;
  return is_alone && values_equal(op->operands, body->args) &&
                 values_equal(op->results, body->last->operands) &&
                 result_type(op, 0) == operand_type(reduce, 1)
             ? op
             : NULL;
}

void print_hlo_reduce(Printer *printer, Op *op) {
  int count = op->results.count;
  for (int i = 0; i < count; i++) {
    print_text(printer, i ? ", (" : "(");
    print_value(printer, op_operand(op, i));
    print_text(printer, " init: ");
    print_value(printer, op_operand(op, count + i));
    print_text(printer, ")");
  }
  const Op *applied = applied_op(op);
  if (applied) print_format(printer, " applies %s", op_name(applied));
  print_clauses(printer, op, reduce_clauses, " across ");
  print_attrs(printer, op->attrs, ELIDE("dimensions"));
  print_text(printer, " : ");
  print_functional_type(printer, op);
  if (applied) return;
  print_newline(printer);
  print_text(printer, " reducer");
  for (int i = 0; i < count; i++) {
    print_text(printer, "(");
    print_argument(printer, block_arg(op_body(op, 0), i), NULL);
    print_text(printer, ", ");
    print_argument(printer, block_arg(op_body(op, 0), count + i), NULL);
    print_text(printer, ") ");
  }
  print_region(printer, op_region(op, 0), REGION_WITHOUT_ARGUMENTS);
}

// Tuples and barriers.

bool parse_hlo_barrier(Parser *parser, OpState *state) {
  if (parse_if(parser, "(")) return parse_token(parser, ")");
  if (!parse_return_like(parser, state)) return false;
  state->results = types_of(parser_arena(parser), state->operands);
  return true;
}

void print_hlo_barrier(Printer *printer, Op *op) {
  if (op->operands.count)
    print_return_like(printer, op);
  else
    print_text(printer, "()");
}

bool parse_hlo_tuple(Parser *parser, OpState *state) {
  Operands operands = {0};
  if (!parse_operands(parser, &operands) || !parse_optional_attrs(parser, &state->attrs))
    return false;
  Type type = parse_colon_type(parser);
  return state_add_result(parser, state, type) &&
         resolve_operands(parser, operands, type->members, &state->operands);
}

void print_hlo_tuple(Printer *printer, Op *op) {
  print_leading_operands(printer, op);
  print_attrs(printer, op->attrs, NULL);
  print_text(printer, " : ");
  print_type(printer, result_type(op, 0));
}

bool parse_hlo_tuple_element(Parser *parser, OpState *state) {
  Operands operands = {0};
  int64_t index;
  return parse_operands(parser, &operands) && parse_token(parser, "[") &&
         parse_int(parser, &index) && parse_token(parser, "]") &&
         state_add_attr(parser, state, "index", attr_i32(parser_context(parser), index)) &&
         parse_hlo_ending(parser, operands, state);
}

void print_hlo_tuple_element(Printer *printer, Op *op) {
  print_leading_operands(printer, op);
  print_int_list(printer, INTS(op_int(op, "index")));
  print_hlo_ending(printer, op, ELIDE("index"));
}

// Calls.

bool parse_hlo_composite(Parser *parser, OpState *state) {
  Operands operands = {0};
  Str name;
  return parse_string(parser, &name) &&
         state_add_attr(parser, state, "name", attr_str(parser_context(parser), name)) &&
         parse_operands(parser, &operands) && parse_optional_attrs(parser, &state->attrs) &&
         parse_functional_type(parser, operands, state);
}

void print_hlo_composite(Printer *printer, Op *op) {
  print_text(printer, " ");
  print_string(printer, op_string(op, "name"));
  print_leading_operands(printer, op);
  print_attrs(printer, op->attrs, ELIDE("name"));
  print_text(printer, " : ");
  print_functional_type(printer, op);
}

bool parse_hlo_custom_call(Parser *parser, OpState *state) {
  return state_add_attr(parser, state, "call_target_name", parse_symbol_name(parser)) &&
         parse_functional(parser, state);
}

void print_hlo_custom_call(Printer *printer, Op *op) {
  print_text(printer, " ");
  print_symbol_name(printer, op_string(op, "call_target_name"));
  print_call_ending(printer, op, ELIDE("call_target_name"));
}
