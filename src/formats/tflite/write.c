// The model as a whole: its buffers, signatures and metadata.
#include "dialects/tf_saved_model/saved_model.h"
#include "formats/tflite/archive.h"
#include "formats/tflite/elements.h"
#include "formats/tflite/tflite.h"
#include "formats/tflite/writer.h"

// Weights beyond this leave too little of a FlatBuffer for the graph, and follow it instead.
enum { MAX_INLINE_BYTES = FLAT_MAX_SIZE - (1 << 28), BYTES_PER_OP = 256 };

typedef struct {
  Op *module;
  Signatures signatures;
  Ints subgraphs; // Of each signature.
  Ops initializers;
  Attrs constants; // Buffer i + 1 holds constant i, and all that differ from it only in shape.
  NamedAttrs metadata;
  Release release; // The oldest that has all its ops.
  size_t constant_bytes, largest_constant, op_count;
} Model;

int64_t plan_subgraph(Writer *writer, SubgraphPlan plan) {
  vec_push(writer->arena, &writer->subgraphs, arena_copy(writer->arena, &plan, sizeof plan));
  return writer->subgraphs.count - 1;
}

static bool can_store(const Value *value) {
  Type type = value->type;
  if (type->kind == TYPE_NONE) return true;
  if (is_blockwise_quantized(type) && !(stored_constant(value) && blocks_fit(type))) return false;
  FOR_EACH(dim, type->dims)
    if (dim > INT32_MAX) return false;
  return type_is_tensor(type) &&
         (is_calibrated(type) ||
          tensor_type_of_dtype(type_dtype(quantized_storage_type(type))) >= 0);
}

static bool can_write(Op *op) {
  FOR_EACH(value, op->operands)
    if (!can_store(value)) return false;
  FOR_EACH(value, op->results)
    if (!can_store(value)) return false;
  if (op_has_trait(op, TRAIT_CONSTANT) || op->id == OP_TFL_pseudo_qconst)
    return is_none(op_result(op, 0)) || stored_constant(op_result(op, 0));
  return op->id == OP_TFL_yield || op->id == OP_FUNC_return ||
         (builtin_of_op(op->id) && tfl_is_within_limits(op, CHECK_KERNEL));
}

// With the types that set it apart from the forms of the op that LiteRT has.
static const char *describe(Arena *arena, const Op *op) {
  if (!op_in_dialect(op, "tfl") || !op->operands.count) return op_name(op);
  return format(arena, "%s of %s", op_name(op), type_text(operand_type(op, 0)));
}

static size_t padded_size(Attr constant) {
  return (size_t)round_up((int64_t)encoded_size(constant), FLAT_ALIGNMENT);
}

static void add_constant(Writer *writer, Model *model, Attr constant) {
  Attr flattened = dense_flatten(constant);
  int64_t buffer = map_get_index(&writer->buffers, flattened);
  map_put_index(&writer->buffers, constant, buffer >= 0 ? buffer : model->constants.count + 1);
  if (buffer >= 0) return;
  vec_push(writer->arena, &model->constants, flattened);
  map_put_index(&writer->buffers, flattened, model->constants.count);
  if (padded_size(constant) > model->largest_constant)
    model->largest_constant = padded_size(constant);
  // Splats can claim any size. A sum that no memory holds must not wrap around to one that fits.
  model->constant_bytes =
      (size_t)min_int((int64_t)(model->constant_bytes + padded_size(constant)), INT64_C(1) << 62);
}

// The writer adds these calls itself, for the module's initializers.
static bool check_call_once(const Model *model, const Op *op) {
  FOR_EACH(initializer, model->initializers)
    if (str_equal(symbol_name(initializer), op_string(op, "session_init_function"))) return true;
  return op_error(op, "calls a function that is no initializer of the module");
}

static void require_builtin(Model *model, OpId id, int version) {
  Release release = builtin_release(id, version);
  if (strverscmp(release.text, model->release.text) > 0) model->release = release;
}

static bool is_only_dense_weights(const Value *value) {
  FOR_USES(use, value)
    if (use->op->id != OP_TFL_fully_connected || use_index(use) != 1) return false;
  return true;
}

// What the buffer of a constant holds.
static Attr compress_if_sparse(Writer *writer, Model *model, const Value *value) {
  Attr constant = stored_constant(value);
  const SparseTensor *sparse = compress_constant(&writer->layouts, value->type, constant);
  if (!sparse || (sparse->is_direct && !is_only_dense_weights(value))) return constant;
  map_put(&writer->sparse, value, sparse);
  require_builtin(model, sparse->is_direct ? OP_TFL_fully_connected : OP_TFL_densify,
                  sparse->is_direct ? SPARSE_DENSE_VERSION : 1);
  return sparse->values;
}

// Takes in what an op that can be written needs besides itself.
static bool survey_op(Writer *writer, Model *model, const Op *op) {
  if (op->id == OP_TFL_call_once) return check_call_once(model, op);
  if (builtin_of_op(op->id)) require_builtin(model, op->id, builtin_version(op));
  Attr constant = op->results.count ? stored_constant(op_result(op, 0)) : NULL;
  if (!constant || !op_result(op, 0)->uses) return true;
  if (dense_dtype(constant) == DT_STRING && encoded_size(constant) > FLAT_MAX_SIZE)
    return op_error(op, "has more strings than the 2 GiB that a .tflite tensor holds");
  add_constant(writer, model, compress_if_sparse(writer, model, op_result(op, 0)));
  if (is_blockwise_quantized(result_type(op, 0)))
    add_constant(writer, model, quantization_of(result_type(op, 0)).block_scales);
  return true;
}

static bool survey(Writer *writer, Model *model) {
  Buffer missing = {.arena = writer->arena};
  PtrMap named = {.arena = writer->arena};
  const Op *first = NULL;
  Ops funcs = model->initializers;
  FOR_EACH(signature, model->signatures) vec_push(writer->arena, &funcs, signature.func);
  FOR_EACH(func, funcs) {
    if (!func_return(func)) return op_error(func, "must have a single block");
    FOR_EACH(arg, func_body(func)->args) {
      if (bound_input(func, arg->index))
        return op_error(func, "has an argument that is bound to a variable or an asset");
    }
    FOR_NESTED_OPS(op, func) {
      model->op_count++;
      if (can_write(op)) {
        if (!survey_op(writer, model, op)) return false;
      } else if (!op_has_trait(op, TRAIT_TERMINATOR) || !first) {
        if (!first) first = op;
        if (map_add(&named, op->info))
          buffer_printf(&missing, "%s%s", missing.size ? ", " : "", describe(writer->arena, op));
      }
    }
  }
  return !first ||
         op_report(first, SEVERITY_ERROR,
                   "LiteRT has no builtin for: %s. See --allow-flex and --allow-custom-ops",
                   buffer_str(&missing).data);
}

static void add_metadata(Writer *writer, Model *model, const char *name, Str bytes) {
  Type type = type_tensor(type_of_dtype(model->module->context, DT_U8), INTS((int64_t)bytes.size));
  Attr constant = attr_dense(type, bytes.data);
  add_constant(writer, model, constant);
  vec_push(writer->arena, &model->metadata, (NamedAttr){name, constant});
}

// With `position` at 0 the data go into the FlatBuffer; else they follow it from there.
static FlatRef write_buffers(FlatBuilder *flat, const Model *model, size_t position) {
  Ints data = ints_filled(flat->arena, model->constants.count, 0), tables = {0};
  for (int i = data.count - 1; !position && i >= 0; i--)
    data.items[i] = flat_add_trailing_vector(flat, encoded_size(model->constants.items[i]));
  vec_push(flat->arena, &tables, flat_add_table(flat, (FlatFields){0}));
  for (int i = 0; i < data.count; i++) {
    Attr constant = model->constants.items[i];
    FlatFields fields = FLAT_FIELDS(
        FLAT_REF(BUFFER_DATA, data.items[i]), FLAT_INT(BUFFER_OFFSET, DT_U64, (int64_t)position),
        FLAT_INT(BUFFER_SIZE, DT_U64, position ? (int64_t)encoded_size(constant) : 0));
    vec_push(flat->arena, &tables, flat_add_table(flat, fields));
    if (position) position += padded_size(constant);
  }
  return flat_add_refs(flat, tables);
}

static FlatRef write_entry(FlatBuilder *flat, const char *name, int64_t index) {
  FlatRef text = flat_add_string(flat, str(name));
  return flat_add_table(
      flat, FLAT_FIELDS(FLAT_REF(ENTRY_NAME, text), FLAT_INT(ENTRY_INDEX, DT_U32, index)));
}

static FlatRef write_ports(FlatBuilder *flat, Ports ports, Ints tensors) {
  Ints entries = {0};
  FOR_EACH(port, ports) {
    vec_push(flat->arena, &entries, write_entry(flat, port.name, tensors.items[port.index]));
  }
  return flat_add_refs(flat, entries);
}

static FlatRef write_signatures(Writer *writer, const Model *model) {
  FlatBuilder *flat = &writer->flat;
  Ints tables = {0};
  FOR_EACH(signature, model->signatures) {
    int64_t subgraph = model->subgraphs.items[tables.count];
    const SubgraphPlan *plan = writer->subgraphs.items[subgraph];
    FlatRef inputs = write_ports(flat, signature.inputs, plan->inputs);
    FlatRef outputs = write_ports(flat, signature.outputs, plan->outputs);
    FlatRef key = flat_add_string(flat, str(signature.name));
    FlatFields fields =
        FLAT_FIELDS(FLAT_REF(SIGNATURE_INPUTS, inputs), FLAT_REF(SIGNATURE_OUTPUTS, outputs),
                    FLAT_REF(SIGNATURE_KEY, key), FLAT_INT(SIGNATURE_SUBGRAPH, DT_U32, subgraph));
    vec_push(flat->arena, &tables, flat_add_table(flat, fields));
  }
  return flat_add_refs(flat, tables);
}

static FlatRef write_subgraphs(Writer *writer, const Model *model) {
  for (int i = 0; i < model->signatures.count; i++) {
    const Signature *signature = &model->signatures.items[i];
    if (model->subgraphs.items[i] < writer->subgraphs.count) continue;
    plan_subgraph(writer, (SubgraphPlan){.block = func_body(signature->func),
                                         .name = signature->name,
                                         .signature = signature});
  }
  FOR_EACH(func, model->initializers) {
    SubgraphPlan plan = {.block = func_body(func), .name = symbol_name(func).data};
    vec_push(writer->arena, &writer->initializers, plan_subgraph(writer, plan));
  }
  Ints tables = {0};
  for (int i = 0; i < writer->subgraphs.count; i++) {
    SubgraphPlan *plan = writer->subgraphs.items[i];
    write_subgraph(writer, plan);
    vec_push(writer->arena, &tables, plan->table);
  }
  return flat_add_refs(&writer->flat, tables);
}

static FlatRef write_codes(Writer *writer) {
  FlatBuilder *flat = &writer->flat;
  Ints tables = {0};
  FOR_EACH(code, writer->codes) {
    FlatRef custom = code.custom.size ? flat_add_string(flat, code.custom) : 0;
    FlatFields fields =
        FLAT_FIELDS(FLAT_INT(CODE_SMALL_BUILTIN, DT_I8, min_int(code.builtin, INT8_MAX)),
                    FLAT_REF(CODE_CUSTOM, custom), {CODE_VERSION, DT_I32, code.version, 1},
                    FLAT_INT(CODE_BUILTIN, DT_I32, code.builtin));
    vec_push(flat->arena, &tables, flat_add_table(flat, fields));
  }
  return flat_add_refs(flat, tables);
}

static Str build_flatbuffer(Writer writer, const Model *model, size_t data_position) {
  Arena *arena = writer.arena;
  writer.flat = flat_builder(arena, BYTES_PER_OP * (model->op_count + 16));
  writer.quantizations = (PtrMap){.arena = arena};
  FlatBuilder *flat = &writer.flat;
  FlatRef buffers = write_buffers(flat, model, data_position);
  FlatRef subgraphs = write_subgraphs(&writer, model);
  FlatRef codes = write_codes(&writer);
  FlatRef signatures = write_signatures(&writer, model);
  Ints entries = {0};
  FOR_EACH(entry, model->metadata) {
    vec_push(arena, &entries,
             write_entry(flat, entry.name, map_get_index(&writer.buffers, entry.value)));
  }
  FlatRef metadata = flat_add_refs(flat, entries);
  FlatRef description = flat_add_string(flat, str("Converted by Trestle."));
  FlatRef root = flat_add_table(
      flat,
      FLAT_FIELDS(FLAT_INT(MODEL_VERSION, DT_U32, TFLITE_VERSION), FLAT_REF(MODEL_CODES, codes),
                  FLAT_REF(MODEL_SUBGRAPHS, subgraphs), FLAT_REF(MODEL_DESCRIPTION, description),
                  FLAT_REF(MODEL_BUFFERS, buffers), FLAT_REF(MODEL_METADATA, metadata),
                  FLAT_REF(MODEL_SIGNATURES, signatures)));
  return flat_finish(flat, root, TFLITE_IDENTIFIER);
}

// Writes zeros until `offset` more bytes would end at a multiple of the alignment.
static void pad(ByteSink *out, size_t offset) {
  static const char zeros[FLAT_ALIGNMENT];
  sink_write(out, (Str){zeros, -(out->size + offset) % FLAT_ALIGNMENT});
}

// One at a time, through one buffer. As vectors of the FlatBuffer, each follows its length.
static void write_constants(Arena *arena, const Model *model, bool as_vectors, ByteSink *out) {
  char *room = arena_alloc_data(arena, model->largest_constant);
  FOR_EACH(constant, model->constants) {
    Str bytes = encode_elements(constant, room);
    uint32_t length = (uint32_t)bytes.size;
    pad(out, as_vectors ? sizeof length : 0);
    if (as_vectors) sink_write(out, (Str){(const char *)&length, sizeof length});
    sink_write(out, bytes);
  }
  pad(out, 0);
}

// LiteRT runs the first subgraph for a caller who names no signature.
static void put_default_first(Arena *arena, Signatures signatures) {
  const Signature *found = signature_find(arena, signatures, str(""), &(Error){0});
  if (!found) return;
  Signature first = *found;
  memmove(signatures.items + 1, signatures.items,
          (size_t)(found - signatures.items) * sizeof first);
  signatures.items[0] = first;
}

bool write_tflite(Op *module, ByteSink *out) {
  Arena *scratch = arena_create(module->context->arena);
  Writer writer = {.arena = scratch,
                   .buffers = {.arena = scratch},
                   .layouts = sparse_layouts_of(scratch, module),
                   .sparse = {.arena = scratch}};
  Model model = {.module = module,
                 .signatures = module_signatures(scratch, module),
                 .initializers = initializer_funcs(scratch, module)};
  if (!model.signatures.count) return op_error(module, "has no public function");
  put_default_first(scratch, model.signatures);
  if (!survey(&writer, &model)) return false;
  model.subgraphs = subgraphs_of_signatures(scratch, model.signatures);
  if (model.initializers.count) require_builtin(&model, OP_TFL_call_once, 1);
  if (*model.release.text)
    add_metadata(&writer, &model, "min_runtime_version",
                 (Str){model.release.text, sizeof model.release.text});
  Attr metadata = op_attr(module, TFLITE_METADATA);
  if (metadata)
    FOR_EACH(entry, metadata->entries) add_metadata(&writer, &model, entry.name, entry.value->text);

  size_t data_position = 0;
  if (model.constant_bytes > MAX_INLINE_BYTES) {
    add_metadata(&writer, &model, "buffer_location", str("outside flatbuffers"));
    // The FlatBuffer's size does not depend on the offsets in it, so a first one tells them.
    data_position = build_flatbuffer(writer, &model, FLAT_ALIGNMENT).size;
  }
  Str flatbuffer = build_flatbuffer(writer, &model, data_position);
  Str archive = op_string(module, TFLITE_ARCHIVE);
  size_t most_for_lengths = FLAT_ALIGNMENT * (size_t)(model.constants.count + 1);
  sink_expect(out, flatbuffer.size + model.constant_bytes + most_for_lengths + archive.size);
  sink_write(out, flatbuffer);
  write_constants(scratch, &model, !data_position, out);
  sink_write(out, archive_embed(scratch, archive, out->size));
  arena_destroy(scratch);
  return true;
}
