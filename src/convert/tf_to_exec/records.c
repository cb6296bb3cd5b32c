// Lowers the ops that read and write records, sounds and images.
#include "convert/to_exec/patterns.h"
#include "dialects/tf_type/attrs.h"

// TensorFlow's six parsers of Examples name their parts alike: `dense_keys`, `context_dense_keys`,
// `feature_list_dense_keys`. A group is the features of one such prefix and one layout.
typedef struct {
  const char *prefix, *layout;
  const char *results[3]; // In the order of exec.parse_examples.
} FeatureGroup;

static const FeatureGroup feature_groups[] = {
    {"", "dense", {"values"}},
    {"", "sparse", {"values", "indices", "shapes"}},
    {"", "ragged", {"values", "row_splits"}},
    {"context_", "dense", {"values"}},
    {"context_", "sparse", {"values", "indices", "shapes"}},
    {"context_", "ragged", {"values", "row_splits"}},
    {"feature_list_", "dense", {"values", "lengths"}},
    {"feature_list_", "sparse", {"values", "indices", "shapes"}},
    {"feature_list_", "ragged", {"values", "outer_splits", "inner_splits"}},
};

static bool is_list(const FeatureGroup *group) { return !strcmp(group->prefix, "feature_list_"); }
static bool is_dense(const FeatureGroup *group) { return !strcmp(group->layout, "dense"); }

static const char *part_name(Arena *scratch, const FeatureGroup *group, const char *part) {
  return format(scratch, "%s%s_%s", group->prefix, group->layout, part);
}

// Empty if this version of the op has no such operands or results.
static Values part_of(Arena *scratch, const Op *op, const FeatureGroup *group, const char *part) {
  return op_group(op, part_name(scratch, group, part));
}

// Vectors of strings, from an attribute or from operands.
static Values strings_named(Builder *builder, Arena *scratch, const Op *op, const char *name) {
  Values vectors = {0};
  FOR_EACH(value, op_group(op, name)) vec_push(scratch, &vectors, exec_flatten(builder, value));
  if (!attr_decl(op->info, name)) return vectors;
  Strs texts = {0};
  FOR_EACH(item, op_attr(op, name)->items) vec_push(scratch, &texts, item->text);
  vec_push(scratch, &vectors, tf_const_strings(builder, texts));
  return vectors;
}

static Value *join_vectors(Builder *builder, Arena *scratch, Values vectors) {
  Values operands = VALUES(exec_int(builder, 0), tf_const_strings(builder, (Strs){0}));
  vec_extend(scratch, &operands, vectors);
  return build(builder, OP_EXEC_concat, operands, NULL, NO_ATTRS);
}

// For each dense feature list, whether it may be missing. Older ops list the keys that may.
static Value *may_be_missing(Builder *builder, Arena *scratch, const Op *op, Values keys) {
  const char *name = "feature_list_dense_missing_assumed_empty";
  if (op_is(op, OP_TF_ParseSequenceExampleV2)) return op_named(op, name);
  Value *listed = join_vectors(builder, scratch, strings_named(builder, scratch, op, name));
  Value *column = exec_column(builder, join_vectors(builder, scratch, keys));
  return exec_reduce(builder, EXEC(builder, equal, column, listed), exec_int(builder, 1), "max");
}

// Whether each part has an item for each feature of the group, and the shapes have ranks.
static bool is_complete(Arena *scratch, const Op *op, const FeatureGroup *group) {
  int count = part_of(scratch, op, group, "values").count;
  for (int i = 1; i < 3 && group->results[i]; i++) {
    int given = part_of(scratch, op, group, group->results[i]).count;
    if (given != count && (given || !is_dense(group))) return false;
  }
  if (!count || !is_dense(group)) return true;
  Attrs shapes = op_attr(op, part_name(scratch, group, "shapes"))->items;
  FOR_EACH(shape, shapes)
    if (!dims_attr(shape)) return false;
  return shapes.count == count &&
         (is_list(group) || part_of(scratch, op, group, "defaults").count == count);
}

// The parts of an exec.parse_examples.
typedef struct {
  Attrs features;
  Values keys, fallbacks;
  Types types;
  Values replaced; // For each result, the one of the tf op, or NULL.
} ExampleParser;

static void add_group(Builder *builder, Arena *scratch, const Op *op, const FeatureGroup *group,
                      ExampleParser *parser) {
  Context *context = op->context;
  Values values = part_of(scratch, op, group, "values");
  if (!values.count) return;
  Values keys = strings_named(builder, scratch, op, part_name(scratch, group, "keys"));
  vec_extend(scratch, &parser->keys, keys);
  vec_extend(scratch, &parser->fallbacks, part_of(scratch, op, group, "defaults"));
  Value *optional =
      is_list(group) && is_dense(group) ? may_be_missing(builder, scratch, op, keys) : NULL;
  Attr shapes = is_dense(group) ? op_attr(op, part_name(scratch, group, "shapes")) : NULL;
  for (int i = 0; i < values.count; i++) {
    if (optional) vec_push(scratch, &parser->fallbacks, exec_item(builder, optional, i));
    NamedAttrs feature = ATTRS({"layout", attr_string(context, group->layout)},
                               {"is_list", is_list(group) ? attr_bool(context, true) : NULL},
                               {"dims", shapes ? dims_attr(shapes->items.items[i]) : NULL});
    vec_push(scratch, &parser->features, attr_dict(context, feature));
    for (int k = 0; k < 3 && group->results[k]; k++) {
      Values results = part_of(scratch, op, group, group->results[k]);
      vec_push(scratch, &parser->replaced, results.count ? results.items[i] : NULL);
      vec_push(scratch, &parser->types,
               k ? type_unranked(type_of_dtype(context, DT_I64)) : any_like(values.items[i]));
    }
  }
}

PATTERN(parse_examples) {
  for (int i = 0; i < COUNT_OF(feature_groups); i++)
    if (!is_complete(scratch, op, &feature_groups[i])) return false;
  ExampleParser parser = {0};
  for (int i = 0; i < COUNT_OF(feature_groups); i++)
    add_group(builder, scratch, op, &feature_groups[i], &parser);
  Values operands = VALUES(op_operand(op, 0), join_vectors(builder, scratch, parser.keys));
  vec_extend(scratch, &operands, parser.fallbacks);
  Op *parse = build_op(builder, OP_EXEC_parse_examples, operands, parser.types,
                       ATTRS({"features", attr_array(op->context, parser.features)}));
  Values results = {NEW_ARRAY(scratch, Value *, op->results.count), op->results.count, 0};
  FOR_EACH(result, parse->results) {
    const Value *replaced = parser.replaced.items[result->index];
    if (replaced) results.items[replaced->index] = as_type_of(builder, result, replaced);
  }
  return op_replace(op, results);
}

PATTERN(parse_csv) {
  Op *parse = build_op(builder, OP_EXEC_parse_csv, op->operands, types_of(scratch, op->results),
                       rule_inherit(scratch, op, OP_EXEC_parse_csv, NO_ATTRS));
  return op_replace(op, parse->results);
}

static int64_t next_power_of_two(int64_t size) {
  return INT64_C(1) << (64 - __builtin_clzll((uint64_t)size - 1));
}

#include "convert/tf_to_exec/records.rules.inc"
