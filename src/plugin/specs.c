// Reads the specs of an op's definition: "T: {float, double} = DT_FLOAT", "values: N * T".
#include <ctype.h>

#include "dialects/tf/constraints.h"
#include "formats/graphdef/importer.h"
#include "plugin/internal.h"
#include "wire/proto_text.h"

static bool is_string(Attr attr) { return attr_is(attr, ATTR_STRING); }
static bool is_int(Attr attr) { return attr_is_number(attr, DT_I64); }
static bool is_float(Attr attr) { return attr_is_number(attr, DT_F32); }
static bool is_type(Attr attr) { return attr_is(attr, ATTR_TYPE); }
static bool is_shape(Attr attr) { return attr_is_dialect(attr, TF_SHAPE_ATTR); }

static const struct {
  const char *field;         // Of an AttrValue.
  AttrConstraint constraint; // Its description is the word of a spec.
} kinds[] = {
    [SPEC_STRING] = {"s", {"string", is_string}},
    [SPEC_INT] = {"i", {"int", is_int}},
    [SPEC_FLOAT] = {"f", {"float", is_float}},
    [SPEC_BOOL] = {"b", {"bool", attr_is_bool}},
    [SPEC_TYPE] = {"type", {"type", is_type}},
    [SPEC_SHAPE] = {"shape", {"shape", is_shape}},
    [SPEC_TENSOR] = {"tensor", {"tensor", tf_is_elements}},
    [SPEC_FUNC] = {"func", {"func", tf_is_func}},
};
static const AttrConstraint type_list = {"list(type)", tf_is_dtype_list};

bool attr_is_of_kind(Attr attr, SpecKind kind) {
  return attr && kinds[kind].constraint.accepts(attr);
}

static bool take(Str *text, const char *token) {
  *text = str_trim(*text);
  return str_consume(text, token);
}

static Str take_while(Str *text, size_t size) {
  while (size < text->size && (isalnum((unsigned char)text->data[size]) || text->data[size] == '_'))
    size++;
  Str word = str_slice(*text, 0, size);
  *text = str_slice(*text, size, text->size);
  return word;
}

// A name, or a number with its sign.
static Str take_word(Str *text) {
  *text = str_trim(*text);
  return take_while(text, str_starts_with(*text, "-"));
}

static DType dtype_named(Str word) {
  if (str_is(word, "float")) return DT_F32;
  if (str_is(word, "double")) return DT_F64;
  if (str_is(word, "half")) return DT_F16;
  for (DType dtype = DT_F32; dtype < DT_COUNT; dtype++)
    if (str_is(word, dtype_name(dtype))) return dtype;
  return DT_INVALID;
}

// The bits of the types that a word stands for, if it names a class of them.
static uint64_t class_named(Str word) {
  bool has_all = str_is(word, "numbertype") || str_is(word, "numerictype");
  bool has_reals = has_all || str_is(word, "realnumbertype") || str_is(word, "realnumerictype");
  bool has_quantized = has_all || str_is(word, "quantizedtype");
  uint64_t bits = 0;
  for (DType dtype = DT_F32; dtype < DT_COUNT; dtype++) {
    bool is_real = dtype_is_float(dtype) || dtype_is_integer(dtype);
    if (dtype_is_quantized(dtype) ? has_quantized
        : is_real                 ? has_reals
                                  : has_all && dtype_is_complex(dtype))
      bits |= UINT64_C(1) << dtype;
  }
  return bits;
}

// After the opening brace: types, or quoted strings.
static bool take_choices(Arena *arena, Str *text, AttrSpec *spec) {
  do {
    if (take(text, "'") || take(text, "\"")) {
      const char *end = memchr(text->data, text->data[-1], text->size);
      if (!end) return false;
      size_t size = (size_t)(end - text->data);
      vec_push(arena, &spec->choices, (Str){str_copy(arena, str_slice(*text, 0, size)), size});
      *text = str_slice(*text, size + 1, text->size);
      continue;
    }
    Str word = take_word(text);
    if (!dtype_named(word) && !class_named(word)) return false;
    spec->dtypes |= dtype_named(word) ? UINT64_C(1) << dtype_named(word) : class_named(word);
  } while (take(text, ",") && !str_starts_with(str_trim(*text), "}"));
  spec->kind = spec->dtypes ? SPEC_TYPE : SPEC_STRING;
  return take(text, "}") && !(spec->dtypes && spec->choices.count);
}

static bool take_kind(Arena *arena, Str *text, AttrSpec *spec) {
  if (take(text, "{")) return take_choices(arena, text, spec);
  Str word = take_word(text);
  for (int kind = 0; kind < COUNT_OF(kinds); kind++) {
    spec->kind = (SpecKind)kind;
    if (str_is(word, kinds[kind].constraint.description)) return true;
  }
  spec->kind = SPEC_TYPE;
  return (spec->dtypes = class_named(word));
}

// A default is written as in protobuf's text format. Returns it as MLIR text, or NULL.
static const char *read_default(Arena *arena, Context *context, const AttrSpec *spec, Str text) {
  Arena *scratch = context->arena;
  const char *field = kinds[spec->kind].field;
  const char *value = format(scratch, "%s: %.*s", field, STR_ARG(text));
  if (spec->is_list) value = format(scratch, "list { %s }", value);
  Error error;
  const Tf__Node *node =
      proto_parse_text(scratch, &tf__node__descriptor,
                       str(format(scratch, "attr { key: 'a' value { %s } }", value)), &error);
  OpState state = {.info = op_info_of(context, OP_EXEC_foreign)};
  if (!node || !import_lone_node(scratch, context, node, &state, &error) || state.attrs.count != 1)
    return NULL;
  return str_copy(arena, str(attr_text(state.attrs.items[0].value)));
}

static const char *take_name(Arena *arena, Str *text) {
  Str name = take_word(text);
  return name.size && take(text, ":") ? str_copy(arena, name) : NULL;
}

static bool read_attr(Arena *arena, Context *context, Str text, AttrDecl *decl, AttrSpec *spec) {
  if (!(decl->name = take_name(arena, &text))) return false;
  spec->is_list = take(&text, "list");
  if ((spec->is_list && !take(&text, "(")) || !take_kind(arena, &text, spec) ||
      (spec->is_list && !take(&text, ")")))
    return false;
  spec->has_minimum = take(&text, ">=");
  if (spec->has_minimum &&
      !((spec->is_list || spec->kind == SPEC_INT) && str_to_int(take_word(&text), &spec->minimum)))
    return false;
  if (!spec->is_list) decl->constraint = &kinds[spec->kind].constraint;
  if (spec->is_list && spec->kind == SPEC_TYPE) decl->constraint = &type_list;
  if (!take(&text, "=")) return !str_trim(text).size;
  return (decl->default_text = read_default(arena, context, spec, text));
}

typedef struct {
  AttrDecl *decls;
  AttrSpec *specs;
  int count;
} AttrTable;

// The attribute of that name and kind, which now follows from the op's types. NULL if there is
// none.
static AttrSpec *derive(AttrTable attrs, Str name, SpecKind kind, const char **kept_name) {
  for (int i = 0; i < attrs.count; i++) {
    if (!str_is(name, attrs.decls[i].name) || attrs.specs[i].kind != kind) continue;
    attrs.decls[i].role = ATTR_DERIVED;
    *kept_name = attrs.decls[i].name;
    return &attrs.specs[i];
  }
  return NULL;
}

static bool read_port(Arena *arena, Str text, AttrTable attrs, ValueDecl *decl) {
  if (!(decl->name = take_name(arena, &text))) return false;
  Str word = take_word(&text);
  AttrSpec *length = NULL, *type = NULL;
  if (take(&text, "*")) {
    length = derive(attrs, word, SPEC_INT, &decl->count_attr);
    if (!length || length->is_list) return false;
    word = take_word(&text);
  }
  decl->dtype = dtype_named(word);
  if (!decl->dtype && !(type = derive(attrs, word, SPEC_TYPE, &decl->type_attr))) return false;
  if (type && type->is_list) {
    if (length) return false;
    length = type;
  }
  // As in TensorFlow, a list of tensors is not empty unless its spec says that it may be.
  if (length && !length->has_minimum) length->minimum = length->has_minimum = true;
  decl->arity = length ? ARITY_VARIADIC : ARITY_ONE;
  return !str_trim(text).size;
}

static const ValueDecl *read_ports(Arena *arena, Strs texts, AttrTable attrs, Traits segments,
                                   Traits *traits, Error *error) {
  ValueDecl *decls = NEW_ARRAY(arena, ValueDecl, texts.count + 1);
  int lists = 0;
  for (int i = 0; i < texts.count; i++) {
    const char *text = texts.items[i].data;
    if (strstr(text, "Ref(")) return fail(error, "'%s': references are not supported", text), NULL;
    if (!read_port(arena, texts.items[i], attrs, &decls[i]))
      return fail(error,
                  "'%s' is not like 'x: float', 'x: T' or 'x: N * T', for attributes T and N",
                  text),
             NULL;
    lists += decls[i].arity == ARITY_VARIADIC;
  }
  if (lists > 1) *traits |= segments;
  return decls;
}

bool read_specs(Arena *arena, Context *context, Strs attrs, Strs inputs, Strs outputs, PluginOp *op,
                Error *error) {
  AttrTable table = {NEW_ARRAY(arena, AttrDecl, attrs.count + 1),
                     NEW_ARRAY(arena, AttrSpec, attrs.count + 1), attrs.count};
  OpInfo *info = &op->base.info;
  info->attrs = table.decls;
  op->specs = table.specs;
  for (int i = 0; i < attrs.count; i++, info->attr_count++) {
    if (!read_attr(arena, context, attrs.items[i], &table.decls[i], &table.specs[i]))
      return fail(error, "'%s' is not like 'name: int >= 1 = 2'", attrs.items[i].data);
    if (attr_decl(info, table.decls[i].name))
      return fail(error, "it has two attributes '%s'", table.decls[i].name);
  }
  info->operand_count = (uint8_t)inputs.count;
  info->result_count = (uint8_t)outputs.count;
  info->operands = read_ports(arena, inputs, table, TRAIT_OPERAND_SEGMENTS, &info->traits, error);
  info->results = read_ports(arena, outputs, table, TRAIT_RESULT_SEGMENTS, &info->traits, error);
  return info->operands && info->results;
}
