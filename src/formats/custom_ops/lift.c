// Turns Flex ops, and custom ops that are named after a declared op, back into `tf` ops. Any other
// custom op stays as it is, and so do those that LiteRT has a kernel of its own for.
//
//   %0 = "tfl.custom"(%x) <{custom_code = "FlexQr", custom_option = ...}>    =>    %0 = "tf.Qr"(%x)
#include "dialects/tf/tf.h"
#include "formats/custom_ops/custom_ops.h"
#include "formats/graphdef/importer.h"
#include "formats/tflite/schema.h"
#include "rewrite/pass.h"
#include "wire/flexbuffer.h"

static bool read_node(Arena *arena, Context *context, const FlexValue *options, OpState *state,
                      Error *error) {
  if (options->items.count != 2) return fail(error, "its options are no name and NodeDef");
  const Tf__Node *node =
      proto_unpack(arena, &tf__node__descriptor, options->items.items[1].text, error);
  return node && import_lone_node(arena, context, node, state, error);
}

// NULL if there is no such attribute.
static Attr decode_attr(Arena *arena, Context *context, const FlexValue *value) {
  Attrs items = {0};
  switch (value->kind) {
  case FLEX_BOOL: return attr_bool(context, value->integer);
  case FLEX_INT: return attr_i64(context, value->integer);
  case FLEX_FLOAT: return attr_f32(context, value->real);
  case FLEX_STRING: return attr_str(context, value->text);
  case FLEX_VECTOR:
    FOR_EACH(item, value->items) {
      vec_push(arena, &items, decode_attr(arena, context, &item));
      if (!vec_last(items)) return NULL;
    }
    return attr_array(context, items);
  default: return NULL;
  }
}

// A type is stored as its number in the file's schema.
static Attr as_types(Arena *arena, Attr numbers) {
  if (numbers->kind == ATTR_INT) {
    DType dtype = dtype_of_tensor_type(numbers->integer);
    return dtype ? attr_type(type_of_dtype(numbers->context, dtype)) : numbers;
  }
  Attrs types = {0};
  FOR_EACH(item, numbers->items) vec_push(arena, &types, as_types(arena, item));
  return types.count ? attr_array(numbers->context, types) : numbers;
}

// The length of each group, from the derived attributes.
static Attr segment_sizes(Arena *arena, Context *context, const FlexValue *options,
                          const ValueDecl *groups, int count) {
  Ints sizes = ints_filled(arena, count, 1);
  for (int i = 0; i < count; i++) {
    const char *name = groups[i].count_attr ? groups[i].count_attr : groups[i].type_attr;
    FOR_EACH(item, options->items) {
      if (groups[i].arity == ARITY_VARIADIC && name && str_is(item.key, name))
        sizes.items[i] = groups[i].count_attr ? item.integer : item.items.count;
    }
  }
  return attr_dense_int_array(context, DT_I32, sizes);
}

static bool read_map(Arena *arena, Context *context, const FlexValue *options, OpState *state,
                     Error *error) {
  FOR_EACH(item, options->items) {
    const AttrDecl *decl = attr_decl(state->info, str_copy(arena, item.key));
    if (!decl || decl->role == ATTR_DERIVED) continue;
    Attr attr = decode_attr(arena, context, &item);
    if (!attr) return fail(error, "its option '%s' is no attribute", decl->name);
    if (decl->constraint && !decl->constraint->accepts(attr)) attr = as_types(arena, attr);
    vec_push(arena, &state->attrs, (NamedAttr){decl->name, attr});
  }
  const OpInfo *info = state->info;
  if (info->traits & TRAIT_OPERAND_SEGMENTS)
    vec_push(
        arena, &state->attrs,
        (NamedAttr){"operandSegmentSizes",
                    segment_sizes(arena, context, options, info->operands, info->operand_count)});
  if (info->traits & TRAIT_RESULT_SEGMENTS)
    vec_push(arena, &state->attrs,
             (NamedAttr){"resultSegmentSizes", segment_sizes(arena, context, options, info->results,
                                                             info->result_count)});
  return true;
}

// Old files give a handle the type of the integers that stand for it.
static void restore_handle_types(Context *context, OpState *state) {
  for (int i = 0; i < state->results.count && i < state->info->result_count; i++) {
    const ValueDecl *decl = &state->info->results[i];
    Type *type = &state->results.items[i];
    if (decl->arity != ARITY_ONE) break;
    if (decl->dtype == DT_RESOURCE && type_dtype(*type) != DT_RESOURCE)
      *type = type_with_element(*type, type_of_dtype(context, DT_RESOURCE));
    if (!strcmp(decl->name, "flow")) *type = type_with_dims(*type, NO_INTS);
  }
}

static bool lift(Arena *scratch, Op *op) {
  Context *context = op->context;
  Str name = op_string(op, "custom_code");
  bool is_flex = str_consume(&name, FLEX_PREFIX);
  OpState state = {.info = op_info_named(context, str(format(scratch, "tf.%.*s", STR_ARG(name)))),
                   .loc = op->loc,
                   .operands = op->operands,
                   .results = types_of(scratch, op->results)};
  if (!state.info->id || (!is_flex && litert_registers(state.info->id))) return true;
  Str bytes = tfl_attr_text(op_attr(op, "custom_option"));
  FlexValue options = {0};
  Error error = {"its options are damaged"};
  if ((bytes.size && !flex_decode(scratch, bytes, &options)) ||
      !(is_flex ? read_node : read_map)(scratch, context, &options, &state, &error))
    return op_error(op, "cannot become a %s: %s", state.info->name, error.message);
  restore_handle_types(context, &state);
  Builder builder = builder_before(op);
  Op *lifted = builder_insert(&builder, op_create(context, &state));
  op_replace(op, lifted->results);
  return verify(lifted);
}

static bool run(PassRun *run) {
  FOR_EACH(op, ops_of_kind(run->scratch, run->op, OP_TFL_custom)) {
    if (!lift(run->scratch, op)) return false;
  }
  return true;
}

const Pass lift_flex_ops_pass = {
    .name = "tfl-lift-tflite-flex-ops",
    .summary = "Turn Flex ops and known custom ops back into tf ops",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
