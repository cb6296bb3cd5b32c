// The custom syntax of TFRT's ops, beyond what they share with MLRT's.
#include "dialects/func/syntax.h"
#include "dialects/mlrt/syntax.h"
#include "dialects/tfrt/hooks.h"
#include "dialects/tfrt/tfrt.h"
#include "dialects/tfrt_fallback/hooks.h"
#include "dialects/tfrt_fallback_async/hooks.h"

enum { MAX_KERNEL_RESULTS = 1 << 16 };

Type parse_tfrt_type(Parser *parser, Str mnemonic) {
  return runtime_type_named(parser, "tfrt.", mnemonic);
}

Type parse_fallback_type(Parser *parser, Str mnemonic) {
  return runtime_type_named(parser, "tfrt_fallback.", mnemonic);
}

// `%a, %b : type, type`.
bool parse_merge_chains(Parser *parser, OpState *state) {
  return parse_return_like(parser, state) &&
         state_add_result(parser, state, mlrt_type(parser_context(parser), TFRT_CHAIN));
}

void print_merge_chains(Printer *printer, Op *op) { print_return_like(printer, op); }

// `@callee(%a, %b) : (types) -> (types)`.
bool parse_tfrt_call(Parser *parser, OpState *state) {
  return state_add_attr(parser, state, "callee", parse_attr(parser)) &&
         parse_functional(parser, state);
}

void print_tfrt_call(Printer *printer, Op *op) {
  print_text(printer, " ");
  print_attr(printer, op_attr(op, "callee"));
  print_call_ending(printer, op, ELIDE("callee"));
}

// `keyword(value)`, which sets an attribute.
static bool parse_setting(Parser *parser, OpState *state, const char *keyword, const char *attr) {
  return parse_token(parser, keyword) && parse_token(parser, "(") &&
         state_add_attr(parser, state, attr, parse_attr(parser)) && parse_token(parser, ")");
}

static void print_setting(Printer *printer, const Op *op, const char *keyword, const char *attr) {
  print_format(printer, " %s(", keyword);
  print_attr_without_type(printer, op_attr(op, attr));
  print_text(printer, ")");
}

// `%cond @body(%a, %b) parallel_iterations(1) : (types) -> (types)`.
bool parse_tfrt_while(Parser *parser, OpState *state) {
  Operand cond;
  Operands args = {0};
  return parse_operand(parser, &cond) && resolve_implied(parser, state, cond, 0) &&
         state_add_attr(parser, state, "body_fn", parse_attr(parser)) &&
         parse_paren_operands(parser, &args) &&
         parse_setting(parser, state, "parallel_iterations", "parallel_iterations") &&
         parse_functional_type(parser, args, state);
}

void print_tfrt_while(Printer *printer, Op *op) {
  Values args = op_group(op, "args");
  print_text(printer, " ");
  print_value(printer, op_operand(op, 0));
  print_text(printer, " ");
  print_attr(printer, op_attr(op, "body_fn"));
  print_text(printer, "(");
  print_values(printer, args);
  print_text(printer, ")");
  print_setting(printer, op, "parallel_iterations", "parallel_iterations");
  print_text(printer, " : (");
  print_value_types(printer, args);
  print_text(printer, ") -> (");
  print_value_types(printer, op->results);
  print_text(printer, ")");
}

// `%a, %b {attrs} : (types) -> (types)`.
bool parse_typed(Parser *parser, OpState *state) {
  Operands operands = {0};
  return parse_operands(parser, &operands) && parse_optional_attrs(parser, &state->attrs) &&
         parse_functional_type(parser, operands, state);
}

void print_typed(Printer *printer, Op *op) {
  if (op->operands.count) print_text(printer, " ");
  print_values(printer, op->operands);
  print_attrs(printer, op->attrs, NULL);
  print_text(printer, " : ");
  print_functional_type(printer, op);
}

// `%a value {attrs}`: any one operand, and the value of the op's one attribute.
bool parse_unnamed_attr(Parser *parser, OpState *state) {
  Operand operand;
  return (!state->info->operand_count ||
          (parse_operand(parser, &operand) && resolve_implied(parser, state, operand, 0))) &&
         state_add_attr(parser, state, state->info->attrs[0].name, parse_attr(parser)) &&
         parse_optional_attrs(parser, &state->attrs) &&
         state_add_result(parser, state, implied_type(parser, &state->info->results[0]));
}

void print_unnamed_attr(Printer *printer, Op *op) {
  if (op->operands.count) print_text(printer, " ");
  print_values(printer, op->operands);
  print_text(printer, " ");
  print_attr(printer, op_attr(op, op->info->attrs[0].name));
  print_attrs(printer, op->attrs, ELIDE(op->info->attrs[0].name));
}

// `(%chain) key(0) cost(1) device("cpu") "tf.Neg"(%x) {attrs} {function attrs} : 1`. An op has the
// parts that it declares, and the last is the number of its tensors.

static const char *const kernel_settings[][2] = {
    {"key", "op_key"}, {"cost", TFRT_COST_ATTR}, {"device", "device"}};

static int fixed_count(const ValueDecl *groups, int count) {
  return count - (groups[count - 1].arity == ARITY_VARIADIC);
}

static const char *kernel_name_attr(const OpInfo *info) {
  return attr_decl(info, "f") ? "f" : "op_name";
}

static bool parse_kernel_attrs(Parser *parser, OpState *state, const char *name) {
  NamedAttrs attrs = {0};
  return parse_optional_attrs(parser, &attrs) &&
         state_add_attr(parser, state, name, attr_dict(parser_context(parser), attrs));
}

bool parse_kernel(Parser *parser, OpState *state) {
  const OpInfo *info = state->info;
  const char *start = parser_position(parser);
  int fixed = fixed_count(info->operands, info->operand_count);
  Operands operands = {0};
  if (fixed && !parse_paren_operands(parser, &operands)) return false;
  if (operands.count != fixed) return parser_error(parser, start, "expected %d operands", fixed);
  for (int i = 0; i < COUNT_OF(kernel_settings); i++)
    if (attr_decl(info, kernel_settings[i][1]) &&
        !parse_setting(parser, state, kernel_settings[i][0], kernel_settings[i][1]))
      return false;
  if (!state_add_attr(parser, state, kernel_name_attr(info), parse_attr(parser)) ||
      !parse_paren_operands(parser, &operands) || !parse_kernel_attrs(parser, state, "op_attrs") ||
      (parser_at(parser, "{") && !parse_kernel_attrs(parser, state, "op_func_attrs")) ||
      (attr_decl(info, "num_args") && !parse_setting(parser, state, "num_args", "num_args")))
    return false;
  for (int i = 0; i < operands.count; i++)
    if (!resolve_implied(parser, state, operands.items[i],
                         (int)min_int(i, info->operand_count - 1)))
      return false;
  int64_t count = 0;
  if (parse_if(parser, ":") && !parse_int(parser, &count)) return false;
  if (count < 0 || count > MAX_KERNEL_RESULTS)
    return parser_error(parser, start, "may have up to %d results", MAX_KERNEL_RESULTS);
  for (int i = 0; i < fixed_count(info->results, info->result_count) + count; i++)
    state_add_result(parser, state,
                     implied_type(parser, &info->results[min_int(i, info->result_count - 1)]));
  return true;
}

void print_kernel(Printer *printer, Op *op) {
  const OpInfo *info = op->info;
  int fixed = fixed_count(info->operands, info->operand_count);
  if (fixed) {
    print_text(printer, "(");
    print_values(printer, SUBLIST(op->operands, 0, fixed));
    print_text(printer, ")");
  }
  for (int i = 0; i < COUNT_OF(kernel_settings); i++)
    if (attr_decl(info, kernel_settings[i][1]))
      print_setting(printer, op, kernel_settings[i][0], kernel_settings[i][1]);
  print_text(printer, " ");
  print_attr(printer, op_attr(op, kernel_name_attr(info)));
  print_text(printer, attr_decl(info, "f") ? " (" : "(");
  print_values(printer, op_group(op, "args"));
  print_text(printer, ")");
  Attr attrs = op_attr(op, "op_attrs"), functions = op_attr(op, "op_func_attrs");
  print_attrs(printer, attrs, NULL);
  if (attr_is(functions, ATTR_DICT) && functions->entries.count) {
    if (!attrs->entries.count) print_text(printer, " {}");
    print_attrs(printer, functions, NULL);
  }
  if (attr_decl(info, "num_args")) print_setting(printer, op, "num_args", "num_args");
  int count = op->results.count - fixed_count(info->results, info->result_count);
  if (count) print_format(printer, " : %d", count);
}
