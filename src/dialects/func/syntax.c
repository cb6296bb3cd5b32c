// The custom syntax of functions and calls:
//
//   func.func private @f(%a: type {attrs}) -> (type {attrs}) attributes {...} { ... }
//   func.call @f(%a) {attrs} : (type) -> type
#include "dialects/func/syntax.h"

#include "dialects/func/func.h"
#include "dialects/func/hooks.h"
#include "text/parser.h"
#include "text/printer.h"

// The arguments or the results.
typedef struct {
  Types types;
  Attrs dicts;
  bool has_attrs;
} Ports;

static bool parse_port(Parser *parser, Ports *ports) {
  NamedAttrs attrs = {0};
  Type type = parse_type(parser);
  if (!type || !parse_optional_attrs(parser, &attrs)) return false;
  vec_push(parser_arena(parser), &ports->types, type);
  vec_push(parser_arena(parser), &ports->dicts, attr_dict(parser_context(parser), attrs));
  ports->has_attrs |= attrs.count > 0;
  return true;
}

// Either all have names, or none.
static bool parse_arguments(Parser *parser, Ports *ports, Arguments *arguments) {
  if (!parse_token(parser, "(")) return false;
  bool are_named = parser_at_sigil(parser, '%');
  for (bool more = !parser_at(parser, ")"); more; more = parse_if(parser, ",")) {
    Argument argument = {0};
    if (parser_at_sigil(parser, '%') != are_named)
      return parser_error(parser, NULL, "expected %s",
                          are_named ? "SSA identifier" : "type instead of SSA identifier");
    if (are_named && !(parse_operand(parser, &argument.name) && parse_token(parser, ":")))
      return false;
    if (!parse_port(parser, ports) || !parse_optional_loc(parser, &argument.loc)) return false;
    argument.type = vec_last(ports->types);
    if (are_named) vec_push(parser_arena(parser), arguments, argument);
  }
  return parse_token(parser, ")");
}

static bool parse_results(Parser *parser, Ports *ports) {
  if (!parse_if(parser, "->")) return true;
  if (!parse_if(parser, "(")) {
    Type type = parse_type(parser);
    vec_push(parser_arena(parser), &ports->types, type);
    return type != NULL;
  }
  for (bool more = !parser_at(parser, ")"); more; more = parse_if(parser, ","))
    if (!parse_port(parser, ports)) return false;
  return parse_token(parser, ")");
}

static bool parse_func_attrs(Parser *parser, OpState *state) {
  const char *position = parser_position(parser);
  NamedAttrs attrs = {0};
  if (!parse_optional_keyword_attrs(parser, &attrs)) return false;
  FOR_EACH(entry, attrs) {
    Str name = str(entry.name);
    if (str_is(name, "sym_name") || str_is(name, "function_type") || str_is(name, "sym_visibility"))
      return parser_error(parser, position,
                          "'%s' is an inferred attribute and should not be specified in the "
                          "explicit attribute dictionary",
                          entry.name);
    state_add_attr(parser, state, entry.name, entry.value);
  }
  return true;
}

bool parse_func(Parser *parser, OpState *state) {
  Context *context = parser_context(parser);
  FOR_EACH(visibility, LIST_OF(Strs, Str, str("private"), str("public"), str("nested")))
    if (parse_if(parser, visibility.data))
      state_add_attr(parser, state, "sym_visibility", attr_str(context, visibility));
  Ports inputs = {0}, results = {0};
  Arguments arguments = {0};
  if (!state_add_attr(parser, state, "sym_name", parse_symbol_name(parser)) ||
      !parse_arguments(parser, &inputs, &arguments) || !parse_results(parser, &results) ||
      !parse_func_attrs(parser, state))
    return false;
  Type type = type_function(context, inputs.types, results.types);
  state_add_attr(parser, state, "function_type", attr_type(type));
  if (inputs.has_attrs)
    state_add_attr(parser, state, "arg_attrs", attr_array(context, inputs.dicts));
  if (results.has_attrs)
    state_add_attr(parser, state, "res_attrs", attr_array(context, results.dicts));

  if (!parser_at(parser, "{") || parser_at(parser, "{-#")) return state_add_region(parser, state);
  const char *position = parser_position(parser);
  Region *body = parse_region(parser, state, arguments);
  return body &&
         (body->first || parser_error(parser, position, "expected non-empty function body"));
}

static void print_results(Printer *printer, const Op *func) {
  Types types = func_type(func)->results;
  if (!types.count) return;
  bool is_bare = types.count == 1 && types.items[0]->kind != TYPE_FUNCTION &&
                 !func_result_attrs(func, 0)->entries.count;
  print_text(printer, is_bare ? " -> " : " -> (");
  for (int i = 0; i < types.count; i++) {
    if (i) print_text(printer, ", ");
    print_type(printer, types.items[i]);
    print_attrs(printer, func_result_attrs(func, i), NULL);
  }
  if (!is_bare) print_text(printer, ")");
}

void print_func(Printer *printer, Op *op) {
  Block *body = func_body(op);
  print_text(printer, " ");
  if (op_has_attr(op, "sym_visibility")) {
    print_str(printer, op_string(op, "sym_visibility"));
    print_text(printer, " ");
  }
  print_symbol_name(printer, symbol_name(op));
  print_text(printer, "(");
  Types inputs = func_type(op)->inputs;
  for (int i = 0; i < inputs.count; i++) {
    if (i) print_text(printer, ", ");
    if (body) {
      print_argument(printer, block_arg(body, i), func_arg_attrs(op, i));
    } else {
      print_type(printer, inputs.items[i]);
      print_attrs(printer, func_arg_attrs(op, i), NULL);
    }
  }
  print_text(printer, ")");
  print_results(printer, op);
  print_keyword_attrs(
      printer, op->attrs,
      ELIDE("sym_name", "sym_visibility", "function_type", "arg_attrs", "res_attrs"));
  if (!body) return;
  print_text(printer, " ");
  print_region(printer, op_region(op, 0), REGION_WITHOUT_ARGUMENTS);
}

bool parse_call(Parser *parser, OpState *state) {
  return state_add_attr(parser, state, "callee", parse_attr(parser)) &&
         parse_functional(parser, state);
}

void print_call_ending(Printer *printer, const Op *op, const char *const *elided) {
  print_text(printer, "(");
  print_values(printer, op->operands);
  print_text(printer, ")");
  print_attrs(printer, op->attrs, elided);
  print_text(printer, " : ");
  print_functional_type(printer, op);
}

void print_call(Printer *printer, Op *op) {
  print_text(printer, " ");
  print_attr(printer, op_attr(op, "callee"));
  print_call_ending(printer, op, ELIDE("callee"));
}
