#include "constraints.h"

#include <ctype.h>

static Definition *find_definition(const DialectDef *dialect, DefinitionKind kind, const char *name,
                                   Names *known) {
  if (!dialect) return NULL;
  FOR_EACH(definition, dialect->definitions) {
    if (definition->kind != kind) continue;
    if (same(definition->name.text, name)) return definition;
    if (known) vec_push(arena, known, definition->name.text);
  }
  return NULL;
}

// Searches `owner` or, if that is NULL, the scope's dialect and then builtin.
static Definition *look_up(Scope scope, const DialectDef *owner, DefinitionKind kind,
                           const char *name, Names *known) {
  Definition *found = find_definition(owner ? owner : scope.dialect, kind, name, known);
  if (found || owner) return found;
  return find_definition(find_dialect(scope.model, "builtin"), kind, name, known);
}

static void import(DialectDef *dialect, Definition *definition) {
  if (definition->dialect == dialect) return;
  FOR_EACH(imported, dialect->imports) {
    if (imported == definition) return;
  }
  vec_push(arena, &dialect->imports, definition);
}

Definition *expect_definition(Scope scope, Cursor *cursor, DefinitionKind kind, Names other_names) {
  static const char *const kinds[] = {"type constraint", "attribute constraint", "trait"};
  Token name = expect_name(cursor);
  DialectDef *owner = NULL;
  if (accept(cursor, ".")) {
    owner = find_dialect(scope.model, name.text);
    if (!owner) error_unknown(name, "dialect", (Names){0});
    name = expect_name(cursor);
  }
  Definition *found = look_up(scope, owner, kind, name.text, NULL);
  if (!found) {
    look_up(scope, owner, kind, name.text, &other_names);
    error_unknown(name, kinds[kind], other_names);
  }
  import(scope.dialect, found);
  return found;
}

// The DT_ name in C that requires just that dtype, or NULL.
static const char *required_dtype(const char *code) {
  const char *name = strstr(code, "DT_");
  if (!name || strstr(name + 1, "DT_") || strpbrk(code, "|!")) return NULL;
  size_t size = 0;
  while (isalnum((unsigned char)name[size]) || name[size] == '_') size++;
  return str_copy(arena, (Str){name, size});
}

void parse_definition_body(const Model *model, Definition *definition) {
  if (definition->code || !definition->function) return;
  if (definition->is_being_parsed)
    error_at(definition->name, "'%s' is defined by itself", definition->name.text);
  definition->is_being_parsed = true;
  Cursor body = definition->body;
  if (definition->kind == DEFINES_TRAIT || peek(&body, 0).kind == TOKEN_CODE) {
    definition->code = expect_kind(&body, TOKEN_CODE, "C in backticks").text;
    definition->dtype = required_dtype(definition->code);
  } else {
    Scope scope = {model, definition->dialect};
    Constraint constraint = parse_constraint(scope, &body, definition->kind);
    definition->code = test_of(constraint, definition->kind == DEFINES_TYPE ? "type" : "attr");
    definition->dtype = constraint.dtype;
  }
  expect_end(&body);
}

const char *test_of(Constraint constraint, const char *subject) {
  if (!constraint.test) return "true";
  Buffer out = {.arena = arena};
  for (const char *at = constraint.test; *at; at++) {
    if (*at == '$')
      buffer_puts(&out, subject);
    else
      buffer_putc(&out, *at);
  }
  return buffer_str(&out).data;
}

// `kind` describes the tensors whose shape passes `shape_test`, which is empty or starts with &&.
static Constraint shaped(const char *kind, const char *shape_test, Constraint element) {
  return (Constraint){
      .description = format(arena, "%s of %s values", kind, element.description),
      .test = format(arena, "(type_is_tensor($)%s && (%s))", shape_test,
                     test_of(element, "$->element")),
      .dtype = element.dtype,
  };
}

Constraint tensor_of(Constraint element) { return shaped("tensor", "", element); }

static Constraint parse_tensor(Scope scope, Cursor *cursor) {
  Token name = expect_name(cursor);
  expect(cursor, "<");
  Constraint element = parse_constraint(scope, cursor, DEFINES_TYPE);
  expect(cursor, ">");
  if (token_is(name, "tensor")) return tensor_of(element);
  if (token_is(name, "ranked")) return shaped("ranked tensor", " && type_is_ranked($)", element);
  if (token_is(name, "static"))
    return shaped("statically shaped tensor", " && type_is_static($)", element);

  Str ranks = str(name.text);
  if (!str_consume(&ranks, "tensor") || strspn(ranks.data, "0123456789_") != ranks.size)
    error_unknown(name, "kind of tensor",
                  LIST_OF(Names, const char *, "tensor", "ranked", "static"));
  const char *kind = "", *test = "";
  FOR_EACH(rank, str_split(arena, ranks, '_')) {
    kind = format(arena, "%s%s%.*sD", kind, *kind ? "/" : "", STR_ARG(rank));
    test = format(arena, "%s%s$->rank == %.*s", test, *test ? " || " : "", STR_ARG(rank));
  }
  return shaped(format(arena, "%s tensor", kind), format(arena, " && (%s)", test), element);
}

static Constraint parse_enum(Cursor *cursor) {
  const char *cases = NULL, *test = NULL;
  FOR_EACH(item, take_list(cursor, "(", ")")) {
    Str text = str(attr_literal_text(item, NULL));
    if (item.next->kind == TOKEN_STRING) text = str_slice(text, 1, text.size - 1);
    const char *name = str_copy(arena, text);
    const char *is_it = format(arena, "attr_is_string($, %s)", quoted(name));
    cases = cases ? format(arena, "%s, or %s", cases, name) : name;
    test = test ? format(arena, "%s || %s", test, is_it) : is_it;
  }
  if (!cases) error_at(cursor->next[-1], "an enum needs a case");
  return (Constraint){format(arena, "string attribute whose value is %s", cases), test, NULL, NULL};
}

static Constraint parse_alternative(Scope scope, Cursor *cursor, DefinitionKind kind) {
  if (kind == DEFINES_TYPE && token_is(peek(cursor, 1), "<")) return parse_tensor(scope, cursor);
  if (kind == DEFINES_ATTRIBUTE && accept(cursor, "enum")) return parse_enum(cursor);
  Definition *named = expect_definition(scope, cursor, kind, (Names){0});
  parse_definition_body(scope.model, named);
  const char *test = same(named->code, "true") ? NULL : format(arena, "%s($)", named->function);
  return (Constraint){named->description, test, named->dtype, named->name.text};
}

Constraint parse_constraint(Scope scope, Cursor *cursor, DefinitionKind kind) {
  Constraint all = parse_alternative(scope, cursor, kind);
  while (accept(cursor, "|")) {
    Constraint next = parse_alternative(scope, cursor, kind);
    all = (Constraint){
        .description = format(arena, "%s or %s", all.description, next.description),
        .test = all.test && next.test ? format(arena, "%s || %s", all.test, next.test) : NULL,
        .dtype = all.dtype && next.dtype && same(all.dtype, next.dtype) ? all.dtype : NULL,
    };
  }
  return all;
}

// The type that the name of the attribute's constraint starts with, or NULL.
static const char *number_type(const AttrDef *attr) {
  static const char *const types[] = {"i8",   "i16", "i32", "i64",  "ui32",
                                      "ui64", "f32", "f64", "index"};
  if (!attr || attr->is_derived || !attr->constraint.name) return NULL;
  Str first_word = {attr->constraint.name, strcspn(attr->constraint.name, "_")};
  for (int i = 0; i < COUNT_OF(types); i++)
    if (str_is(first_word, types[i])) return types[i];
  return NULL;
}

const char *attr_literal_text(Cursor cursor, const AttrDef *attr) {
  if (at_end(&cursor)) error_expected(&cursor, "a value");
  bool is_plain = cursor.next->kind == TOKEN_NUMBER || next_is(&cursor, "[");
  const char *type = is_plain ? number_type(attr) : NULL;
  Buffer out = {.arena = arena};
  while (!at_end(&cursor)) {
    Token token = take(&cursor);
    if (token.follows_space && out.size) buffer_putc(&out, ' ');
    buffer_puts(&out, token.text);
    if (!type || same(type, "i64") || token.kind != TOKEN_NUMBER || next_is(&cursor, ":")) continue;
    buffer_printf(&out, "%s : %s", *type == 'f' && !strpbrk(token.text, ".x") ? ".0" : "", type);
  }
  return buffer_str(&out).data;
}
