// Reads the ops of bytecode.
//
// An operand is the number of a value. On entry, a region reserves numbers for its arguments and
// for the results of its own ops. They follow those of the regions around it, or start from 0 if
// it is marked as isolated.
#include "base/limits.h"
#include "dialects/func/func.h"
#include "formats/bytecode/reader.h"

typedef struct {
  Values *values; // By number. Those that are yet to be defined are NULL.
  int next;       // The number of the region's next value.
  const OpInfo *parent;
} Scope;

static void define(Reader *reader, Scope *scope, Value *value) {
  scope->values->items[stored_index(reader, scope->next++, scope->values->count)] = value;
}

static Values read_operands(Reader *reader, const Scope *scope) {
  Values operands = {0}, values = *scope->values;
  for (int left = next_count(reader); left > 0; left--) {
    Value *value = values.items[stored_index(reader, next_varint(reader), values.count)];
    expect_intact(reader, value != NULL, "a value is used before it is defined");
    vec_push(reader->arena, &operands, value);
  }
  return operands;
}

static void skip_use_list_orders(Reader *reader, int value_count) {
  for (int left = value_count > 1 ? next_count(reader) : 1; left > 0; left--) {
    if (value_count > 1) next_varint(reader);
    for (uint64_t uses = next_flagged(reader, &(bool){0}); uses > 0; uses--) next_varint(reader);
  }
}

static bool is_of_dialect(const OpName *name, const char *prefix) {
  return str_starts_with(name->stored, prefix);
}

// They are the op's attributes, in the order of their names.
static NamedAttrs read_properties(Reader *reader, const OpName *name) {
  Str blob =
      reader->properties.items[stored_index(reader, next_varint(reader), reader->properties.count)];
  Str rest = reader->rest;
  NamedAttrs properties = {0};
  reader->rest = blob;
  if (name->is_vhlo) {
    FOR_EACH(property, name->properties) {
      Attr value = next_attr(reader);
      expect_intact(reader, value != NULL, "an op lacks a property");
      vec_push(reader->arena, &properties, (NamedAttr){property.data, value});
    }
  } else if (name->info->id == OP_BUILTIN_module) {
    bool has_name;
    uint64_t index = next_flagged(reader, &has_name);
    if (has_name)
      vec_push(reader->arena, &properties, (NamedAttr){"sym_name", attr_at(reader, index)});
  } else if (name->info->id == OP_CHLO_top_k) {
    vec_push(reader->arena, &properties, (NamedAttr){"k", next_attr(reader)});
  } else if (!is_of_dialect(name, "sdy.")) {
    refuse_bytecode(
        reader,
        "the op '%s' is in an encoding that changes between releases; serialize the module as a "
        "portable artifact, or print it as text",
        name->stored.data);
  }
  reader->rest = rest;
  return properties;
}

// Before there were properties, they were in the dictionary.
static NamedAttrs split_off_properties(Reader *reader, const OpName *name, NamedAttrs *attrs) {
  NamedAttrs properties = {0}, others = {0};
  FOR_EACH(attr, *attrs) {
    bool is_property = strs_find(name->properties, str(attr.name)) >= 0;
    vec_push(reader->arena, is_property ? &properties : &others, attr);
  }
  *attrs = others;
  return properties;
}

static bool have_same_types(Values a, Values b) {
  for (int i = 0; a.count == b.count && i < a.count; i++)
    if (a.items[i]->type != b.items[i]->type) return false;
  return a.count == b.count;
}

// On one device, the shards of a manual computation are the whole tensors.
static Values inline_manual_computation(Reader *reader, Op *op) {
  Block *body = op->regions.count == 1 ? op_body(op, 0) : NULL;
  expect_intact(reader, body && body->last, "a manual computation has no body");
  if (!have_same_types(body->args, op->operands) ||
      !have_same_types(body->last->operands, op->results))
    refuse_bytecode(reader, "'sdy.manual_computation' over several devices is not supported");
  FOR_EACH(arg, body->args) value_replace_uses(arg, op_operand(op, arg->index));
  block_splice(op->block, op, body->first, body->last);
  return values_joined(reader->arena, NO_VALUES, body->last->operands);
}

// Shardy's ops only say where tensors lie, and casts only bring them to its types. This erases such
// an op. It gives the values that stand for the results of any op.
static Values without_hints(Reader *reader, Op *op, const OpName *name) {
  static const char *const hints[] = {"builtin.unrealized_conversion_cast",
                                      "sdy.mesh",
                                      "sdy.sharding_constraint",
                                      "sdy.reshard",
                                      "sdy.propagation_barrier",
                                      "sdy.sharding_group"};
  bool is_hint = false;
  for (int i = 0; !name->is_vhlo && i < COUNT_OF(hints); i++)
    is_hint |= str_is(name->stored, hints[i]);
  Values values = op->results;
  if (str_is(name->stored, "sdy.manual_computation"))
    values = inline_manual_computation(reader, op);
  else if (!is_hint || (op->results.count && !have_same_types(op->operands, op->results)))
    return values;
  else if (op->results.count)
    values = values_joined(reader->arena, NO_VALUES, op->operands);
  op_erase(op);
  return values;
}

static Regions read_regions(Reader *reader, const Scope *outer, const OpInfo *parent);

// NOLINTBEGIN(misc-no-recursion): regions nest only so deep.
static void read_op(Reader *reader, Scope *scope, Block *block) {
  const OpName *name =
      &reader->op_names.items[stored_index(reader, next_varint(reader), reader->op_names.count)];
  uint8_t parts = next_byte(reader);
  OpState state = {.info = name->info, .loc = next_loc(reader)};
  if (state.info->id == OP_STABLEHLO_return && scope->parent && scope->parent->id == OP_FUNC_func)
    state.info = op_info_of(reader->context, OP_FUNC_return);
  if (parts & HAS_ATTRS) {
    Attr dictionary = next_attr(reader);
    expect_intact(reader, attr_is(dictionary, ATTR_DICT),
                  "the attributes of an op are no dictionary");
    state.attrs = dictionary->entries;
  }
  NamedAttrs properties = {0};
  if (parts & HAS_PROPERTIES)
    properties = read_properties(reader, name);
  else if (name->is_vhlo)
    properties = split_off_properties(reader, name, &state.attrs);
  if (!name->is_vhlo) vec_extend(reader->arena, &state.attrs, properties);
  if (parts & HAS_RESULTS) state.results = next_types(reader);
  if (parts & HAS_OPERANDS) state.operands = read_operands(reader, scope);
  if (parts & HAS_SUCCESSORS)
    refuse_bytecode(reader, "the branch '%s' is not supported", name->stored.data);
  if (parts & HAS_USE_LIST_ORDERS) skip_use_list_orders(reader, state.results.count);
  if (parts & HAS_REGIONS) state.regions = read_regions(reader, scope, state.info);
  Op *op = op_create(reader->context, &state);
  op_insert(op, block, NULL);
  expect_intact(reader, !name->is_vhlo || vhlo_set_properties(reader->arena, op, properties),
                "the dimension numbers of an op are malformed");
  FOR_EACH(result, without_hints(reader, op, name)) define(reader, scope, result);
}

static void read_block(Reader *reader, Scope *scope, Block *block) {
  bool has_args;
  int op_count = stored_count(reader, next_flagged(reader, &has_args));
  for (int left = has_args ? next_count(reader) : 0; left > 0; left--) {
    bool has_loc = true;
    uint64_t index = reader->version >= SINCE_OPTIONAL_ARG_LOCATIONS
                         ? next_flagged(reader, &has_loc)
                         : next_varint(reader);
    Type type = type_at(reader, index);
    define(reader, scope,
           block_insert_arg(block, block->args.count, type, has_loc ? next_loc(reader) : NULL));
  }
  if (has_args && reader->version >= SINCE_USE_LIST_ORDERS && next_byte(reader))
    skip_use_list_orders(reader, block->args.count);
  for (int i = 0; i < op_count; i++) {
    limits_check();
    read_op(reader, scope, block);
  }
}

static Region *read_region(Reader *reader, Values *values, const OpInfo *parent) {
  Region *region = region_create(reader->context);
  int block_count = next_count(reader);
  if (!block_count) return region;
  Scope scope = {values, values->count, parent};
  int first = values->count, count = next_count(reader);
  reader->value_count += count;
  expect_intact(reader, (size_t)reader->value_count <= reader->file.size,
                "it claims too many values");
  for (int i = 0; i < count; i++) vec_push(reader->arena, values, NULL);
  for (int i = 0; i < block_count; i++)
    read_block(reader, &scope, region_add_block(reader->context, region, NO_TYPES));
  values->count = first;
  return region;
}

static Regions read_regions(Reader *reader, const Scope *outer, const OpInfo *parent) {
  bool is_isolated;
  int count = stored_count(reader, next_flagged(reader, &is_isolated));
  bool has_section = count && is_isolated && reader->version >= SINCE_NESTED_SECTIONS;
  Str section = has_section ? next_section(reader, &(SectionId){0}) : reader->rest;
  Str after = reader->rest;
  Values own = {0};
  Regions regions = {0};
  reader->rest = section;
  add_nesting(reader, 1);
  for (int i = 0; i < count; i++)
    vec_push(reader->arena, &regions,
             read_region(reader, is_isolated ? &own : outer->values, parent));
  add_nesting(reader, -1);
  if (has_section) reader->rest = after;
  return regions;
}
// NOLINTEND(misc-no-recursion)

static Op *read_module(Reader *reader) {
  if (setjmp(reader->escape)) return NULL;
  reader->rest = read_bytecode_tables(reader);
  Block *top = block_create(reader->context, NO_TYPES);
  read_block(reader, &(Scope){.values = &NO_VALUES}, top);
  Op *module = top->first;
  expect_intact(reader, op_is(module, OP_BUILTIN_module) && !module->next, "it holds no module");
  op_detach(module);
  return module;
}

Op *read_bytecode(Context *context, Str content, Error *error) {
  Reader reader = {.context = context,
                   .arena = arena_create(context->arena),
                   .file = content,
                   .rest = content,
                   .error = error};
  Op *module = read_module(&reader);
  arena_destroy(reader.arena);
  return module;
}
