// Reads what a file says of its tensors and signatures into LiteRT's structures.
#include "api/lite/interpreter.h"
#include "formats/tflite/reader.h"
#include "runtime/storage.h"

static TfLiteIntArray *int_array(Arena *arena, Ints values) {
  TfLiteIntArray *array = arena_alloc(arena, (size_t)values.count + 1, sizeof(int));
  FOR_EACH(value, values) array->data[array->size++] = (int)value;
  return array;
}

static void describe_quantization(Arena *arena, Reader *reader, FlatTable table,
                                  TfLiteTensor *tensor) {
  int32_t axis = (int32_t)flat_int(table, QUANTIZATION_AXIS, DT_I32, 0);
  if (flat_int(table, QUANTIZATION_DETAILS_TYPE, DT_U8, 0) == DETAILS_BLOCKWISE) {
    FlatTable blocks = flat_table(table, QUANTIZATION_DETAILS);
    TfLiteBlockwiseQuantization form = {(int32_t)flat_int(blocks, BLOCKWISE_SCALES, DT_I32, 0),
                                        (int32_t)flat_int(blocks, BLOCKWISE_ZERO_POINTS, DT_I32, 0),
                                        (int32_t)flat_int(blocks, BLOCKWISE_SIZE, DT_I32, 0), axis};
    tensor->quantization =
        (TfLiteQuantization){kTfLiteBlockwiseQuantization, arena_copy(arena, &form, sizeof form)};
    return;
  }
  Ints scales = flat_ints(reader->arena, table, QUANTIZATION_SCALE, DT_U32);
  Ints zero_points = flat_ints(reader->arena, table, QUANTIZATION_ZERO_POINT, DT_I64);
  if (!scales.count) return;
  if (zero_points.count != scales.count)
    zero_points =
        ints_filled(reader->arena, scales.count, zero_points.count ? *zero_points.items : 0);
  TfLiteAffineQuantization form = {arena_alloc(arena, (size_t)scales.count + 1, sizeof(float)),
                                   int_array(arena, zero_points), axis};
  FOR_EACH(bits, scales) form.scale->data[form.scale->size++] = (float)load_float(DT_F32, &bits, 0);
  tensor->quantization =
      (TfLiteQuantization){kTfLiteAffineQuantization, arena_copy(arena, &form, sizeof form)};
  if (scales.count == 1)
    tensor->params = (TfLiteQuantizationParams){*form.scale->data, *form.zero_point->data};
}

static TfLiteSparsity *describe_sparsity(Arena *arena, Reader *reader, FlatTable table) {
  if (!table.at) return NULL;
  FlatTables levels = flat_tables(table, SPARSITY_DIMENSIONS);
  TfLiteSparsity sparsity = {
      int_array(arena, flat_ints(reader->arena, table, SPARSITY_ORDER, DT_I32)),
      int_array(arena, flat_ints(reader->arena, table, SPARSITY_BLOCK_MAP, DT_I32)),
      NEW_ARRAY(arena, TfLiteDimensionMetadata, levels.count), levels.count};
  for (int i = 0; i < levels.count; i++) {
    FlatTable level = flat_at(levels, i);
    sparsity.dim_metadata[i] = (TfLiteDimensionMetadata){
        flat_int(level, LEVEL_IS_SPARSE, DT_U8, 0) ? kTfLiteDimSparseCSR : kTfLiteDimDense,
        (int)flat_int(level, LEVEL_SIZE, DT_I32, 0),
        int_array(arena, sparse_level_indices(reader->arena, level, LEVEL_SEGMENTS_TYPE)),
        int_array(arena, sparse_level_indices(reader->arena, level, LEVEL_INDICES_TYPE))};
  }
  return arena_copy(arena, &sparsity, sizeof sparsity);
}

static bool describe_tensor(Arena *arena, Reader *reader, FlatTable table, TfLiteTensor *tensor) {
  DType dtype = dtype_of_tensor_type(flat_int(table, TENSOR_TYPE, DT_U8, 0));
  Str data = buffer_bytes(reader, flat_int(table, TENSOR_BUFFER, DT_U32, 0));
  bool is_variable = flat_int(table, TENSOR_IS_VARIABLE, DT_U8, 0);
  *tensor = (TfLiteTensor){
      .type = lite_type(dtype),
      .allocation_type = data.size            ? kTfLiteMmapRo
                         : dtype == DT_STRING ? kTfLiteDynamic
                         : is_variable        ? kTfLiteArenaRwPersistent
                                              : kTfLiteArenaRw,
      .name = str_copy(arena, flat_string(table, TENSOR_NAME)),
      .buffer_handle = -1,
      .is_variable = is_variable,
      .sparsity = describe_sparsity(arena, reader, flat_table(table, TENSOR_SPARSITY)),
      .dims_signature =
          int_array(arena, flat_ints(reader->arena, table, TENSOR_SHAPE_SIGNATURE, DT_I32))};
  describe_quantization(arena, reader, flat_table(table, TENSOR_QUANTIZATION), tensor);
  Ints dims = flat_ints(reader->arena, table, TENSOR_SHAPE, DT_I32);
  Shape shape;
  if (!shape_from_dims(dims, &shape, reader->error))
    return fail_within(reader->error, "tensor '%s'", tensor->name);
  lite_set_shape(tensor, dims);
  if (data.size) tensor->data.raw_const = data.data;
  if (data.size || dtype != DT_STRING)
    tensor->bytes = data.size ? data.size : (size_t)shape_count(&shape) * dtype_size(dtype);
  return true;
}

static void add_index(Arena *arena, Reader *reader, const LiteSubgraph *subgraph, int64_t index,
                      TensorIndices *indices) {
  if (index < 0 || index >= subgraph->tensors.count)
    reader->file.is_damaged = true;
  else
    vec_push(arena, indices, (int)index);
}

static void keep_all_results(Arena *arena, Reader *reader, FlatTable table,
                             LiteSubgraph *subgraph) {
  FlatTables operators = flat_tables(table, SUBGRAPH_OPERATORS);
  for (int i = 0; i < operators.count; i++) {
    FOR_EACH(index, flat_ints(reader->arena, flat_at(operators, i), OPERATOR_OUTPUTS, DT_I32)) {
      if (index >= 0 && index < subgraph->tensors.count &&
          is_plain_data(lite_dtype(subgraph->tensors.items[index].type)))
        vec_push(arena, &subgraph->results, (int)index);
    }
  }
}

static void release_tensors(void *argument) {
  LiteSubgraph *subgraph = argument;
  for (int i = 0; i < subgraph->tensors.count; i++)
    lite_release_tensor(&subgraph->tensors.items[i]);
}

static bool describe_subgraph(Arena *arena, Reader *reader, FlatTable table,
                              LiteSubgraph *subgraph) {
  FlatTables tensors = flat_tables(table, SUBGRAPH_TENSORS);
  reader->file.allowance -= tensors.count;
  if (reader->file.allowance < 0) return true;
  subgraph->tensors.items = NEW_ARRAY(arena, TfLiteTensor, tensors.count);
  subgraph->tensors.count = tensors.count;
  arena_defer(arena, release_tensors, subgraph);
  for (int i = 0; i < tensors.count; i++)
    if (!describe_tensor(arena, reader, flat_at(tensors, i), &subgraph->tensors.items[i]))
      return false;
  FOR_EACH(index, flat_ints(reader->arena, table, SUBGRAPH_INPUTS, DT_I32))
    add_index(arena, reader, subgraph, index, &subgraph->inputs);
  FOR_EACH(index, flat_ints(reader->arena, table, SUBGRAPH_OUTPUTS, DT_I32))
    add_index(arena, reader, subgraph, index, &subgraph->outputs);
  vec_extend(arena, &subgraph->results, subgraph->outputs);
  // An input with contents in the file is an input all the same.
  FOR_EACH(index, subgraph->inputs) {
    TfLiteTensor *input = &subgraph->tensors.items[index];
    if (input->allocation_type != kTfLiteMmapRo) continue;
    input->allocation_type = input->type == kTfLiteString ? kTfLiteDynamic : kTfLiteArenaRw;
    input->data.raw = NULL;
    input->bytes = 0;
  }
  return true;
}

// Its inputs start with the shapes that the file lets them have.
static void make_callable(LiteInterpreter *interpreter, LiteSubgraph *subgraph) {
  Arena *arena = interpreter->arena;
  if (subgraph->entry >= 0) return;
  Shape *shapes = NEW_ARRAY(arena, Shape, subgraph->inputs.count);
  for (int i = 0; i < subgraph->inputs.count; i++) {
    const TfLiteTensor *input = &subgraph->tensors.items[subgraph->inputs.items[i]];
    shapes[i] = lite_shape(input);
    for (int axis = 0; input->dims_signature->size == shapes[i].rank && axis < shapes[i].rank;
         axis++)
      shapes[i].dims[axis] = max_int(input->dims_signature->data[axis], DYNAMIC);
  }
  TfliteEntry entry = {(int)(subgraph - interpreter->subgraphs.items), {0}, shapes};
  FOR_EACH(index, subgraph->results) vec_push(arena, &entry.outputs, index);
  subgraph->entry = interpreter->view.entries.count;
  subgraph->arrays = NEW_ARRAY(arena, trestle_tensor, subgraph->inputs.count);
  for (int i = 0; i < subgraph->inputs.count; i++)
    subgraph->arrays[i].dims = NEW_ARRAY(arena, int64_t, MAX_RANK);
  vec_push(arena, &interpreter->view.entries, entry);
}

static void describe_ports(Arena *arena, Reader *reader, FlatTables entries,
                           const LiteSubgraph *subgraph, LiteNames *names, TensorIndices *indices) {
  for (int i = 0; i < entries.count && reader->file.allowance-- > 0; i++) {
    vec_push(arena, names, str_copy(arena, flat_string(flat_at(entries, i), ENTRY_NAME)));
    add_index(arena, reader, subgraph, flat_int(flat_at(entries, i), ENTRY_INDEX, DT_U32, 0),
              indices);
  }
}

static void describe_signature(LiteInterpreter *interpreter, Reader *reader, FlatTable table) {
  Arena *arena = interpreter->arena;
  int64_t index = flat_int(table, SIGNATURE_SUBGRAPH, DT_U32, 0);
  if (index >= interpreter->subgraphs.count) {
    reader->file.is_damaged = true;
    return;
  }
  LiteSignature signature = {.key = str_copy(arena, flat_string(table, SIGNATURE_KEY)),
                             .subgraph = &interpreter->subgraphs.items[index]};
  describe_ports(arena, reader, flat_tables(table, SIGNATURE_INPUTS), signature.subgraph,
                 &signature.input_names, &signature.inputs);
  describe_ports(arena, reader, flat_tables(table, SIGNATURE_OUTPUTS), signature.subgraph,
                 &signature.output_names, &signature.outputs);
  // A signature may name a tensor that its subgraph does not give.
  PtrMap results = {.arena = reader->arena};
  TfLiteTensor *tensors = signature.subgraph->tensors.items;
  FOR_EACH(result, signature.subgraph->results) map_add(&results, &tensors[result]);
  reader->file.allowance -= signature.subgraph->results.count;
  FOR_EACH(output, signature.outputs)
    if (map_add(&results, &tensors[output])) vec_push(arena, &signature.subgraph->results, output);
  vec_push(arena, &interpreter->signatures, signature);
}

bool lite_describe(LiteInterpreter *interpreter, bool keeps_all, Error *error) {
  Arena *arena = interpreter->arena;
  Reader reader = {.arena = interpreter->scratch, .error = error};
  FlatTable model = flat_root(&reader.file, interpreter->file->content);
  reader.buffers = flat_tables(model, MODEL_BUFFERS);
  FlatTables subgraphs = flat_tables(model, MODEL_SUBGRAPHS);
  if (!subgraphs.count) return fail(error, "it has no subgraph");
  interpreter->subgraphs.items = NEW_ARRAY(arena, LiteSubgraph, subgraphs.count);
  interpreter->subgraphs.count = subgraphs.count;
  for (int i = 0; i < subgraphs.count; i++) {
    LiteSubgraph *subgraph = &interpreter->subgraphs.items[i];
    *subgraph = (LiteSubgraph){
        .interpreter = interpreter, .entry = -1, .output_shapes = {{.arena = arena}}};
    if (!describe_subgraph(arena, &reader, flat_at(subgraphs, i), subgraph)) return false;
  }
  if (keeps_all)
    keep_all_results(arena, &reader, flat_at(subgraphs, 0), interpreter->subgraphs.items);
  FlatTables signatures = flat_tables(model, MODEL_SIGNATURES);
  for (int i = 0; i < signatures.count && reader.file.allowance >= 0; i++)
    describe_signature(interpreter, &reader, flat_at(signatures, i));
  if (!check_tflite_file(&reader)) return false;
  make_callable(interpreter, interpreter->subgraphs.items);
  FOR_EACH(signature, interpreter->signatures) make_callable(interpreter, signature.subgraph);
  return true;
}
