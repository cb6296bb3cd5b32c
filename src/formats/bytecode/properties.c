// Converts between the attributes of a StableHLO op and the properties of its VHLO op.
#include "formats/bytecode/vhlo.h"
#include "text/text.h"

// A splat can claim any length, so no longer list is spelled out.
enum { MAX_AXES = 256 };

// Structures.

static const struct {
  OpId ops[2];
  const char *attr, *mnemonic;
  const char *fields[7]; // In the order of the attribute's parameters.
} structures[] = {
    {{OP_STABLEHLO_dot_general},
     "dot_dimension_numbers",
     "stablehlo.dot",
     {"lhs_batching_dimensions", "rhs_batching_dimensions", "lhs_contracting_dimensions",
      "rhs_contracting_dimensions"}},
    {{OP_STABLEHLO_gather, OP_STABLEHLO_dynamic_gather},
     "dimension_numbers",
     "stablehlo.gather",
     {"offset_dims", "collapsed_slice_dims", "operand_batching_dims", "start_indices_batching_dims",
      "start_index_map", "index_vector_dim"}},
    {{OP_STABLEHLO_scatter},
     "scatter_dimension_numbers",
     "stablehlo.scatter",
     {"update_window_dims", "inserted_window_dims", "input_batching_dims",
      "scatter_indices_batching_dims", "scatter_dims_to_operand_dims", "index_vector_dim"}},
};

static int structure_of(const Op *op) {
  for (int i = 0; op->id && i < COUNT_OF(structures); i++)
    if (op->id == structures[i].ops[0] || op->id == structures[i].ops[1]) return i;
  return -1;
}

// The parts of each list of ConvAxes, in order.
static const char *const conv_fields[3][3] = {
    {"input_batch_dimension", "input_spatial_dimensions", "input_feature_dimension"},
    {"kernel_spatial_dimensions", "kernel_input_feature_dimension",
     "kernel_output_feature_dimension"},
    {"output_batch_dimension", "output_spatial_dimensions", "output_feature_dimension"}};

static const char *const algorithm_fields[] = {
    "lhs_precision_type",          "rhs_precision_type",  "accumulation_type",
    "lhs_component_count",         "rhs_component_count", "num_primitive_operations",
    "allow_imprecise_accumulation"};

static bool is_convolution(const Op *op) {
  return op->id == OP_STABLEHLO_convolution || op->id == OP_STABLEHLO_dynamic_conv;
}

static bool is_one_of(const char *name, const char *names) {
  size_t size = strlen(name);
  for (const char *at = names; (at = strstr(at, name)); at++)
    if ((at == names || at[-1] == ' ') && (!at[size] || at[size] == ' ')) return true;
  return false;
}

#define UNIT_PROPERTIES "use_global_device_ids has_dynamic_root"

Attr hlo_text_attr(Context *context, const char *mnemonic, const char *text) {
  return attr_dialect(context, format(context->arena, "stablehlo.%s", mnemonic),
                      ATTR_LIST(attr_string(context, text)));
}

static Attr tf32_attr(Context *context) {
  return attr_type(type_dialect(context, TF32_TYPE, NO_TYPES, NULL));
}

Attr hlo_text_fields(Arena *scratch, Attr attr) {
  Context *context = attr->context;
  Buffer text = {.arena = scratch};
  buffer_putc(&text, '{');
  // The parser knows no tf32, so it is read as a string.
  for (Str rest = attr->items.items[0]->text; rest.size;) {
    if (str_consume(&rest, "tf32")) {
      buffer_puts(&text, "\"tf32\"");
    } else {
      buffer_putc(&text, *rest.data);
      rest = str_slice(rest, 1, rest.size);
    }
  }
  buffer_putc(&text, '}');
  context->muted++;
  Attr fields = text_parse_attr(context, buffer_str(&text));
  context->muted--;
  FOR_EACH(field, fields ? fields->entries : NO_ATTRS)
    if (attr_is_string(field.value, "tf32"))
      fields = dict_with(fields, field.name, tf32_attr(context));
  return fields;
}

// Defaults.

static Attr window_default(Arena *scratch, const Op *op, const char *name) {
  Context *context = op->context;
  int rank = op->operands.count ? operand_type(op, 0)->rank - (is_convolution(op) ? 2 : 0) : -1;
  if (rank < 0 || rank > MAX_AXES) return NULL;
  Ints zeros = ints_filled(scratch, rank, 0);
  if (!strcmp(name, "padding")) return hlo_padding(context, zeros, zeros);
  if (!strcmp(name, "window_reversal")) return attr_dense_int_array(context, DT_BOOL, zeros);
  return hlo_list(context, ints_filled(scratch, rank, 1));
}

Attr vhlo_default(Arena *scratch, const Op *op, const char *name) {
  static const struct {
    const char *value, *names;
  } defaults[] = {
      {"\"\"", "sym_visibility backend_config infeed_config outfeed_config"},
      {"[]", "arg_attrs res_attrs called_computations operand_layouts result_layouts "
             "output_operand_aliases result_tilings layout"},
      {"{}", "composite_attributes"},
      {"false", "has_side_effect indices_are_sorted unique_indices is_stable is_host_transfer "
                "lower " UNIT_PROPERTIES},
      {"array<i64>", "known_expanding_dimensions known_nonexpanding_dimensions"},
      {"dense<> : tensor<0xi64>", "source_target_pairs"},
      {"[#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]", "precision_config"},
      {"#stablehlo<comparison_type NOTYPE>", "compare_type"},
      {"#stablehlo.result_accuracy<mode = #stablehlo.result_accuracy_mode<DEFAULT>>",
       "result_accuracy"},
      {"none", "lhs_precision_type rhs_precision_type accumulation_type lhs_component_count "
               "rhs_component_count num_primitive_operations allow_imprecise_accumulation"},
      {"1 : i32", "api_version"},
      {"0 : i32", "version"},
      {"0 : i64", "channel_id channel_type"},
      {"-1 : i64", "dimension"},
  };
  const AttrDecl *decl = attr_decl(op->info, name);
  if (decl && decl->role == ATTR_REQUIRED && !decl->default_text) return NULL;
  for (int i = 0; i < COUNT_OF(defaults); i++)
    if (is_one_of(name, defaults[i].names)) return attr_literal(op->context, defaults[i].value);
  return is_one_of(name, "padding window_reversal window_dimensions window_strides lhs_dilation "
                         "rhs_dilation base_dilations window_dilations")
             ? window_default(scratch, op, name)
             : NULL;
}

// From properties.

// Removes a property from the list. NULL if it is absent.
static Attr take(NamedAttrs properties, const char *name) {
  for (int i = 0; i < properties.count; i++) {
    Attr value = properties.items[i].value;
    if (!value || strcmp(properties.items[i].name, name) != 0) continue;
    properties.items[i].value = NULL;
    return value;
  }
  return NULL;
}

static Attr as_list(Arena *scratch, Attr value) {
  if (!attr_is(value, ATTR_DENSE) || value->type->rank != 1 || dense_count(value) > MAX_AXES ||
      (dense_dtype(value) != DT_I64 && dense_dtype(value) != DT_BOOL))
    return value;
  return attr_dense_int_array(value->context, dense_dtype(value), attr_ints(scratch, value));
}

static Attr as_symbol(Attr value) {
  return attr_is(value, ATTR_STRING) ? attr_symbol(value->context, value->text) : value;
}

static Attr attr_of_property(Arena *scratch, const char *name, Attr value) {
  if (is_one_of(name, "callee decomposition")) return as_symbol(value);
  if (!strcmp(name, "called_computations")) {
    Attrs symbols = {0};
    FOR_EACH(item, value->items) vec_push(scratch, &symbols, as_symbol(item));
    return attr_array(value->context, symbols);
  }
  if (is_one_of(name, UNIT_PROPERTIES) && attr_is_true(value)) return attr_unit(value->context);
  return is_one_of(name, "value padding replica_groups source_target_pairs")
             ? value
             : as_list(scratch, value);
}

// Appends a list or a single axis. An absent list is empty.
static bool take_axes(Arena *scratch, NamedAttrs properties, const char *name, Ints *axes) {
  Attr value = as_list(scratch, take(properties, name));
  if (attr_is(value, ATTR_INT))
    vec_push(scratch, axes, value->integer);
  else if (attr_is(value, ATTR_DENSE_ARRAY))
    vec_extend(scratch, axes, attr_ints(scratch, value));
  else
    return !value;
  return true;
}

static bool join_structure(Arena *scratch, Op *op, NamedAttrs properties, int kind) {
  Attrs params = {0};
  for (const char *const *field = structures[kind].fields; *field; field++) {
    Ints axes = {0};
    bool is_number = !strcmp(*field, "index_vector_dim");
    if (!take_axes(scratch, properties, *field, &axes) || (is_number && axes.count != 1))
      return false;
    vec_push(scratch, &params,
             is_number ? attr_i64(op->context, axes.items[0]) : attr_int_array(op->context, axes));
  }
  op_set_attr(op, structures[kind].attr,
              attr_dialect(op->context, structures[kind].mnemonic, params));
  return true;
}

static bool join_conv_axes(Arena *scratch, Op *op, NamedAttrs properties) {
  Ints lists[3] = {{0}};
  for (int i = 0; i < 3; i++) {
    for (int part = 0; part < 3; part++)
      if (!take_axes(scratch, properties, conv_fields[i][part], &lists[i])) return false;
    if (lists[i].count < 2 || lists[i].count > MAX_RANK || !is_permutation(lists[i])) return false;
  }
  ConvAxes axes = {lists[0], lists[1], lists[2]};
  op_set_attr(op, "dimension_numbers", hlo_conv_attr(op->context, &stablehlo_dialect, axes));
  // The first version of dynamic_conv has it beside the operand that it stands for.
  if (op->id == OP_STABLEHLO_dynamic_conv) take(properties, "padding");
  return true;
}

static void join_algorithm(Arena *scratch, Op *op, NamedAttrs properties) {
  Buffer text = {.arena = scratch};
  for (int i = 0; i < COUNT_OF(algorithm_fields); i++) {
    const char *name = algorithm_fields[i];
    Attr value = take(properties, name);
    if (!value || value == vhlo_default(scratch, op, name)) continue;
    buffer_printf(&text, "%s%s = ", text.size ? ", " : "", name);
    if (attr_is_number(value, DT_I64))
      buffer_printf(&text, "%lld", (long long)value->integer);
    else
      buffer_puts(&text, value == tf32_attr(op->context) ? "tf32" : attr_text(value));
  }
  if (text.size)
    op_set_attr(op, "algorithm",
                hlo_text_attr(op->context, "dot_algorithm", buffer_str(&text).data));
}

static void join_channel(Arena *scratch, Op *op, NamedAttrs properties) {
  Attr id = take(properties, "channel_id"), type = take(properties, "channel_type");
  if (!id || !(type || id->integer)) return;
  const char *text = format(scratch, "handle = %lld, type = %lld", (long long)id->integer,
                            type ? (long long)type->integer : 0);
  op_set_attr(op, "channel_handle", hlo_text_attr(op->context, "channel_handle", text));
}

bool vhlo_set_properties(Arena *scratch, Op *op, NamedAttrs properties) {
  if (!properties.count) return true;
  int structure = structure_of(op);
  if (structure >= 0 && !join_structure(scratch, op, properties, structure)) return false;
  if (is_convolution(op) && !join_conv_axes(scratch, op, properties)) return false;
  if (op->id == OP_STABLEHLO_dot_general) join_algorithm(scratch, op, properties);
  join_channel(scratch, op, properties);
  // A custom call has both lists of layouts, or neither.
  bool has_layouts = false;
  FOR_EACH(property, properties)
    has_layouts |= str_ends_with(str(property.name), "_layouts") && property.value->items.count;
  NamedAttrs attrs = op->attrs->entries;
  FOR_EACH(property, properties) {
    if (!property.value) continue;
    Attr value = attr_of_property(scratch, property.name, property.value);
    bool is_default = value == vhlo_default(scratch, op, property.name) ||
                      (!strcmp(property.name, "precision_config") && !value->items.count);
    if (!is_default || op_has_attr(op, property.name) ||
        (has_layouts && str_ends_with(str(property.name), "_layouts")))
      vec_push(scratch, &attrs, (NamedAttr){property.name, value});
  }
  op_set_attrs(op, attr_dict(op->context, attrs));
  return true;
}

// To properties.

static Attr loose_field(Arena *scratch, Attr field) {
  return attr_is(field, ATTR_INT) ? field : hlo_list(field->context, attr_ints(scratch, field));
}

static void add_conv_fields(Arena *scratch, const Op *op, NamedAttrs *loose) {
  ConvAxes axes = hlo_conv_axes(scratch, op);
  Ints lists[3] = {axes.input, axes.kernel, axes.output};
  for (int i = 0; i < 3; i++) {
    for (int part = 0, at = 0; part < 3; part++) {
      const char *name = conv_fields[i][part];
      bool is_list = str_ends_with(str(name), "dimensions");
      int count = is_list ? lists[i].count - 2 : 1;
      Attr value = is_list ? hlo_list(op->context, SUBLIST(lists[i], at, count))
                           : attr_i64(op->context, lists[i].items[at]);
      vec_push(scratch, loose, (NamedAttr){name, value});
      at += count;
    }
  }
}

Attr vhlo_loose_attrs(Arena *scratch, const Op *op) {
  NamedAttrs loose = {0};
  int structure = structure_of(op);
  FOR_EACH(attr, op->attrs->entries) {
    bool is_channel =
        !strcmp(attr.name, "channel_handle") && hlo_attr_is(attr.value, "channel_handle");
    bool is_algorithm = op->id == OP_STABLEHLO_dot_general && !strcmp(attr.name, "algorithm");
    Attr fields = is_channel || is_algorithm ? hlo_text_fields(scratch, attr.value) : op->attrs;
    if (!fields) return NULL;
    if (is_channel) {
      bool has_type = is_one_of(op_short_name(op), "send recv");
      vec_extend(scratch, &loose,
                 ATTRS({"channel_id", dict_get(fields, "handle")},
                       {"channel_type", has_type ? dict_get(fields, "type") : NULL}));
    } else if (is_algorithm) {
      vec_extend(scratch, &loose, fields->entries);
    } else if (structure >= 0 && !strcmp(attr.name, structures[structure].attr)) {
      for (int i = 0; i < attr.value->items.count; i++)
        vec_push(scratch, &loose,
                 (NamedAttr){structures[structure].fields[i],
                             loose_field(scratch, attr.value->items.items[i])});
    } else if (is_convolution(op) && !strcmp(attr.name, "dimension_numbers")) {
      add_conv_fields(scratch, op, &loose);
    } else {
      if (is_one_of(attr.name, UNIT_PROPERTIES)) attr.value = attr_bool(op->context, true);
      vec_push(scratch, &loose, attr);
    }
  }
  return attr_dict(op->context, loose);
}
