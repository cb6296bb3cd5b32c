// A subgraph becomes a function, and each of its operators an op.
#include "dialects/tf/ids.h"
#include "dialects/tf_saved_model/saved_model.h"
#include "dialects/tfl/layers.h"
#include "formats/tflite/elements.h"
#include "formats/tflite/reader.h"

typedef struct {
  Reader *reader;
  int64_t index;
  FlatTables tensors;
  Value **values; // For each tensor that has one yet.
  Builder builder;
  bool is_densifying; // The operator that is being read is a DENSIFY.
} Subgraph;

static bool fail_in_tensor(Reader *reader, FlatTable tensor) {
  return fail_within(reader->error, "tensor '%.*s'", STR_ARG(flat_string(tensor, TENSOR_NAME)));
}

static Attr constant_elements(Reader *reader, FlatTable tensor, Type type) {
  Str bytes = buffer_bytes(reader, flat_int(tensor, TENSOR_BUFFER, DT_U32, 0));
  int64_t external = flat_int(tensor, TENSOR_EXTERNAL_BUFFER, DT_U32, 0);
  if (external && !external_buffer_bytes(reader, external, &bytes)) return NULL;
  FlatTable sparsity = flat_table(tensor, TENSOR_SPARSITY);
  Type stored = quantized_storage_type(type);
  bool is_variable = flat_int(tensor, TENSOR_IS_VARIABLE, DT_U8, 0);
  if (!bytes.size && !sparsity.at && type_element_count(type) != DYNAMIC &&
      (is_variable || !type_element_count(type)) && dtype_class(type_dtype(stored)) != CLASS_OTHER)
    return attr_splat_int(stored,
                          is_uniform_quantized(type) ? quantization_of(type).zero_points[0] : 0);
  if (!bytes.size && !sparsity.at) {
    fail(reader->error, "it is read before anything writes it");
    return NULL;
  }
  // Reading a large buffer for each of its many tensors would take quadratic time.
  Attr known = bytes.size ? map_get(&reader->constants, bytes.data) : NULL;
  if (known && !sparsity.at && known->type == stored) return known;
  if (known) reader->file.allowance -= (int64_t)bytes.size / 16;
  known = decode_elements(reader->arena, stored, bytes, sparsity, reader->error);
  if (bytes.size) map_put(&reader->constants, bytes.data, known);
  return known;
}

static Value *tensor_value(Subgraph *subgraph, int64_t index) {
  Reader *reader = subgraph->reader;
  if (index == -1) return tfl_none(&subgraph->builder);
  FlatTable tensor = flat_at(subgraph->tensors, index);
  if (reader->file.is_damaged) return NULL;
  if (subgraph->values[index]) return subgraph->values[index];
  Type type = read_tensor_type(reader, subgraph->tensors, tensor, true);
  Attr elements = type ? constant_elements(reader, tensor, type) : NULL;
  if (!elements) {
    fail_in_tensor(reader, tensor);
    return NULL;
  }
  FlatTable sparsity = flat_table(tensor, TENSOR_SPARSITY);
  if (sparsity.at) sparse_layouts_add(&reader->sparse, type, sparsity, !subgraph->is_densifying);
  Builder builder = subgraph->builder;
  builder.loc = loc_name(reader->context, flat_string(tensor, TENSOR_NAME), NULL);
  return subgraph->values[index] =
             is_quantized(type) ? build(&builder, OP_TFL_pseudo_qconst, NO_VALUES, type,
                                        ATTRS({"qtype", attr_type(type)}, {"value", elements}))
                                : arith_constant(&builder, elements);
}

static bool tensor_values(Subgraph *subgraph, Ints indices, Values *values) {
  FOR_EACH(index, indices) {
    vec_push(subgraph->reader->arena, values, tensor_value(subgraph, index));
    if (!vec_last(*values)) return false;
  }
  return true;
}

static bool tensor_types(Subgraph *subgraph, Ints indices, Types *types) {
  Reader *reader = subgraph->reader;
  FOR_EACH(index, indices) {
    FlatTable tensor = flat_at(subgraph->tensors, index);
    Type type = read_tensor_type(reader, subgraph->tensors, tensor, false);
    if (!type) return fail_in_tensor(reader, tensor);
    if (reader->view && reader->view->shapes != FILE_SHAPES)
      type =
          type_of_rank(type->element, reader->view->shapes == OTHER_RANKS ? UNRANKED : type->rank);
    vec_push(reader->arena, types, type);
  }
  return !reader->file.is_damaged;
}

// A region that hands its values to a subgraph.
static bool call_in_region(Subgraph *subgraph, Region *region, int64_t index, Types args,
                           Values captured, Types results) {
  Reader *reader = subgraph->reader;
  Builder builder =
      builder_at_end(region_add_block(reader->context, region, args), region->op->loc);
  Values values;
  if (!call_subgraph(reader, &builder, index, args.count ? builder.block->args : captured, results,
                     &values))
    return false;
  build_op(&builder, OP_TFL_yield, values, NO_TYPES, NO_ATTRS);
  return true;
}

// For tensors that may take any shape, whatever the file says, as those of a loop do.
static Types loosened(Arena *arena, Types types) {
  Types loose = {0};
  FOR_EACH(type, types) vec_push(arena, &loose, type_unranked(type_element(type)));
  return loose;
}

static bool add_regions(Subgraph *subgraph, Op *op, FlatTable options, Values captured) {
  Arena *arena = subgraph->reader->arena;
  int64_t first = flat_int(options, 0, DT_I32, 0), second = flat_int(options, 1, DT_I32, 0);
  Types results = types_of(arena, op->results);
  if (op->id == OP_TFL_if)
    return call_in_region(subgraph, op_region(op, 0), first, NO_TYPES, captured, results) &&
           call_in_region(subgraph, op_region(op, 1), second, NO_TYPES, captured, results);
  Types state = loosened(arena, results);
  for (int i = 0; i < state.count; i++)
    if (is_quantized(state.items[i])) state.items[i] = results.items[i];
  Type condition = type_unranked(type_of_dtype(op->context, DT_BOOL));
  return call_in_region(subgraph, op_region(op, 0), first, state, NO_VALUES, TYPES(condition)) &&
         call_in_region(subgraph, op_region(op, 1), second, state, NO_VALUES, state);
}

typedef struct {
  FlatTable table, code, options;
  OpId id;
  Ints inputs, outputs;
  Values operands;
  Types results;
  NamedAttrs attrs;
} Operator;

static void add_attr(Reader *reader, Operator *node, const char *name, Attr value) {
  vec_push(reader->arena, &node->attrs, (NamedAttr){name, value});
}

// Names the state of an operator that is the first to use a variable tensor.
static void keep_state(Subgraph *subgraph, Operator *node, const OpInfo *info, int position) {
  Reader *reader = subgraph->reader;
  const char *name = NULL;
  for (int i = 0; i < node->inputs.count; i++) {
    int64_t index = node->inputs.items[i];
    if (index < 0 || !flat_int(flat_at(subgraph->tensors, index), TENSOR_IS_VARIABLE, DT_U8, 0) ||
        !(value_constant(subgraph->values[index]) ||
          defined_by(subgraph->values[index], OP_TFL_pseudo_qconst)))
      continue;
    name = format(reader->arena, "state_%d_%d", (int)subgraph->index, position);
    if (reader->view && i < info->operand_count)
      vec_push(reader->view->arena, &reader->view->states,
               (TfliteState){
                   subgraph->index, index,
                   tfl_state_variable(reader->view->arena, str(name), info->operands[i].name)});
  }
  if (name) add_attr(reader, node, TFL_KEEPS_STATE, attr_string(reader->context, name));
}

// Fills in what the format leaves out, or keeps elsewhere than the dialect does.
static bool complete(Subgraph *subgraph, Operator *node, int position) {
  Reader *reader = subgraph->reader;
  Context *context = reader->context;
  if (node->id == OP_TFL_custom) {
    Str bytes = flat_bytes(node->table, OPERATOR_CUSTOM_OPTIONS, DT_U8);
    if (!bytes.size) bytes = external_bytes(reader, node->table, OPERATOR_LARGE_OPTIONS_OFFSET);
    reader->file.allowance -= (int64_t)bytes.size;
    add_attr(reader, node, "custom_code", attr_str(context, flat_string(node->code, CODE_CUSTOM)));
    add_attr(reader, node, "custom_option", tfl_attr(context, TFL_BYTES_ATTR, bytes));
    // Converters that do not know its shapes write scalars.
    if (str_is(flat_string(node->code, CODE_CUSTOM), TFL_DETECTION_CODE))
      node->results = loosened(reader->arena, node->results);
  } else if (node->results.count == 1 && (node->id == OP_TFL_bidirectional_sequence_lstm ||
                                          node->id == OP_TFL_bidirectional_sequence_rnn)) {
    vec_push(reader->arena, &node->results, type_unranked(type_element(node->results.items[0])));
  } else if (node->id == OP_TFL_skip_gram || node->id == OP_TFL_embedding_lookup_sparse) {
    node->results = loosened(reader->arena, node->results); // Their sizes depend on the data.
  } else if (node->id == OP_TFL_quantize && node->results.count) {
    add_attr(reader, node, "qtype", attr_type(node->results.items[0]));
  } else if (node->id == OP_TFL_pad && node->operands.count == 3) {
    node->id = OP_TFL_padv2;
  } else if (node->id == OP_TFL_lstm && node->results.count == 4) {
    node->id = OP_TFL_basic_lstm;
  } else if (node->id == OP_TFL_reshape && node->operands.count == 1) {
    Ints dims = flat_ints(reader->arena, node->options, 0, DT_I32);
    if (ints_equal(dims, INTS(0))) dims.count = 0;
    vec_push(reader->arena, &node->operands, tfl_i32_vector(&subgraph->builder, dims));
  }
  const OpInfo *info = op_info_of(context, node->id);
  while (node->operands.count < info->operand_count &&
         info->operands[node->operands.count].arity == ARITY_ONE)
    vec_push(reader->arena, &node->operands, tfl_none(&subgraph->builder));
  keep_state(subgraph, node, info, position);
  Types intermediates = {0};
  Ints tensors = flat_ints(reader->arena, node->table, OPERATOR_INTERMEDIATES, DT_I32);
  if (!tensor_types(subgraph, tensors, &intermediates)) return false;
  for (int i = 0; i < intermediates.count && i < INTERMEDIATE_COUNT; i++)
    add_attr(reader, node, intermediate_attrs[i], attr_type(intermediates.items[i]));
  return true;
}

static FlatTable code_table(Reader *reader, FlatTable table) {
  return flat_at(reader->codes, flat_int(table, OPERATOR_CODE, DT_U32, 0));
}

int64_t operator_code(Reader *reader, FlatTable table) {
  FlatTable code = code_table(reader, table);
  return max_int(flat_int(code, CODE_SMALL_BUILTIN, DT_I8, 0),
                 flat_int(code, CODE_BUILTIN, DT_I32, 0));
}

FlatTable operator_options(FlatTable table, int options_type) {
  int slot = options_type_slot(options_type);
  FlatTable options = flat_table(table, slot + 1);
  if (options_type && flat_int(table, slot, DT_U8, 0) != options_type % SECOND_OPTIONS)
    options.at = 0;
  return options;
}

static Loc operator_loc(const Subgraph *subgraph, const Operator *node, int position) {
  Reader *reader = subgraph->reader;
  Str name = node->outputs.count
                 ? flat_string(flat_at(subgraph->tensors, node->outputs.items[0]), TENSOR_NAME)
                 : str(format(reader->arena, "operator %d", position));
  return loc_name(reader->context, name, NULL);
}

static void bind_outputs(Subgraph *subgraph, const Operator *node, Values values) {
  for (int i = 0; i < node->outputs.count; i++)
    subgraph->values[node->outputs.items[i]] = values.items[i];
}

// One that has no `tfl` op.
static bool read_other_operator(Subgraph *subgraph, Operator *node, int position) {
  Reader *reader = subgraph->reader;
  int64_t code = operator_code(reader, node->table);
  const struct StablehloBuiltin *builtin = stablehlo_builtin_of_code(code);
  if (!builtin)
    return fail(reader->error, "unsupported op: %s", unread_builtin_name(reader->arena, code));
  if (!tensor_values(subgraph, node->inputs, &node->operands) ||
      !tensor_types(subgraph, node->outputs, &node->results))
    return false;
  Builder builder = subgraph->builder;
  builder.loc = operator_loc(subgraph, node, position);
  Values values;
  if (!read_stablehlo_builtin(reader, &builder, builtin, node->table, node->operands, node->results,
                              &values))
    return false;
  bind_outputs(subgraph, node, values);
  return true;
}

static bool read_operator(Subgraph *subgraph, FlatTable table, int position) {
  Reader *reader = subgraph->reader;
  Operator node = {.table = table,
                   .code = code_table(reader, table),
                   .inputs = flat_ints(reader->arena, table, OPERATOR_INPUTS, DT_I32),
                   .outputs = flat_ints(reader->arena, table, OPERATOR_OUTPUTS, DT_I32)};
  const Builtin *builtin = builtin_of_code(operator_code(reader, table));
  if (!builtin) return read_other_operator(subgraph, &node, position);
  node.id = builtin->id;
  subgraph->is_densifying = node.id == OP_TFL_densify;
  node.options = operator_options(table, builtin->options_type);
  if (builtin->id == OP_TFL_call_once)
    return call_once(reader, flat_int(node.options, 0, DT_I32, 0));
  if (!tensor_values(subgraph, node.inputs, &node.operands) ||
      !tensor_types(subgraph, node.outputs, &node.results) ||
      !read_options(reader->arena, reader->context, builtin, node.options, &node.attrs,
                    reader->error) ||
      !complete(subgraph, &node, position))
    return false;

  // Its operand was expanded when it was read.
  if (node.id == OP_TFL_densify && node.operands.count == 1 && node.results.count == 1 &&
      node.operands.items[0]->type == node.results.items[0]) {
    subgraph->values[node.outputs.items[0]] = node.operands.items[0];
    return true;
  }
  // The operands of an If, but for the first, are for its subgraphs.
  Values operands = node.operands;
  if (node.id == OP_TFL_if) operands.count = 1;
  OpState state = {op_info_of(reader->context, node.id), operator_loc(subgraph, &node, position),
                   operands, node.results, .attrs = node.attrs};
  Op *op = builder_insert(&subgraph->builder, op_create(reader->context, &state));
  while (op->regions.count < op->info->region_count) op_add_region(op);
  bind_outputs(subgraph, &node, op->results);
  return (op->id != OP_TFL_if && op->id != OP_TFL_while) ||
         add_regions(subgraph, op, node.options,
                     SUBLIST(node.operands, 1, (int)max_int(node.operands.count - 1, 0)));
}

bool read_subgraph(Reader *reader, int64_t index, const Shape *input_shapes, Ints outputs,
                   Op *func) {
  FlatTable table = flat_at(reader->subgraphs, index);
  Subgraph subgraph = {reader, index, flat_tables(table, SUBGRAPH_TENSORS), NULL,
                       .builder = builder_at_end(func_body(func), NULL)};
  subgraph.values = NEW_ARRAY(reader->arena, Value *, subgraph.tensors.count);
  Ints inputs = flat_ints(reader->arena, table, SUBGRAPH_INPUTS, DT_I32);
  Types types = {0};
  if (!tensor_types(&subgraph, inputs, &types)) return false;
  for (int i = 0; i < inputs.count; i++) {
    Type type = types.items[i];
    if (input_shapes) type = type_with_dims(type, shape_dims(&input_shapes[i]));
    subgraph.values[inputs.items[i]] = block_add_arg(func_body(func), type);
  }
  FlatTables operators = flat_tables(table, SUBGRAPH_OPERATORS);
  for (int i = 0; i < operators.count; i++)
    if (!read_operator(&subgraph, flat_at(operators, i), i) || reader->file.is_damaged)
      return fail_within(reader->error, "operator %d of subgraph %d", i, (int)index);
  Values results = {0};
  if (!tensor_values(&subgraph, outputs, &results)) return false;
  build_op(&subgraph.builder, OP_FUNC_return, results, NO_TYPES, NO_ATTRS);
  func_update_type(func);
  return true;
}
