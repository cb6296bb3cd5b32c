// Replaces the body of a function by the one op that its `tf._implements` names. A function that
// does not fit that op gets a warning, and stays as it is.
#include "passes/opt_only/tfl/composites.h"

#include "dialects/tf_type/attrs.h"
#include "rewrite/pass.h"
#include "wire/flexbuffer.h"

#define IMPLEMENTS "tf._implements"
#define WARN(func, ...) op_report(func, SEVERITY_WARNING, __VA_ARGS__)

Builder replace_body(Op *func) {
  Region *region = op_region(func, 0);
  while (region->last) block_erase(region->last);
  return builder_at_end(region_add_block(func->context, region, func_type(func)->inputs),
                        func->loc);
}

// The op takes the first `count` arguments. `name`, unless it is NULL, is what the function now
// implements.
static Op *implement_with(Op *func, OpId id, int count, NamedAttrs attrs, const char *name) {
  Builder builder = replace_body(func);
  Op *op = build_op(&builder, id, SUBLIST(builder.block->args, 0, count), func_type(func)->results,
                    attrs);
  build_op(&builder, OP_FUNC_return, op->results, NO_TYPES, NO_ATTRS);
  if (name) op_set_attr(func, IMPLEMENTS, attr_string(func->context, name));
  return op;
}

static void implement_with_custom_op(Op *func, Str code, Str options, const char *name) {
  Context *context = func->context;
  implement_with(func, OP_TFL_custom, func_type(func)->inputs.count,
                 ATTRS({"custom_code", attr_str(context, code)},
                       {"custom_option", tfl_attr(context, TFL_BYTES_ATTR, options)}),
                 name);
}

static bool check_counts(const Op *func, const char *name, int inputs, int results) {
  if (func_type(func)->inputs.count != inputs)
    return WARN(func, "Invalid number of arguments to %s", name);
  return func_type(func)->results.count == results ||
         WARN(func, "Invalid number of results from %s", name);
}

static void fuse_embedding(Op *func) {
  if (!check_counts(func, "embedding_matmul", 2, 1)) return;
  Op *lookup = implement_with(func, OP_TFL_embedding_lookup, 2, NO_ATTRS, "embedding_lookup");
  op_set_operands(lookup, VALUES(op_operand(lookup, 1), op_operand(lookup, 0)));
}

static void fuse_padded_nms(Op *func) {
  const char *name = "non_max_suppression_padded_v2";
  if (!check_counts(func, name, (int)max_int(func_type(func)->inputs.count, 5), 2)) return;
  if (func_type(func)->inputs.items[0]->rank != 2)
    WARN(func, "TFLite does not support batched input for non_max_suppression_padded");
  else
    implement_with(func, OP_TFL_non_max_suppression_v4, 5, NO_ATTRS, NULL);
}

static bool check_image(const Op *func, Type type, const char *name) {
  return (type->rank == 4 && type_dtype(type) == DT_F32) ||
         WARN(func, "%s should be a 4D float tensor", name);
}

static void fuse_image_warp(Op *func) {
  const char *name = "DenseImageWarp";
  Type type = func_type(func);
  if (check_counts(func, name, 2, 1) && check_image(func, type->inputs.items[0], "Image") &&
      check_image(func, type->inputs.items[1], "Flow") &&
      check_image(func, type->results.items[0], "Output"))
    implement_with_custom_op(func, str(name), str(""), name);
}

static bool read_pair(const Op *func, Attr attrs, const char *name, int32_t *width,
                      int32_t *height) {
  Attr pair = dict_get(attrs, name);
  if (!attr_is(pair, ATTR_ARRAY) || pair->items.count != 2)
    return WARN(func, "'%s' attribute for MaxUnpooling2D must be set and has size of 2", name);
  if (!attr_is_array_of(pair, ATTR_INT, DT_INVALID))
    return WARN(func, "'%s' attribute for MaxUnpooling2D does not contain integer values", name);
  *height = (int32_t)pair->items.items[0]->integer;
  *width = (int32_t)pair->items.items[1]->integer;
  return true;
}

// The options are LiteRT's TfLitePoolParams: the padding, the strides, the filter, and zeros.
static void fuse_max_unpooling(Op *func, Attr attrs) {
  const char *name = "MaxUnpooling2D";
  Attr padding = dict_get(attrs, "padding");
  int32_t options[10] = {attr_is_string(padding, "SAME") ? 1 : 2};
  if (!check_counts(func, name, 2, 1) ||
      !read_pair(func, attrs, "pool_size", &options[3], &options[4]) ||
      !read_pair(func, attrs, "strides", &options[1], &options[2]))
    return;
  if (!attr_is(padding, ATTR_STRING))
    WARN(func, "'padding' attribute for MaxUnpooling2D is not set or not a string");
  else if (!attr_is_string(padding, "SAME") && !attr_is_string(padding, "VALID"))
    WARN(func, "Padding for MaxUnpooling2D must be 'SAME' or 'VALID'");
  else
    implement_with_custom_op(func, str(name), (Str){(const char *)options, sizeof options}, name);
}

// False for an attribute that is no number or string.
static bool add_option(Arena *arena, FlexValue *map, const char *name, Attr attr) {
  FlexValue item = {
      .key = str(name), .integer = attr->integer, .real = attr->real, .text = attr->text};
  item.kind = attr_is_bool(attr)          ? FLEX_BOOL
              : attr->kind == ATTR_INT    ? FLEX_INT
              : attr->kind == ATTR_FLOAT  ? FLEX_FLOAT
              : attr->kind == ATTR_STRING ? FLEX_STRING
                                          : FLEX_NULL;
  vec_push(arena, &map->items, item);
  return item.kind != FLEX_NULL;
}

static void fuse_detection(Arena *arena, Op *func, Attr attrs) {
  static const struct {
    const char *name;
    bool is_float;
  } known[] = {{"max_detections", false},   {"max_classes_per_detection", false},
               {"num_classes", false},      {"nms_score_threshold", true},
               {"nms_iou_threshold", true}, {"y_scale", true},
               {"x_scale", true},           {"h_scale", true},
               {"w_scale", true},           {"use_regular_nms", false}};
  bool fits = check_counts(func, TFL_DETECTION_CODE, 3, 4);
  FlexValue options = {.kind = FLEX_MAP};
  for (int i = 0; fits && i < COUNT_OF(known); i++) {
    Attr attr = dict_get(attrs, known[i].name);
    fits = attr_is(attr, known[i].is_float ? ATTR_FLOAT : ATTR_INT) ||
           WARN(func, "%s attribute is not set or not %s", known[i].name,
                known[i].is_float ? "a float" : "an integer");
    if (fits) add_option(arena, &options, known[i].name, attr);
    if (fits && !known[i].is_float) vec_last(options.items).kind = FLEX_INT;
    attrs = dict_with(attrs, known[i].name, NULL);
  }
  if (!fits) return;
  FOR_EACH(attr, attrs->entries) add_option(arena, &options, attr.name, attr.value);
  implement_with_custom_op(func, str(TFL_DETECTION_CODE), flex_encode(arena, &options),
                           TFL_DETECTION_CODE);
}

static void fuse_custom_op(Arena *arena, Op *func, Str name, Attr attrs) {
  FlexValue options = {.kind = FLEX_MAP};
  bool fits = true;
  FOR_EACH(attr, dict_with(attrs, "tfl_fusable_op", NULL)->entries)
    fits &= add_option(arena, &options, attr.name, attr.value) ||
            WARN(func, "the option '%s' is no number or string", attr.name);
  if (fits) implement_with_custom_op(func, name, flex_encode(arena, &options), NULL);
}

static void fuse_composite(Arena *arena, Op *func, Attr implements) {
  bool has_attrs = attr_is_dialect(implements, TF_FUNC_ATTR);
  Str name = has_attrs ? tf_func_attr_symbol(implements)->text : implements->text;
  Attr attrs = has_attrs ? tf_func_attr_dict(implements) : func->context->empty_dict;
  bool is_ranked = true;
  FOR_EACH(type, func_type(func)->inputs) is_ranked &= type_is_ranked(type);
  if (str_is(name, "embedding_matmul"))
    fuse_embedding(func);
  else if (str_is(name, "non_max_suppression_padded_v2"))
    fuse_padded_nms(func);
  else if (str_is(name, "addons:DenseImageWarp"))
    fuse_image_warp(func);
  else if (str_is(name, "addons:MaxUnpooling2D"))
    fuse_max_unpooling(func, attrs);
  else if (str_is(name, TFL_DETECTION_CODE) && has_attrs)
    fuse_detection(arena, func, attrs);
  else if (attr_is_true(dict_get(attrs, "tfl_fusable_op")))
    fuse_custom_op(arena, func, name, attrs);
  else if (str_is(name, "LSTMCellSimple") || str_is(name, "LayerNormalizedLstmCellSimple"))
    WARN(func, "we cannot fuse this lstm func because %s",
         is_ranked ? "Lingvo's cells are not supported."
                   : "all the inputs have not ranked tensor type.");
}

static bool run_prepare_composites(PassRun *run) {
  FOR_EACH(func, module_funcs(run->scratch, run->op)) {
    Str api = op_string(func, "tf.api_implements");
    if (op_has_attr(func, IMPLEMENTS))
      fuse_composite(run->scratch, func, op_attr(func, IMPLEMENTS));
    else if (str_starts_with(api, "lstm_") || str_starts_with(api, "indy_lstm_"))
      fuse_keras_lstm(run->scratch, func, str_starts_with(api, "indy_"));
  }
  return true;
}

const Pass prepare_composites_pass = {
    .name = "tfl-prepare-composite-funcs-tf",
    .summary = "Replace the bodies of composite functions by the fused ops that they implement",
    .anchor = ON_MODULES,
    .run = run_prepare_composites,
};
