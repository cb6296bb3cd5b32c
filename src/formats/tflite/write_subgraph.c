// A block becomes a subgraph. The regions of its loops and branches become further ones, which are
// handed the values that they use from outside.
#include "dialects/func/func.h"
#include "formats/tflite/writer.h"

typedef struct {
  Writer *writer;
  PtrMap indices; // Of each value's tensor.
  PtrMap names;   // Of the tensors that a signature names.
  Ints tensors, operators;
} Subgraph;

typedef struct {
  OpId id;
  const Op *op; // NULL for an operator that the writer adds.
  Ints inputs, outputs, intermediates;
  FlatFields options;
} Operator;

// These are written again in each subgraph that uses them, which saves passing them.
static bool is_repeatable(const Value *value) {
  return is_none(value) || stored_constant(value) || defined_by(value, OP_TFL_var_handle) ||
         defined_by(value, OP_TFL_hashtable);
}

// What a tensor holds before any operator has run.
typedef struct {
  Attr constant;
  const SparseTensor *sparse; // The constant holds its values.
  bool is_variable;
} Contents;

static int64_t add_tensor(Subgraph *subgraph, Type type, const char *name, Contents contents);

// The scales are a tensor of their own.
static FlatRef write_blocks(Subgraph *subgraph, Quantization form) {
  FlatBuilder *flat = &subgraph->writer->flat;
  const char *name = format(subgraph->writer->arena, "t%d", subgraph->tensors.count);
  int64_t scales = add_tensor(subgraph, form.block_scales->type, name,
                              (Contents){.constant = form.block_scales});
  FlatRef blocks =
      flat_add_table(flat, FLAT_FIELDS(FLAT_INT(BLOCKWISE_SCALES, DT_I32, scales),
                                       FLAT_INT(BLOCKWISE_ZERO_POINTS, DT_I32, -1),
                                       FLAT_INT(BLOCKWISE_SIZE, DT_I32, form.block_size)));
  return flat_add_table(flat,
                        FLAT_FIELDS(FLAT_INT(QUANTIZATION_DETAILS_TYPE, DT_U8, DETAILS_BLOCKWISE),
                                    FLAT_REF(QUANTIZATION_DETAILS, blocks)));
}

static FlatRef write_scales(FlatBuilder *flat, Quantization quantization) {
  void *scales;
  FlatRef list = flat_add_vector(flat, (size_t)quantization.count, 4, 4, &scales);
  for (int i = 0; i < quantization.count; i++)
    store_float(DT_F32, scales, i, quantization.scales[i]);
  FlatRef zero_points = flat_add_ints(
      flat, DT_I64, (Ints){(int64_t *)quantization.zero_points, quantization.count, 0});
  return flat_add_table(
      flat, FLAT_FIELDS(FLAT_REF(QUANTIZATION_SCALE, list),
                        FLAT_REF(QUANTIZATION_ZERO_POINT, zero_points),
                        FLAT_INT(QUANTIZATION_AXIS, DT_I32, max_int(quantization.axis, 0))));
}

static FlatRef write_quantization(Subgraph *subgraph, Type type) {
  if (is_blockwise_quantized(type)) return write_blocks(subgraph, quantization_of(type));
  if (!is_uniform_quantized(type)) return 0;
  Writer *writer = subgraph->writer;
  Type element = type_element(type);
  if (map_get_index(&writer->quantizations, element) < 0)
    map_put_index(&writer->quantizations, element,
                  write_scales(&writer->flat, quantization_of(type)));
  return (FlatRef)map_get_index(&writer->quantizations, element);
}

static int64_t add_tensor(Subgraph *subgraph, Type type, const char *name, Contents contents) {
  Writer *writer = subgraph->writer;
  FlatBuilder *flat = &writer->flat;
  Ints shape = ints_copy(writer->arena, type->dims);
  for (int i = 0; i < shape.count; i++)
    if (shape.items[i] == DYNAMIC) shape.items[i] = 1;
  DType dtype = is_calibrated(type) ? DT_F32 : type_dtype(quantized_storage_type(type));
  FlatRef dims = flat_add_ints(flat, DT_I32, shape);
  FlatRef open_dims = ints_equal(shape, type->dims) ? 0 : flat_add_ints(flat, DT_I32, type->dims);
  FlatRef text = flat_add_string(flat, str(name));
  FlatRef quantization = write_quantization(subgraph, type);
  FlatRef sparsity = contents.sparse ? write_sparsity(flat, contents.sparse) : 0;
  Attr constant = contents.constant;
  FlatFields fields = FLAT_FIELDS(
      FLAT_REF(TENSOR_SHAPE, dims), FLAT_INT(TENSOR_TYPE, DT_U8, tensor_type_of_dtype(dtype)),
      FLAT_INT(TENSOR_BUFFER, DT_U32, constant ? map_get_index(&writer->buffers, constant) : 0),
      FLAT_REF(TENSOR_NAME, text), FLAT_REF(TENSOR_QUANTIZATION, quantization),
      FLAT_INT(TENSOR_IS_VARIABLE, DT_U8, contents.is_variable),
      FLAT_REF(TENSOR_SPARSITY, sparsity), FLAT_REF(TENSOR_SHAPE_SIGNATURE, open_dims),
      FLAT_INT(TENSOR_HAS_RANK, DT_U8, type_is_ranked(type)));
  vec_push(writer->arena, &subgraph->tensors, flat_add_table(flat, fields));
  return subgraph->tensors.count - 1;
}

// LiteRT's Python interface reads an empty output only if it is no constant.
static bool is_empty_output(const Value *value) {
  if (type_element_count(value->type)) return false;
  FOR_USES(use, value)
    if (use->op->id == OP_FUNC_return) return true;
  return false;
}

static void add_operator(Subgraph *subgraph, Operator node);

static int64_t define_tensor(Subgraph *subgraph, const Value *value) {
  const char *name = map_get(&subgraph->names, value);
  Loc node = loc_find(value_loc(value), LOC_NAME);
  if (!name && value->op && node && !stored_constant(value))
    name = value->index ? format(subgraph->writer->arena, "%s:%d", node->name, value->index)
                        : node->name;
  if (!name) name = format(subgraph->writer->arena, "t%d", subgraph->tensors.count);
  Attr constant = stored_constant(value);
  Type type = constant ? type_with_dims(value->type, constant->type->dims) : value->type;
  const SparseTensor *sparse = map_get(&subgraph->writer->sparse, value);
  Contents contents = {sparse                   ? sparse->values
                       : is_empty_output(value) ? NULL
                                                : constant,
                       .sparse = sparse};
  int64_t index = add_tensor(subgraph, type, name, contents);
  if (sparse && !sparse->is_direct) {
    Ints compressed = INTS(index);
    index = add_tensor(subgraph, type, format(subgraph->writer->arena, "%s_dense", name),
                       (Contents){0});
    add_operator(subgraph,
                 (Operator){OP_TFL_densify, .inputs = compressed, .outputs = INTS(index)});
  }
  map_put_index(&subgraph->indices, value, index);
  return index;
}

static void write_op(Subgraph *subgraph, const Op *op);

static int64_t tensor_of(Subgraph *subgraph, const Value *value) {
  if (is_none(value)) return -1;
  if (map_get_index(&subgraph->indices, value) < 0) {
    if (stored_constant(value)) return define_tensor(subgraph, value);
    write_op(subgraph, value->op);
  }
  return map_get_index(&subgraph->indices, value);
}

static Ints tensors_of(Subgraph *subgraph, Values values) {
  Ints indices = {0};
  FOR_EACH(value, values) vec_push(subgraph->writer->arena, &indices, tensor_of(subgraph, value));
  return indices;
}

static int64_t code_index(Writer *writer, OperatorCode code) {
  for (int i = 0; i < writer->codes.count; i++) {
    OperatorCode *known = &writer->codes.items[i];
    if (known->builtin != code.builtin || !str_equal(known->custom, code.custom)) continue;
    known->version = (int)max_int(known->version, code.version);
    return i;
  }
  vec_push(writer->arena, &writer->codes, code);
  return writer->codes.count - 1;
}

static void add_operator(Subgraph *subgraph, Operator node) {
  Writer *writer = subgraph->writer;
  FlatBuilder *flat = &writer->flat;
  const Builtin *builtin = builtin_of_op(node.id);
  OperatorCode code = {builtin->code, node.op ? builtin_version(node.op) : 1, str("")};
  if (node.id == OP_TFL_fully_connected) {
    const SparseTensor *weights = map_get(&writer->sparse, op_operand(node.op, 1));
    if (weights && weights->is_direct)
      code.version = (int)max_int(code.version, SPARSE_DENSE_VERSION);
  }
  FlatRef custom = 0;
  if (node.id == OP_TFL_custom) {
    code.custom = op_string(node.op, "custom_code");
    custom = flat_add_string(flat, tfl_attr_text(op_attr(node.op, "custom_option")));
  }
  FlatRef options = builtin->options_type ? flat_add_table(flat, node.options) : 0;
  FlatRef inputs = flat_add_ints(flat, DT_I32, node.inputs);
  FlatRef outputs = flat_add_ints(flat, DT_I32, node.outputs);
  FlatRef intermediates =
      node.intermediates.count ? flat_add_ints(flat, DT_I32, node.intermediates) : 0;
  int slot = options_type_slot(builtin->options_type);
  FlatFields fields = FLAT_FIELDS(
      FLAT_INT(OPERATOR_CODE, DT_U32, code_index(writer, code)), FLAT_REF(OPERATOR_INPUTS, inputs),
      FLAT_REF(OPERATOR_OUTPUTS, outputs),
      FLAT_INT(slot, DT_U8, builtin->options_type % SECOND_OPTIONS), FLAT_REF(slot + 1, options),
      FLAT_REF(OPERATOR_CUSTOM_OPTIONS, custom), FLAT_REF(OPERATOR_INTERMEDIATES, intermediates));
  vec_push(writer->arena, &subgraph->operators, flat_add_table(flat, fields));
}

// A recurrent kernel updates its state in place, in a variable tensor that lasts from one call to
// the next. Unless the op wants just that, the tensor is set anew before each run.
static int64_t state_tensor(Subgraph *subgraph, const Op *op, const Value *state) {
  int64_t index = add_tensor(subgraph, state->type, "state", (Contents){.is_variable = true});
  if (op_has_attr(op, TFL_KEEPS_STATE)) return index;
  int64_t start = tensor_of(subgraph, state);
  add_operator(
      subgraph,
      (Operator){.id = OP_TFL_maximum, .inputs = INTS(start, start), .outputs = INTS(index)});
  return index;
}

static Values passed_values(Arena *arena, const Op *op) {
  Values passed = {0};
  FOR_EACH(value, captured_values(arena, op->regions)) {
    if (!is_repeatable(value)) vec_push(arena, &passed, value);
  }
  return passed;
}

static void add_subgraphs(Subgraph *subgraph, const Op *op, Operator *node) {
  Writer *writer = subgraph->writer;
  bool is_loop = op->id == OP_TFL_while;
  Values passed = passed_values(writer->arena, op);
  vec_extend(writer->arena, &node->inputs, tensors_of(subgraph, passed));
  if (is_loop)
    FOR_EACH(value, passed) {
      vec_push(writer->arena, &node->outputs, add_tensor(subgraph, value->type, "", (Contents){0}));
    }
  for (int i = 0; i < 2; i++) {
    SubgraphPlan plan = {.block = op_body(op, i),
                         .name = op->info->regions[i].name,
                         .captured = passed,
                         .returns_captured = is_loop && i == 1};
    vec_push(writer->arena, &node->options, FLAT_INT(i, DT_I32, plan_subgraph(writer, plan)));
  }
}

static void write_op(Subgraph *subgraph, const Op *op) {
  Writer *writer = subgraph->writer;
  Operator node = {.id = op->id, .op = op};
  for (int i = 0; i < op->operands.count; i++) {
    vec_push(writer->arena, &node.inputs,
             tfl_is_state_operand(op, i) ? state_tensor(subgraph, op, op_operand(op, i))
                                         : tensor_of(subgraph, op_operand(op, i)));
  }
  FOR_EACH(result, op->results)
    vec_push(writer->arena, &node.outputs, define_tensor(subgraph, result));
  if (op_bool(op, "merge_outputs") && node.outputs.count) node.outputs.count = 1;
  // LiteRT tells by their number whether an LSH_PROJECTION has weights.
  if (op->id == OP_TFL_lsh_projection && is_none(vec_last(op->operands))) node.inputs.count--;
  for (int i = 0; i < INTERMEDIATE_COUNT; i++) {
    Attr intermediate = op_attr(op, intermediate_attrs[i]);
    if (!attr_is(intermediate, ATTR_TYPE)) break;
    Type type = type_with_dims(intermediate->type, INTS(0));
    vec_push(writer->arena, &node.intermediates,
             add_tensor(subgraph, type, intermediate_attrs[i], (Contents){0}));
  }
  node.options = write_options(&writer->flat, builtin_of_op(op->id), op);
  if (op->id == OP_TFL_while || op->id == OP_TFL_if) add_subgraphs(subgraph, op, &node);
  add_operator(subgraph, node);
}

static void name_ports(Subgraph *subgraph, const Signature *signature, bool inputs) {
  const Op *func = signature->func;
  FOR_EACH(port, inputs ? signature->inputs : signature->outputs) {
    Attr own = (inputs ? func_arg_attr : func_result_attr)(func, port.index, TFLITE_TENSOR_NAME);
    const Value *value =
        inputs ? block_arg(func_body(func), port.index) : op_operand(func_return(func), port.index);
    if (!map_has(&subgraph->names, value))
      map_put(&subgraph->names, value, attr_is(own, ATTR_STRING) ? own->text.data : port.name);
  }
}

void write_subgraph(Writer *writer, SubgraphPlan *plan) {
  Arena *arena = writer->arena;
  FlatBuilder *flat = &writer->flat;
  Subgraph subgraph = {writer, {.arena = arena}, {.arena = arena}, {0}, {0}};
  if (plan->signature) {
    name_ports(&subgraph, plan->signature, true);
    name_ports(&subgraph, plan->signature, false);
    FOR_EACH(index, writer->initializers) {
      add_operator(&subgraph, (Operator){.id = OP_TFL_call_once,
                                         .options = FLAT_FIELDS(FLAT_INT(0, DT_I32, index))});
    }
  }
  if (plan->block)
    FOR_EACH(arg, plan->block->args) vec_push(arena, &plan->inputs, define_tensor(&subgraph, arg));
  FOR_EACH(value, plan->captured) vec_push(arena, &plan->inputs, define_tensor(&subgraph, value));
  for (const Op *op = plan->block ? plan->block->first : NULL; op; op = op->next) {
    if (!op->next)
      plan->outputs = tensors_of(&subgraph, op->operands);
    else if (op->id != OP_TFL_call_once && !(op->results.count && is_repeatable(op_result(op, 0))))
      write_op(&subgraph, op);
  }
  if (plan->returns_captured)
    vec_extend(arena, &plan->outputs, tensors_of(&subgraph, plan->captured));

  FlatRef tensors = flat_add_refs(flat, subgraph.tensors);
  FlatRef inputs = flat_add_ints(flat, DT_I32, plan->inputs);
  FlatRef outputs = flat_add_ints(flat, DT_I32, plan->outputs);
  FlatRef operators = flat_add_refs(flat, subgraph.operators);
  FlatRef name = flat_add_string(flat, str(plan->name));
  plan->table = flat_add_table(
      flat, FLAT_FIELDS(FLAT_REF(SUBGRAPH_TENSORS, tensors), FLAT_REF(SUBGRAPH_INPUTS, inputs),
                        FLAT_REF(SUBGRAPH_OUTPUTS, outputs),
                        FLAT_REF(SUBGRAPH_OPERATORS, operators), FLAT_REF(SUBGRAPH_NAME, name)));
}
