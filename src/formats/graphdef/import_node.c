// One node becomes one op: an island around a `tf` op, or a control flow op of the executor.
#include "dialects/tf/tf.h"
#include "dialects/tf_executor/tf_executor.h"
#include "dialects/tf_type/attrs.h"
#include "formats/graphdef/importer.h"

enum { MAX_OUTPUTS = 1 << 16 };

// How the nodes of one TensorFlow op are imported.
typedef struct {
  const OpInfo *layout; // Its operands, results and defaults. NULL if nothing declares the op.
  const OpInfo *info;   // What it becomes.
  NamedAttrs implied;   // Attributes that the op gets besides those of the node.
} OpLayout;

typedef struct {
  Importer *importer;
  const Tf__Node *proto;
  const OpLayout *op;
  NamedAttrs attrs;
} NodeView;

static const struct {
  const char *name;
  OpId id;
} executor_ops[] = {
    {"Switch", OP_TF_EXECUTOR_Switch},
    {"RefSwitch", OP_TF_EXECUTOR_Switch},
    {"_SwitchN", OP_TF_EXECUTOR__SwitchN},
    {"Merge", OP_TF_EXECUTOR_Merge},
    {"RefMerge", OP_TF_EXECUTOR_Merge},
    {"Enter", OP_TF_EXECUTOR_Enter},
    {"RefEnter", OP_TF_EXECUTOR_Enter},
    {"Exit", OP_TF_EXECUTOR_Exit},
    {"RefExit", OP_TF_EXECUTOR_Exit},
    {"NextIteration", OP_TF_EXECUTOR_NextIteration_Source},
    {"RefNextIteration", OP_TF_EXECUTOR_NextIteration_Source},
    {"LoopCond", OP_TF_EXECUTOR_LoopCond},
    {"ControlTrigger", OP_TF_EXECUTOR_ControlTrigger},
};

static const char *unless_empty(const char *text) { return *text ? text : NULL; }

static const OpInfo *layout_of_op_def(Importer *importer, const Tf__OpDef *def) {
  if (def->n_output_arg > MAX_OUTPUTS) return NULL;
  ValueDecl *results = NEW_ARRAY(importer->arena, ValueDecl, def->n_output_arg + 1);
  for (size_t i = 0; i < def->n_output_arg; i++) {
    const Tf__OpDef__Arg *arg = def->output_arg[i];
    bool is_list = *arg->number_attr || *arg->type_list_attr;
    results[i] = (ValueDecl){
        .name = arg->name,
        .type_attr = unless_empty(*arg->type_list_attr ? arg->type_list_attr : arg->type_attr),
        .count_attr = unless_empty(arg->number_attr),
        .arity = is_list ? ARITY_VARIADIC : ARITY_ONE,
        .dtype = (unsigned)arg->type < DT_COUNT ? (DType)arg->type : DT_INVALID,
        .is_ref = arg->is_ref};
  }
  // A function may have more results than `result_count` holds, so this list ends in a blank one.
  return arena_copy(importer->arena, &(OpInfo){.results = results}, sizeof(OpInfo));
}

static int layout_group_count(const OpInfo *layout) {
  int count = layout->result_count;
  while (!layout->id && layout->results[count].name) count++;
  return count;
}

static bool declare_custom_op(Importer *importer, Str bytes, OpLayout *op) {
  Tf__OpDef *def = proto_unpack(importer->arena, &tf__op_def__descriptor, bytes, importer->error);
  if (!def) return false;
  op->layout = layout_of_op_def(importer, def);
  for (size_t i = 0; i < def->n_attr; i++) {
    Tf__AttrEntry entry = {.key = def->attr[i]->name, .value = def->attr[i]->default_value};
    if (!import_attrs(importer, (Tf__AttrEntry *[]){&entry}, 1, "", false, &op->implied))
      return false;
  }
  return true;
}

static void imply(Importer *importer, OpLayout *op, const char *name, Attr value) {
  vec_push(importer->arena, &op->implied, (NamedAttr){name, value});
}

// The dialect has one op for a stateful and a stateless If, While or Case.
static void merge_stateless_form(Importer *importer, Str name, OpLayout *op) {
  Context *context = importer->context;
  bool is_stateless = str_consume(&name, "Stateless");
  OpId id = str_is(name, "If")      ? OP_TF_If
            : str_is(name, "While") ? OP_TF_While
            : str_is(name, "Case")  ? OP_TF_Case
                                    : 0;
  if (!id) return;
  op->layout = op->info = op_info_of(context, id);
  imply(importer, op, "is_stateless", attr_bool(context, is_stateless));
  // Nothing says that the shapes stay the same from one iteration to the next.
  if (id == OP_TF_While) imply(importer, op, "shape_invariant", attr_unit(context));
}

static const OpLayout *op_layout(Importer *importer, Str name) {
  OpLayout *op = strmap_get(&importer->op_layouts, name);
  if (op) return op;
  Context *context = importer->context;
  op = NEW(importer->arena, OpLayout);
  op->info = op_info_named(context, str(format(importer->arena, "tf.%.*s", STR_ARG(name))));
  const Tf__OpDef *function = library_signature(importer, name);
  const Str *op_def = strmap_get(&importer->op_defs, name);
  if (function) {
    op->layout = layout_of_op_def(importer, function);
    op->info = op_info_of(context, OP_TF_LegacyCall);
    imply(importer, op, "f", symbol_ref(library_function(importer, name)));
  } else if (op->info->id && !op->info->region_count) {
    op->layout = op->info;
    merge_stateless_form(importer, name, op);
    for (int i = 0; i < COUNT_OF(executor_ops); i++)
      if (str_is(name, executor_ops[i].name)) op->info = op_info_of(context, executor_ops[i].id);
  } else if (op_def && !declare_custom_op(importer, *op_def, op)) {
    return NULL;
  }
  if (!op->layout) vec_push(importer->arena, &importer->unknown_ops, name);
  strmap_put(&importer->op_layouts, name, op);
  return op;
}

// The node's attribute, else the op's default, else NULL.
static Attr node_attr(const NodeView *node, const char *name) {
  for (int i = node->attrs.count - 1; i >= 0; i--)
    if (!strcmp(node->attrs.items[i].name, name)) return node->attrs.items[i].value;
  const AttrDecl *decl = attr_decl(node->op->layout, name);
  return decl && decl->default_text ? attr_literal(node->importer->context, decl->default_text)
                                    : NULL;
}

static bool fail_attr(const NodeView *node, const char *name) {
  return fail(node->importer->error, "its attribute '%s' is missing or invalid", name);
}

static bool group_length(const NodeView *node, const ValueDecl *group, int *length) {
  *length = 1;
  if (group->arity == ARITY_ONE) return true;
  const char *name = group->count_attr ? group->count_attr : group->type_attr;
  Attr attr = name ? node_attr(node, name) : NULL;
  // Where an op has several lists, a length may default to 0, which a SavedModel then leaves out.
  if (!attr && group->count_attr &&
      node->op->layout->traits & (TRAIT_OPERAND_SEGMENTS | TRAIT_RESULT_SEGMENTS))
    attr = attr_i64(node->importer->context, 0);
  if (!attr_is(attr, group->count_attr ? ATTR_INT : ATTR_ARRAY))
    return fail_attr(node, name ? name : group->name);
  int64_t count = group->count_attr ? attr->integer : attr->items.count;
  if (count < 0 || count > MAX_OUTPUTS)
    return fail(node->importer->error, "'%s' may have 0 to %d tensors, not %lld", group->name,
                MAX_OUTPUTS, (long long)count);
  *length = (int)count;
  return true;
}

static bool add_group_types(const NodeView *node, const ValueDecl *group, Types *types) {
  Context *context = node->importer->context;
  int length;
  if (!group_length(node, group, &length)) return false;
  for (int i = 0; i < length; i++) {
    Attr attr = group->type_attr ? node_attr(node, group->type_attr) : NULL;
    if (attr && i < attr->items.count) attr = attr->items.items[i];
    if (!group->dtype && !attr_is(attr, ATTR_TYPE))
      return fail_attr(node, group->type_attr ? group->type_attr : group->name);
    DType dtype = attr_is(attr, ATTR_TYPE) ? attr->type->dtype : group->dtype;
    Type element = (group->is_ref ? type_ref_of_dtype : type_of_dtype)(context, dtype);
    vec_push(node->importer->arena, types, type_unranked(element));
  }
  return true;
}

static void apply_shapes(Attr shapes, Types types) {
  if (!attr_is(shapes, ATTR_ARRAY) || shapes->items.count != types.count) return;
  for (int i = 0; i < types.count; i++)
    if (attr_is_dialect(shapes->items.items[i], TF_SHAPE_ATTR) && !type_is_ranked(types.items[i]))
      types.items[i] = tf_shape_attr_type(shapes->items.items[i], types.items[i]->element);
}

// Some attributes of a node live on in its result types.
static void refine_types(const NodeView *node, Types types) {
  OpId id = node->op->info->id;
  Attr shape = node_attr(node, "shape"), dtype = node_attr(node, "dtype");
  if (!attr_is_dialect(shape, TF_SHAPE_ATTR)) shape = NULL;
  if (id == OP_TF_Const) {
    Attr value = node_attr(node, "value"); // The verifier reports one that is no tensor.
    if (value && value->type && type_is_shaped(value->type)) types.items[0] = value->type;
  } else if (id == OP_TF_VarHandleOp && shape && attr_is(dtype, ATTR_TYPE)) {
    types.items[0] = tf_resource_type(tf_shape_attr_type(shape, dtype->type));
  } else if (shape && (id == OP_TF_Placeholder || id == OP_TF_PlaceholderWithDefault ||
                       id == OP_TF_VariableV2)) {
    Type type = tf_shape_attr_type(shape, types.items[0]->element);
    if (type->rank || !scalar_means_unknown(node->importer)) types.items[0] = type;
  } else if ((id == OP_TF_TensorListReserve || id == OP_TF_EmptyTensorList) &&
             attr_is(node_attr(node, "element_dtype"), ATTR_TYPE)) {
    types.items[0] = tf_variant_type(type_unranked(node_attr(node, "element_dtype")->type));
  } else if (id == OP_TF_If || id == OP_TF_While || id == OP_TF_Case) {
    apply_shapes(node_attr(node, "output_shapes"), types);
  }
  if (node->importer->trusts_output_shapes) apply_shapes(node_attr(node, "_output_shapes"), types);
}

static bool add_segment_sizes(NodeView *node, const char *name, const ValueDecl *groups,
                              int count) {
  Ints sizes = {0};
  for (int i = 0, length; i < count; i++) {
    if (!group_length(node, &groups[i], &length)) return false;
    vec_push(node->importer->arena, &sizes, length);
  }
  Attr attr = attr_dense_int_array(node->importer->context, DT_I32, sizes);
  vec_push(node->importer->arena, &node->attrs, (NamedAttr){name, attr});
  return true;
}

static bool is_kept(const NodeView *node, const char *name) {
  const AttrDecl *decl = attr_decl(node->op->layout, name);
  return decl ? decl->role != ATTR_DERIVED : strcmp(name, "_output_shapes") != 0;
}

static bool add_all_segment_sizes(NodeView *node) {
  const OpInfo *info = node->op->info;
  return (!(info->traits & TRAIT_OPERAND_SEGMENTS) ||
          add_segment_sizes(node, "operandSegmentSizes", info->operands, info->operand_count)) &&
         (!(info->traits & TRAIT_RESULT_SEGMENTS) ||
          add_segment_sizes(node, "resultSegmentSizes", info->results, info->result_count));
}

static bool finish_attrs(NodeView *node) {
  const OpInfo *info = node->op->info;
  Importer *importer = node->importer;
  if (!add_all_segment_sizes(node)) return false;
  // Once a resource is in a function, the name of its node no longer tells which it is.
  Attr shared_name = node_attr(node, "shared_name");
  if (attr_decl(info, "shared_name") && attr_is_string(shared_name, ""))
    vec_push(importer->arena, &node->attrs,
             (NamedAttr){"shared_name", attr_string(importer->context, node->proto->name)});
  if (*node->proto->device)
    vec_push(importer->arena, &node->attrs,
             (NamedAttr){"device", attr_string(importer->context, node->proto->device)});
  for (int i = 0; i < node->attrs.count; i++)
    if (!is_kept(node, node->attrs.items[i].name)) node->attrs.items[i].value = NULL;
  return true;
}

// TensorFlow's own MLIR has no defaults for these ops, and must be able to read what we print.
static Op *spell_out_defaults(Op *op) {
  if (op->id != OP_TF_StatefulPartitionedCall && op->id != OP_TF_TPUReplicateMetadata) return op;
  for (int i = 0; i < op->info->attr_count; i++) {
    const AttrDecl *decl = &op->info->attrs[i];
    if (decl->role != ATTR_DERIVED) op_set_attr(op, decl->name, op_attr(op, decl->name));
  }
  return op;
}

static Op *build_node(const NodeView *node, Builder *builder, OpState state, Values controls) {
  Arena *arena = node->importer->arena;
  if (state.info->dialect != &tf_executor_dialect)
    return island_wrap(builder, spell_out_defaults(op_create(builder->context, &state)), controls);
  vec_extend(arena, &state.operands, controls);
  if (state.info->id == OP_TF_EXECUTOR_NextIteration_Source)
    vec_push(arena, &state.results, token_type(builder->context));
  if (state.info->id == OP_TF_EXECUTOR_LoopCond)
    state.results.items[0] = type_with_dims(state.results.items[0], NO_INTS);
  vec_push(arena, &state.results, control_type(builder->context));
  return builder_insert(builder, op_create(builder->context, &state));
}

static bool view_node(Importer *importer, const NodeEntry *entry, NodeView *node) {
  const Tf__Node *proto = entry->proto;
  *node = (NodeView){importer, proto, op_layout(importer, str(proto->op)), {0}};
  if (!node->op) return false;
  vec_extend(importer->arena, &node->attrs, node->op->implied);
  return import_attrs(importer, proto->attr, proto->n_attr, "",
                      entry->bytes.size >= LASTING_NODE_SIZE, &node->attrs);
}

// Gives where each group of outputs starts, and where the last ends.
static const int *add_output_types(const NodeView *node, Types *types) {
  int group_count = layout_group_count(node->op->layout);
  int *starts = NEW_ARRAY(node->importer->arena, int, group_count + 1);
  for (int i = 0; i < group_count; i++) {
    if (!add_group_types(node, &node->op->layout->results[i], types)) return NULL;
    starts[i + 1] = types->count;
  }
  refine_types(node, *types);
  return starts;
}

bool node_output_types(Importer *importer, NodeEntry *entry, Types *types) {
  NodeView node;
  if (!node_proto(importer, entry) || !view_node(importer, entry, &node)) return false;
  if (!node.op->layout) return fail(importer->error, "TensorFlow has no op %s", entry->proto->op);
  return add_output_types(&node, types);
}

bool import_node(Importer *importer, Builder *builder, const NodeEntry *entry, Values inputs,
                 Values controls, ImportedNode *imported) {
  NodeView node;
  if (!view_node(importer, entry, &node)) return false;
  const OpInfo *layout = node.op->layout;
  if (!layout || !builder) return true;

  Types types = {0};
  const int *starts = add_output_types(&node, &types);
  if (!starts || !finish_attrs(&node)) return false;
  OpState state = {.info = node.op->info,
                   .loc = loc_name(importer->context, entry->name, NULL),
                   .operands = inputs,
                   .results = types,
                   .attrs = node.attrs};
  *imported = (ImportedNode){build_node(&node, builder, state, controls), layout, starts,
                             layout_group_count(layout)};
  return true;
}

bool import_lone_node(Arena *arena, Context *context, const Tf__Node *proto, OpState *state,
                      Error *error) {
  Importer importer = {.context = context, .arena = arena, .error = error};
  NodeView node = {&importer, proto, &(OpLayout){state->info, state->info, {0}}, {0}};
  if (!import_attrs(&importer, proto->attr, proto->n_attr, "", false, &node.attrs) ||
      !add_all_segment_sizes(&node))
    return false;
  state->attrs = node.attrs;
  return true;
}
