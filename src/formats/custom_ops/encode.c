#include "dialects/tf/node_def.h"
#include "formats/custom_ops/custom_ops.h"
#include "formats/tflite/schema.h"
#include "wire/flexbuffer.h"
#include "wire/proto.h"

static bool replace(Arena *scratch, Op *op, const char *code, const FlexValue *options) {
  Builder builder = builder_before(op);
  Attr bytes = tfl_attr(op->context, TFL_BYTES_ATTR, flex_encode(scratch, options));
  Op *custom =
      build_op(&builder, OP_TFL_custom, op->operands, types_of(scratch, op->results),
               ATTRS({"custom_code", attr_string(op->context, code)}, {"custom_option", bytes}));
  return op_replace(op, custom->results);
}

bool replace_by_flex_op(Arena *scratch, Op *op) {
  AttrEntries attrs = {0};
  if (!export_op_attrs(scratch, op, &attrs)) return false;
  Tf__Node *node = PROTO_NEW(scratch, tf__node);
  node->op = (char *)op_short_name(op);
  node->attr = attrs.items;
  node->n_attr = (size_t)attrs.count;
  node->input = NEW_ARRAY(scratch, char *, op->operands.count);
  FOR_EACH(operand, op->operands) node->input[node->n_input++] = "";
  node->experimental_debug_info = PROTO_NEW(scratch, tf__ignored);
  FlexValues pair = LIST_OF(FlexValues, FlexValue, {FLEX_STRING, .text = str(node->op)},
                            {FLEX_STRING, .text = proto_pack(scratch, &node->base)});
  return replace(scratch, op, format(scratch, FLEX_PREFIX "%s", node->op),
                 &(FlexValue){FLEX_VECTOR, .items = pair});
}

static bool encode_attr(Arena *arena, Attr attr, FlexValue *value) {
  switch (attr->kind) {
  case ATTR_INT:
    *value = (FlexValue){attr_is_bool(attr) ? FLEX_BOOL : FLEX_INT, .integer = attr->integer};
    return true;
  case ATTR_FLOAT: *value = (FlexValue){FLEX_FLOAT, .real = attr->real}; return true;
  case ATTR_STRING: *value = (FlexValue){FLEX_STRING, .text = attr->text}; return true;
  case ATTR_TYPE:
    *value = (FlexValue){FLEX_INT, .integer = tensor_type_of_dtype(attr->type->dtype)};
    return value->integer >= 0;
  case ATTR_ARRAY:
    *value = (FlexValue){.kind = FLEX_VECTOR};
    FOR_EACH(item, attr->items) {
      vec_push(arena, &value->items, (FlexValue){0});
      if (!encode_attr(arena, item, &vec_last(value->items))) return false;
    }
    return true;
  default: return false;
  }
}

bool replace_by_custom_op(Arena *scratch, Op *op) {
  // The kernel has no declaration to take the defaults from.
  for (int i = 0; i < op->info->attr_count; i++)
    op_set_attr(op, op->info->attrs[i].name, op_attr(op, op->info->attrs[i].name));
  FlexValue options = {.kind = FLEX_MAP};
  FOR_EACH(entry, node_attrs(scratch, op)) {
    FlexValue value;
    if (*entry.name == '_') continue;
    if (!encode_attr(scratch, entry.value, &value))
      return op_error(op, "has the attribute '%s', which a custom op cannot hold", entry.name);
    value.key = str(entry.name);
    vec_push(scratch, &options.items, value);
  }
  return replace(scratch, op, op_short_name(op), &options);
}
