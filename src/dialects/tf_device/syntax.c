// The custom syntax of the tf_device ops.
#include <inttypes.h>

#include "dialects/func/syntax.h"
#include "dialects/tf_device/hooks.h"
#include "dialects/tf_device/tf_device.h"
#include "text/parser.h"
#include "text/printer.h"

// A block argument of a replicate: `[%a, %b] as %x: type`, or packed, `%a as %x: type`.
typedef struct {
  Operands operands;
  Argument argument;
} ReplicaInput;
typedef Vec(ReplicaInput) ReplicaInputs;

static bool parse_replica_input(Parser *parser, ReplicaInputs *replicated, ReplicaInputs *packed) {
  ReplicaInput input = {0};
  bool is_replicated = parse_if(parser, "[");
  if (is_replicated) {
    if (!parse_operands(parser, &input.operands) || !parse_token(parser, "]")) return false;
  } else {
    Operand operand;
    if (!parse_operand(parser, &operand)) return false;
    vec_push(parser_arena(parser), &input.operands, operand);
  }
  if (!parse_token(parser, "as") || !parse_operand(parser, &input.argument.name)) return false;
  input.argument.type = parse_colon_type(parser);
  vec_push(parser_arena(parser), is_replicated ? replicated : packed, input);
  return input.argument.type != NULL;
}

static bool parse_replica_inputs(Parser *parser, ReplicaInputs *replicated, ReplicaInputs *packed) {
  if (!parse_if(parser, "(") || parse_if(parser, ")")) return true;
  do {
    if (!parse_replica_input(parser, replicated, packed)) return false;
  } while (parse_if(parser, ","));
  return parse_token(parser, ")");
}

static bool resolve_inputs(Parser *parser, OpState *state, ReplicaInputs inputs,
                           Arguments *arguments) {
  FOR_EACH(input, inputs) {
    vec_push(parser_arena(parser), arguments, input.argument);
    FOR_EACH(operand, input.operands)
      if (!resolve_operand(parser, operand, input.argument.type, &state->operands)) return false;
  }
  return true;
}

enum { MAX_REPLICAS = 1 << 16 };

static bool check_replica_count(Parser *parser, const char *start, Attr n,
                                ReplicaInputs replicated) {
  if (!attr_is(n, ATTR_INT)) return parser_error(parser, start, "expects an integer attribute 'n'");
  if (n->integer < 2)
    return parser_error(parser, start, "expects 'n' to be at least 2, got %" PRId64, n->integer);
  if (n->integer > MAX_REPLICAS)
    return parser_error(parser, start, "expects 'n' to be at most %d", MAX_REPLICAS);
  for (int i = 0; i < replicated.count; i++)
    if (replicated.items[i].operands.count != n->integer)
      return parser_error(parser, start,
                          "expects number of operands for replicated input %d to be 'n' (%d), "
                          "got %d",
                          i, (int)n->integer, replicated.items[i].operands.count);
  return true;
}

bool parse_replicate(Parser *parser, OpState *state) {
  Context *context = parser_context(parser);
  const char *start = parser_position(parser);
  ReplicaInputs replicated = {0}, packed = {0};
  Arguments arguments = {0};
  if (!parse_replica_inputs(parser, &replicated, &packed) ||
      !parse_optional_attrs(parser, &state->attrs))
    return false;
  Attr attrs = attr_dict(context, state->attrs), n = dict_get(attrs, "n");
  if (!check_replica_count(parser, start, n, replicated) ||
      !resolve_inputs(parser, state, replicated, &arguments) ||
      !resolve_inputs(parser, state, packed, &arguments))
    return false;
  if (!dict_get(attrs, "operandSegmentSizes")) {
    Ints sizes = INTS(state->operands.count - packed.count, packed.count);
    state_add_attr(parser, state, "operandSegmentSizes",
                   attr_dense_int_array(context, DT_I32, sizes));
  }
  Region *body = parse_region(parser, state, arguments);
  if (!body) return false;
  if (body->first != body->last)
    return parser_error(parser, start, "expects a single block region");
  ensure_terminator(parser, body, OP_TF_DEVICE_return, state->loc);
  if (body->first->last->id != OP_TF_DEVICE_return)
    return parser_error(parser, start, "expects a tf_device.return terminator");
  FOR_EACH(returned, body->first->last->operands)
    for (int replica = 0; replica < n->integer; replica++)
      state_add_result(parser, state, returned->type);
  return true;
}

void print_replicate(Printer *printer, Op *op) {
  Values args = op_body(op, 0)->args;
  int replicated_count = replicate_replicated_arg_count(op);
  FOR_EACH(arg, args) {
    bool is_replicated = arg->index < replicated_count;
    print_text(printer, arg->index ? ", " : "(");
    if (is_replicated) print_text(printer, "[");
    print_values(printer, replicate_arg_operands(op, arg->index));
    print_text(printer, is_replicated ? "] as " : " as ");
    print_value(printer, arg);
    print_text(printer, ": ");
    print_type(printer, arg->type);
  }
  if (args.count) print_text(printer, ")");
  print_attrs(printer, op->attrs, ELIDE("operandSegmentSizes"));
  print_text(printer, " ");
  print_region(printer, op_region(op, 0), REGION_WITHOUT_ARGUMENTS);
}

static bool parse_string_attr(Parser *parser, OpState *state, const char *name) {
  Str text;
  return parse_string(parser, &text) &&
         state_add_attr(parser, state, name, attr_str(parser_context(parser), text));
}

static void print_string_attr(Printer *printer, const Op *op, const char *name) {
  print_text(printer, " ");
  print_string(printer, op_string(op, name));
}

// `"host" @callee(%args) {attrs} : (types) -> types`.
bool parse_remote_run(Parser *parser, OpState *state) {
  if (!parse_string_attr(parser, state, "host")) return false;
  Attr callee = parse_symbol_name(parser);
  return callee &&
         state_add_attr(parser, state, "callee", attr_symbol(callee->context, callee->text)) &&
         parse_functional(parser, state);
}

void print_remote_run(Printer *printer, Op *op) {
  print_string_attr(printer, op, "host");
  print_text(printer, " ");
  print_attr(printer, op_attr(op, "callee"));
  print_call_ending(printer, op, ELIDE("host", "callee"));
}

// `"key" "host" {attrs} : type`.
static Type parse_transfer(Parser *parser, OpState *state, const char *host) {
  bool parsed = parse_string_attr(parser, state, "key") && parse_string_attr(parser, state, host) &&
                parse_optional_attrs(parser, &state->attrs);
  return parsed ? parse_colon_type(parser) : NULL;
}

static void print_transfer(Printer *printer, const Op *op, const char *host, Type type) {
  print_string_attr(printer, op, "key");
  print_string_attr(printer, op, host);
  print_attrs(printer, op->attrs, ELIDE("key", host));
  print_text(printer, " : ");
  print_type(printer, type);
}

bool parse_device_send(Parser *parser, OpState *state) {
  Operand value;
  if (!parse_operand(parser, &value)) return false;
  Type type = parse_transfer(parser, state, "dst_host");
  return type && resolve_operand(parser, value, type, &state->operands);
}

void print_device_send(Printer *printer, Op *op) {
  print_text(printer, " ");
  print_value(printer, op_operand(op, 0));
  print_transfer(printer, op, "dst_host", operand_type(op, 0));
}

bool parse_device_receive(Parser *parser, OpState *state) {
  return state_add_result(parser, state, parse_transfer(parser, state, "src_host"));
}

void print_device_receive(Printer *printer, Op *op) {
  print_transfer(printer, op, "src_host", result_type(op, 0));
}
