// The custom syntax of the mlrt, tf_mlrt and tf_mlrt_tpu dialects.
#include "dialects/mlrt/syntax.h"

#include "dialects/func/syntax.h"
#include "dialects/mlrt/hooks.h"
#include "dialects/mlrt/mlrt.h"
#include "dialects/tf_mlrt/hooks.h"
#include "dialects/tfrt/tfrt.h"

static const char *const type_names[] = {MLRT_FUTURE,     MLRT_PROMISE,   MLRT_ASYNC_HANDLE,
                                         TF_MLRT_TENSOR,  TF_MLRT_DEVICE, TFRT_CHAIN,
                                         FALLBACK_TENSOR, CORERT_TENSOR,  CORERT_HANDLER};

Type runtime_type_named(Parser *parser, const char *prefix, Str mnemonic) {
  for (int i = 0; i < COUNT_OF(type_names); i++) {
    Str name = str(type_names[i]);
    if (str_consume(&name, prefix) && str_equal(name, mnemonic))
      return mlrt_type(parser_context(parser), type_names[i]);
  }
  return NULL;
}

Type parse_mlrt_type(Parser *parser, Str mnemonic) {
  return runtime_type_named(parser, "mlrt.", mnemonic);
}

Type parse_tf_mlrt_type(Parser *parser, Str mnemonic) {
  return runtime_type_named(parser, "tf_mlrt.", mnemonic);
}

void print_mlrt_type(Printer *printer, Type type) {
  print_text(printer, strchr(type->name, '.') + 1);
}

Type implied_type(Parser *parser, const ValueDecl *decl) {
  Context *context = parser_context(parser);
  for (int i = 0; i < COUNT_OF(type_names); i++)
    if (decl->constraint->accepts(mlrt_type(context, type_names[i])))
      return mlrt_type(context, type_names[i]);
  Type boolean = type_of_dtype(context, DT_BOOL);
  return decl->constraint->accepts(boolean) ? boolean : type_of_dtype(context, DT_I32);
}

bool resolve_implied(Parser *parser, OpState *state, Operand operand, int group) {
  Type type = implied_type(parser, &state->info->operands[group]);
  return resolve_operand(parser, operand, type, &state->operands);
}

static bool is_variadic(const ValueDecl *decls, int count) {
  return count && decls[0].arity == ARITY_VARIADIC;
}

// `%a, %b {attrs}`. If the results or else the operands are variadic, `: types` follows for them.
bool parse_implied(Parser *parser, OpState *state) {
  const OpInfo *info = state->info;
  const char *start = parser_position(parser);
  bool any_operands = is_variadic(info->operands, info->operand_count);
  bool any_results = is_variadic(info->results, info->result_count);
  Operands operands = {0};
  if (info->operand_count && !parse_operands(parser, &operands)) return false;
  if (!any_operands && operands.count != info->operand_count)
    return parser_error(parser, start, "expected %d operands", info->operand_count);
  for (int i = 0; i < operands.count; i++)
    if (!resolve_implied(parser, state, operands.items[i], any_operands ? 0 : i)) return false;
  if (!parse_optional_attrs(parser, &state->attrs)) return false;
  Types written = {0};
  if ((any_operands || any_results) && parse_if(parser, ":") && !parse_types(parser, &written))
    return false;
  if (any_results) state->results = written;
  for (int i = 0; !any_results && i < info->result_count; i++)
    state_add_result(parser, state, implied_type(parser, &info->results[i]));
  return true;
}

void print_implied(Printer *printer, Op *op) {
  const OpInfo *info = op->info;
  if (op->operands.count) print_text(printer, " ");
  print_values(printer, op->operands);
  print_attrs(printer, op->attrs, NULL);
  Values listed = is_variadic(info->results, info->result_count)     ? op->results
                  : is_variadic(info->operands, info->operand_count) ? op->operands
                                                                     : NO_VALUES;
  if (listed.count) print_text(printer, " : ");
  print_value_types(printer, listed);
}

// `(%a, %b) {attrs} : (types) -> (types)`, without the first operand.
static void print_arguments(Printer *printer, Op *op, const char *const *elided) {
  Values args = op_group(op, "args");
  print_text(printer, "(");
  print_values(printer, args);
  print_text(printer, ")");
  print_attrs(printer, op->attrs, elided);
  print_text(printer, " : (");
  print_value_types(printer, args);
  print_text(printer, ") -> (");
  print_value_types(printer, op->results);
  print_text(printer, ")");
}

// `%selector @f @g(%a, %b) : (types) -> (types)`, with the attributes that the op declares.
bool parse_branching(Parser *parser, OpState *state) {
  Operand selector;
  if (!parse_operand(parser, &selector) || !resolve_implied(parser, state, selector, 0))
    return false;
  for (int i = 0; i < state->info->attr_count; i++)
    if (!state_add_attr(parser, state, state->info->attrs[i].name, parse_attr(parser)))
      return false;
  return parse_functional(parser, state);
}

void print_branching(Printer *printer, Op *op) {
  print_text(printer, " ");
  print_value(printer, op_operand(op, 0));
  for (int i = 0; i < op->info->attr_count; i++) {
    print_text(printer, " ");
    print_attr(printer, op_attr(op, op->info->attrs[i].name));
  }
  print_arguments(printer, op, ELIDE("a_true_fn", "b_false_fn", "branches", "body_fn"));
}

// `(%device) (%a, %b) {attrs} : (types) -> (types)`.
bool parse_on_device(Parser *parser, OpState *state) {
  Operand device;
  return parse_token(parser, "(") && parse_operand(parser, &device) && parse_token(parser, ")") &&
         resolve_implied(parser, state, device, 0) && parse_functional(parser, state);
}

void print_on_device(Printer *printer, Op *op) {
  print_text(printer, "(");
  print_value(printer, op_operand(op, 0));
  print_text(printer, ") ");
  print_arguments(printer, op, NULL);
}

// `@body(%cond, %a) {attrs} : (types) -> types`.
bool parse_async_while(Parser *parser, OpState *state) {
  return state_add_attr(parser, state, "body_fn", parse_attr(parser)) &&
         parse_functional(parser, state);
}

void print_async_while(Printer *printer, Op *op) {
  print_text(printer, " ");
  print_attr(printer, op_attr(op, "body_fn"));
  print_call_ending(printer, op, ELIDE("body_fn"));
}
