// The custom syntax of graphs and their nodes.
#include "dialects/tf_executor/hooks.h"
#include "dialects/tf_executor/tf_executor.h"
#include "text/parser.h"
#include "text/printer.h"

Type parse_executor_type(Parser *parser, Str mnemonic) {
  if (str_is(mnemonic, "control")) return control_type(parser_context(parser));
  if (str_is(mnemonic, "token")) return token_type(parser_context(parser));
  return NULL;
}

void print_executor_type(Printer *printer, Type type) {
  print_text(printer, type_is_control(type) ? "control" : "token");
}

// Graphs and islands.

bool parse_graph(Parser *parser, OpState *state) {
  const char *start = parser_position(parser);
  Region *body = parse_region(parser, state, NO_ARGUMENTS);
  if (!body) return false;
  if (body->first != body->last)
    return parser_error(parser, start, "expects a single block region");
  ensure_terminator(parser, body, OP_TF_EXECUTOR_fetch, state->loc);
  Op *fetch = body->first->last;
  if (fetch->id != OP_TF_EXECUTOR_fetch)
    return parser_error(parser, start, "expects a tf_executor.fetch terminator");
  state->results = types_of(parser_arena(parser), node_data_operands(fetch));
  return parse_optional_attrs(parser, &state->attrs);
}

void print_graph(Printer *printer, Op *op) {
  print_text(printer, " ");
  print_region(printer, op_region(op, 0), 0);
  print_attrs(printer, op->attrs, NULL);
}

bool parse_graph_terminator(Parser *parser, OpState *state) {
  return parse_typed_operands(parser, &state->operands) &&
         parse_optional_attrs(parser, &state->attrs);
}

void print_graph_terminator(Printer *printer, Op *op) {
  print_typed_values(printer, op->operands);
  print_attrs(printer, op->attrs, NULL);
}

static bool resolve_controls(Parser *parser, Operands controls, OpState *state) {
  FOR_EACH(control, controls)
    if (!resolve_operand(parser, control, control_type(parser_context(parser)), &state->operands))
      return false;
  return true;
}

// The island, the op and the yield share the op's location.
static Region *parse_wrapped_op(Parser *parser, OpState *state) {
  Region *body = state_add_region(parser, state);
  Block *block = region_add_block(parser_context(parser), body, NO_TYPES);
  Op *op = parse_generic_op(parser, block);
  if (!op) return NULL;
  Builder builder = builder_at_end(block, op->loc);
  build_op(&builder, OP_TF_EXECUTOR_yield, op->results, NO_TYPES, NO_ATTRS);
  state->loc = op->loc;
  return body;
}

bool parse_island(Parser *parser, OpState *state) {
  Operands controls = {0};
  if (parser_at(parser, "(") && !parse_paren_operands(parser, &controls)) return false;
  if (!resolve_controls(parser, controls, state)) return false;
  Region *body = parse_if(parser, "wraps") ? parse_wrapped_op(parser, state)
                                           : parse_region(parser, state, NO_ARGUMENTS);
  if (!body) return false;
  ensure_terminator(parser, body, OP_TF_EXECUTOR_yield, state->loc);
  state->results = types_of(parser_arena(parser), body->last->last->operands);
  return state_add_result(parser, state, control_type(parser_context(parser))) &&
         parse_optional_attrs(parser, &state->attrs);
}

static void print_paren_values(Printer *printer, const char *opening, Values values) {
  if (!values.count) return;
  print_text(printer, opening);
  print_values(printer, values);
  print_text(printer, ")");
}

void print_island(Printer *printer, Op *op) {
  print_paren_values(printer, "(", op->operands);
  Op *wrapped = island_wrapped_op(op), *yield = island_yield(op);
  if (wrapped && !op->attrs->entries.count && !yield->attrs->entries.count &&
      loc_equal(op->loc, wrapped->loc) && loc_equal(op->loc, yield->loc)) {
    print_text(printer, " wraps ");
    print_generic_op(printer, wrapped);
  } else {
    print_graph(printer, op);
  }
}

// Control flow nodes end in `: (types) -> types`, or in the type of their data alone where all
// their types follow from it as these two functions say.

static Type implied_operand_type(OpId id, Type data, int index) {
  Context *context = data->context;
  if (index == 0) return id == OP_TF_EXECUTOR_NextIteration_Sink ? token_type(context) : data;
  if (index > 1) return control_type(context);
  switch (id) {
  case OP_TF_EXECUTOR_Switch: return type_scalar_tensor(type_of_dtype(context, DT_BOOL));
  case OP_TF_EXECUTOR__SwitchN: return type_scalar_tensor(type_of_dtype(context, DT_I32));
  case OP_TF_EXECUTOR_Merge:
  case OP_TF_EXECUTOR_NextIteration_Sink: return data;
  default: return control_type(context);
  }
}

static Type implied_result_type(OpId id, Type data, int index, int count) {
  if (index == count - 1) return control_type(data->context);
  if (index == 1 && id == OP_TF_EXECUTOR_Merge)
    return type_scalar_tensor(type_of_dtype(data->context, DT_I32));
  if (index == 1 && id == OP_TF_EXECUTOR_NextIteration_Source) return token_type(data->context);
  return data;
}

// A function type may leave out the control operands.
static bool parse_node_types(Parser *parser, OpState *state, Operands operands, int result_count) {
  const char *start = parser_position(parser);
  Arena *arena = parser_arena(parser);
  OpId id = state->info->id;
  Types written = {0}, inputs = {0};
  if (!parse_token(parser, ":") || !parse_types(parser, &written)) return false;
  if (written.count > 1) return parser_error(parser, start, " expects only a single data type");
  Type type = written.items[0];
  if (type->kind == TYPE_FUNCTION) {
    vec_extend(arena, &inputs, type->inputs);
    while (inputs.count < operands.count) vec_push(arena, &inputs, control_type(type->context));
    vec_extend(arena, &state->results, type->results);
  } else {
    for (int i = 0; i < operands.count; i++)
      vec_push(arena, &inputs, implied_operand_type(id, type, i));
    for (int i = 0; i < result_count; i++)
      vec_push(arena, &state->results, implied_result_type(id, type, i, result_count));
  }
  return resolve_operands(parser, operands, inputs, &state->operands) &&
         parse_optional_attrs(parser, &state->attrs);
}

static void print_node_types(Printer *printer, const Op *op, const char *const *elided) {
  Type data = op->results.count ? result_type(op, 0) : operand_type(op, 1);
  bool implied = data->kind != TYPE_FUNCTION;
  // Other tools read the short form of a Merge as one with two inputs.
  if (op->id == OP_TF_EXECUTOR_Merge) implied &= op->operands.count >= 2;
  for (int i = 0; i < op->operands.count; i++)
    implied &= operand_type(op, i) == implied_operand_type(op->id, data, i);
  for (int i = 0; i < op->results.count; i++)
    implied &= result_type(op, i) == implied_result_type(op->id, data, i, op->results.count);
  print_text(printer, " : ");
  if (implied)
    print_type(printer, data);
  else
    print_functional_type(printer, op);
  print_attrs(printer, op->attrs, elided);
}

// `%a, %b : types {attrs}`.
bool parse_node(Parser *parser, OpState *state) {
  const char *start = parser_position(parser);
  Operands operands = {0};
  if (!parse_operands(parser, &operands)) return false;
  if (state->info->id == OP_TF_EXECUTOR_Switch && operands.count < 2)
    return parser_error(parser, start, " expects a single data type and a predicate");
  return parse_node_types(parser, state, operands, state->info->result_count);
}

void print_node(Printer *printer, Op *op) {
  if (op->operands.count) print_text(printer, " ");
  print_values(printer, op->operands);
  print_node_types(printer, op, NULL);
}

enum { MAX_SWITCH_OUTPUTS = 1 << 16 };

// `%data, %index of 3 (%controls) : types {attrs}`.
bool parse_switch_n(Parser *parser, OpState *state) {
  const char *start = parser_position(parser);
  Operands operands = {0};
  int64_t count = 0;
  if (!parse_operands(parser, &operands)) return false;
  if (operands.count != 2) return parser_error(parser, start, "expected 2 operands");
  if (!parse_token(parser, "of") || !parse_int(parser, &count)) return false;
  if (count < 0 || count > MAX_SWITCH_OUTPUTS)
    return parser_error(parser, start, "expects from 0 to %d outputs", MAX_SWITCH_OUTPUTS);
  return (!parser_at(parser, "(") || parse_paren_operands(parser, &operands)) &&
         state_add_attr(parser, state, "num_outs", attr_i64(parser_context(parser), count)) &&
         parse_node_types(parser, state, operands, (int)count + 1);
}

void print_switch_n(Printer *printer, Op *op) {
  print_text(printer, " ");
  print_values(printer, node_data_operands(op));
  print_format(printer, " of %d", node_outputs(op).count);
  print_paren_values(printer, " (", node_control_operands(op));
  print_node_types(printer, op, ELIDE("num_outs"));
}

enum { DEFAULT_PARALLEL_ITERATIONS = 10 };

// `%data, %controls frame "name" parallel_iterations 4 constant : types {attrs}`.
bool parse_enter(Parser *parser, OpState *state) {
  Context *context = parser_context(parser);
  Operands operands = {0};
  Str frame;
  int64_t iterations = DEFAULT_PARALLEL_ITERATIONS;
  return parse_operands(parser, &operands) && parse_token(parser, "frame") &&
         parse_string(parser, &frame) &&
         state_add_attr(parser, state, "frame_name", attr_str(context, frame)) &&
         (!parse_if(parser, "parallel_iterations") || parse_int(parser, &iterations)) &&
         state_add_attr(parser, state, "parallel_iterations", attr_i64(context, iterations)) &&
         state_add_attr(parser, state, "is_constant",
                        attr_bool(context, parse_if(parser, "constant"))) &&
         parse_node_types(parser, state, operands, 2);
}

void print_enter(Printer *printer, Op *op) {
  print_text(printer, " ");
  print_values(printer, op->operands);
  print_text(printer, " frame ");
  print_string(printer, op_string(op, "frame_name"));
  if (op_int(op, "parallel_iterations") != DEFAULT_PARALLEL_ITERATIONS) {
    print_text(printer, " parallel_iterations ");
    print_int(printer, op_int(op, "parallel_iterations"));
  }
  if (op_bool(op, "is_constant")) print_text(printer, " constant");
  print_node_types(printer, op, ELIDE("frame_name", "parallel_iterations", "is_constant"));
}

// `[%token] %input, %controls : type {attrs}`.
bool parse_sink(Parser *parser, OpState *state) {
  Operands operands = {0};
  return parse_token(parser, "[") && parse_operands(parser, &operands) &&
         parse_token(parser, "]") && parse_operands(parser, &operands) &&
         parse_node_types(parser, state, operands, 0);
}

void print_sink(Printer *printer, Op *op) {
  print_text(printer, "[");
  print_value(printer, op_operand(op, 0));
  print_text(printer, "] ");
  print_values(printer, SUBLIST(op->operands, 1, op->operands.count - 1));
  print_node_types(printer, op, NULL);
}

bool parse_control_trigger(Parser *parser, OpState *state) {
  Operands controls = {0};
  return parse_operands(parser, &controls) && resolve_controls(parser, controls, state) &&
         state_add_result(parser, state, control_type(parser_context(parser))) &&
         parse_optional_attrs(parser, &state->attrs);
}

void print_control_trigger(Printer *printer, Op *op) {
  // With nothing after its name, the next op's results would be read as its operands.
  if (!op->operands.count && !op->attrs->entries.count) print_text(printer, " {}");
  if (op->operands.count) print_text(printer, " ");
  print_values(printer, op->operands);
  print_attrs(printer, op->attrs, NULL);
}

// A result goes by the name of its group: %outputs:2, %control.
const char *name_node_result(const Op *op, int index) {
  for (int group = 0; group < op->info->result_count; group++) {
    Values results = op_result_group(op, group);
    if (results.count && results.items[0]->index == index) return op->info->results[group].name;
  }
  return NULL;
}
