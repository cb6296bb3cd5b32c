#include "formats/mlrt/read.h"

#include "dialects/tf_executor/ids.h"
#include "dialects/tfrt/tfrt.h"
#include "formats/mlrt/reader.h"
#include "rewrite/pipeline.h"
#include "text/text.h"
#include "wire/proto_text.h"

enum { MAX_TRACE_DEPTH = 128, MAX_TRACE_STEPS = 1 << 22 };

// One run of a function.
struct Frame {
  const Op *next;
  PtrMap cells;
  Cell *handle; // Ready once it has returned.
};

// The streams of one call.
typedef struct {
  Reader *reader;
  Builder *builder;
  Frames runnable;
  int unfinished;
} Trace;

Cell *new_cell(Reader *reader, Value *tensor) {
  Cell *cell = NEW(reader->arena, Cell);
  *cell = (Cell){.tensor = tensor, .is_ready = tensor != NULL};
  return cell;
}

Cells cells_of(Reader *reader, Values tensors) {
  Cells cells = {0};
  FOR_EACH(tensor, tensors) vec_push(reader->arena, &cells, new_cell(reader, tensor));
  return cells;
}

static void fulfil(Trace *trace, Cell *cell, Value *tensor) {
  vec_extend(trace->reader->arena, &trace->runnable, cell->waiting);
  *cell = (Cell){.tensor = tensor, .is_ready = true};
}

static Frame *start_frame(Trace *trace, const Op *caller, Attr ref, Cells args) {
  Reader *reader = trace->reader;
  const Op *func = symbol_lookup(caller, ref);
  const Block *body = op_is(func, OP_FUNC_func) ? func_body(func) : NULL;
  if (!body || body->next || body->args.count != args.count) {
    op_error(caller, "needs %s to have one block, with %d arguments", attr_text(ref), args.count);
    return NULL;
  }
  Frame *frame = NEW(reader->arena, Frame);
  *frame = (Frame){body->first, {.arena = reader->arena}, new_cell(reader, NULL)};
  FOR_EACH(arg, body->args) map_put(&frame->cells, arg, args.items[arg->index]);
  vec_push(reader->arena, &trace->runnable, frame);
  trace->unfinished++;
  return frame;
}

// Kernels.

bool trace_node(Reader *reader, Builder *builder, const Op *op, const Tf__Node *node,
                Values operands, Values *results) {
  Importer *importer = reader->importer;
  Builder detached = {.context = op->context, .loc = op->loc};
  ImportedNode imported = {0};
  if (!node || !import_node(importer, &detached, &(NodeEntry){str(node->name), {0}, node}, operands,
                            NO_VALUES, &imported))
    return op_error(op, "holds an invalid node: %s", importer->error->message);
  if (!op_is(imported.op, OP_TF_EXECUTOR_island))
    return op_error(op, "runs '%s', which is no kernel that is known", node->op);
  Op *kernel = op_body(imported.op, 0)->first;
  op_insert(kernel, builder->block, builder->before);
  op_erase(imported.op);
  *results = kernel->results;
  return true;
}

static bool trace_constant(Reader *reader, Builder *builder, const Op *op, Values *results) {
  Error *error = reader->importer->error;
  Tf__AttrValue value = TF__ATTR_VALUE__INIT;
  value.value_case = TF__ATTR_VALUE__VALUE_TENSOR;
  value.tensor =
      proto_unpack(reader->arena, &tf__tensor__descriptor, op_string(op, "tensor_proto"), error);
  Tf__AttrEntry entry = {.key = "value", .value = &value};
  NamedAttrs attrs = {0};
  if (!value.tensor ||
      !import_attrs(reader->importer, (Tf__AttrEntry *[]){&entry}, 1, "", false, &attrs))
    return op_error(op, "holds an invalid tensor: %s", error->message);
  *results = tf_const(builder, attrs.items[0].value)->op->results;
  return true;
}

// Its results are the program's key, and then its outputs.
static bool trace_tpu_program(Reader *reader, Builder *builder, const Op *op, Values operands,
                              Values *results) {
  Arena *arena = reader->arena;
  Op *program = text_parse_module(op->context, op_string(op, "mlir_module"), "mlir_module", 1);
  const Op *entry = program && verify(program) ? symbol_find(program, str("main")) : NULL;
  if (!op_is(entry, OP_FUNC_func)) return op_error(op, "has no valid program with a 'main'");
  if (op_int(op, "num_operands") != operands.count)
    return op_error(op, "bounds the shapes of its operands, which cannot be run");
  Type string = type_of_dtype(op->context, DT_STRING);
  Op *compile = build_op(
      builder, OP_TF__TPUCompileMlir, NO_VALUES,
      TYPES(type_scalar_tensor(string), type_tensor(string, INTS(3))),
      ATTRS({"metadata", op_attr(op, "metadata")}, {"mlir_module", op_attr(op, "mlir_module")}));
  vec_push(arena, &operands, op_result(compile, 1));
  vec_push(arena, results, op_result(compile, 1));
  vec_extend(
      arena, results,
      build_op(builder, OP_TF_TPUExecute, operands, func_type(entry)->results, NO_ATTRS)->results);
  op_erase(program);
  return true;
}

// An op that takes tensors, or futures of them, and gives the same.
static bool trace_computation(Reader *reader, Builder *builder, const Op *op, Values operands,
                              Values *results) {
  switch (op->id) {
  case OP_TFRT_FALLBACK_ASYNC_const_tensor_proto:
  case OP_TF_MLRT_constop: return trace_constant(reader, builder, op, results);
  case OP_TF_MLRT_executeop:
  case OP_TF_MLRT_executeop_device:
  case OP_TF_MLRT_async_executeop:
  case OP_TF_MLRT_async_executeop_device:
    return trace_node(reader, builder, op,
                      proto_parse_text(reader->arena, &tf__node__descriptor,
                                       op_string(op, "node_def"), reader->importer->error),
                      operands, results);
  case OP_TF_MLRT_TPU_compile_and_execute:
    return trace_tpu_program(reader, builder, op, operands, results);
  case OP_TFRT_FALLBACK_ASYNC_batch_function:
  case OP_TF_MLRT_batch_function:
  case OP_TF_MLRT_batch_function_device:
    return trace_call(reader, builder, op, op_attr(op, "f"), cells_of(reader, operands), results);
  case OP_TFRT_call:
  case OP_FUNC_call:
    return trace_call(reader, builder, op, op_attr(op, "callee"), cells_of(reader, operands),
                      results);
  case OP_TFRT_FALLBACK_ASYNC_set_resource:
  case OP_TF_MLRT_set_resource: set_hoisted(reader, op, operands.items[0]); return true;
  case OP_TFRT_FALLBACK_ASYNC_get_resource:
  case OP_TF_MLRT_get_resource: return get_hoisted(reader, builder, op, results);
  case OP_TFRT_FALLBACK_ASYNC_predicate:
  case OP_TF_MLRT_predicate: {
    Type boolean = type_scalar_tensor(type_of_dtype(op->context, DT_BOOL));
    *results = build(builder, OP_TF_ToBool, operands, boolean, NO_ATTRS)->op->results;
    return true;
  }
  case OP_TF_MLRT_tensor_to_int32:
  case OP_TF_MLRT_await:
  case OP_TF_MLRT_await_all: *results = operands; return true;
  case OP_TFRT_cond:
  case OP_TFRT_case:
  case OP_MLRT_cond:
  case OP_MLRT_case: return trace_branch(reader, builder, op, operands, results);
  case OP_MLRT_while: return trace_while(reader, builder, op, operands, results);
  case OP_TF_MLRT_async_while: return trace_async_while(reader, builder, op, operands, results);
  case OP_TF_MLRT_map_fn: return trace_map_fn(reader, builder, op, operands, results);
  default: return trace_tfrt_op(reader, builder, op, operands, results);
  }
}

// Streams.

static bool tensors_in(Reader *reader, const Op *op, Cells cells, Values *tensors) {
  for (int i = 0; i < cells.count; i++) {
    Type type = operand_type(op, i);
    if (type_is_named(type, TF_MLRT_DEVICE) || type_is_named(type, MLRT_PROMISE)) continue;
    if (!cells.items[i]->tensor) return op_error(op, "gets no tensor as operand %d", i);
    vec_push(reader->arena, tensors, cells.items[i]->tensor);
  }
  return true;
}

// The first future or handle that keeps the op from running, or NULL.
static Cell *blocker_of(const Op *op, Cells operands) {
  for (int i = 0; op->id != OP_MLRT_async && i < operands.count; i++)
    if (!operands.items[i]->is_ready && !type_is_named(operand_type(op, i), MLRT_PROMISE))
      return operands.items[i];
  return NULL;
}

static bool trace_op(Trace *trace, Frame *frame, const Op *op, Cells operands, Values *results) {
  Reader *reader = trace->reader;
  Values tensors = {0};
  switch (op->id) {
  case OP_MLRT_await_handle:
  case OP_MLRT_await_all_handle:
  case OP_MLRT_await_control:
  case OP_MLRT_await_all_control: return true;
  case OP_MLRT_promise_control: fulfil(trace, operands.items[0], NULL); return true;
  case OP_TF_MLRT_promise:
  case OP_TF_MLRT_promise_future:
  case OP_TF_MLRT_promise_return:
    fulfil(trace, operands.items[0], operands.items[1]->tensor);
    return true;
  case OP_MLRT_allocate_control_futures:
  case OP_TF_MLRT_allocate_futures:
    for (int i = 0, count = op->results.count / 2; i < count; i++) {
      Cell *cell = new_cell(reader, NULL);
      map_put(&frame->cells, op_result(op, i), cell);
      map_put(&frame->cells, op_result(op, count + i), cell);
    }
    return true;
  case OP_TF_MLRT_TPU_get_tpu_host_device:
    map_put(&frame->cells, op_result(op, 0), new_cell(reader, NULL));
    fulfil(trace, map_get(&frame->cells, op_result(op, 0)), NULL);
    return true;
  case OP_MLRT_async: {
    const Frame *stream = start_frame(trace, op, op_attr(op, "callee"), operands);
    if (stream) map_put(&frame->cells, op_result(op, 0), stream->handle);
    return stream != NULL;
  }
  case OP_FUNC_return: return tensors_in(reader, op, operands, results);
  default: break;
  }
  Values computed = {0};
  trace->builder->loc = op->loc;
  if (!tensors_in(reader, op, operands, &tensors) ||
      !trace_computation(reader, trace->builder, op, tensors, &computed))
    return false;
  if (computed.count != op->results.count)
    return op_error(op, "has %d results, but what it runs has %d", op->results.count,
                    computed.count);
  FOR_EACH(result, op->results)
    map_put(&frame->cells, result, new_cell(reader, computed.items[result->index]));
  return true;
}

// Goes on until the frame has to wait, or returns.
static bool resume(Trace *trace, Frame *frame, Values *results) {
  Reader *reader = trace->reader;
  for (const Op *op; (op = frame->next); frame->next = op->next) {
    Cells operands = {0};
    FOR_EACH(operand, op->operands)
      vec_push(reader->arena, &operands, map_get(&frame->cells, operand));
    reader->steps += 1 + operands.count;
    if (reader->steps > MAX_TRACE_STEPS)
      return op_error(op, "makes the program longer than %d steps", MAX_TRACE_STEPS);
    Cell *blocker = blocker_of(op, operands);
    if (blocker) {
      vec_push(reader->arena, &blocker->waiting, frame);
      return true;
    }
    if (!trace_op(trace, frame, op, operands, results)) return false;
  }
  fulfil(trace, frame->handle, NULL);
  trace->unfinished--;
  return true;
}

bool trace_call(Reader *reader, Builder *builder, const Op *caller, Attr ref, Cells args,
                Values *results) {
  if (reader->depth == MAX_TRACE_DEPTH)
    return op_error(caller, "is nested in more than %d calls", MAX_TRACE_DEPTH);
  Trace trace = {.reader = reader, .builder = builder};
  *results = NO_VALUES;
  const Frame *called = start_frame(&trace, caller, ref, args);
  if (!called) return false;
  reader->depth++;
  while (trace.runnable.count) {
    Frame *frame = vec_pop(&trace.runnable);
    if (!resume(&trace, frame, frame == called ? results : &(Values){0})) return false;
  }
  reader->depth--;
  return !trace.unfinished || op_error(caller, "waits for a promise that is never kept");
}

static const char *signature_attr(const Op *func) {
  return op_has_attr(func, TFRT_SIGNATURE_ATTR) ? TFRT_SIGNATURE_ATTR : TF_SIGNATURE_ATTR;
}

// A detached function of `tf` ops that does what `func` does. An initializer needs no signature.
static Op *read_function(Reader *reader, Op *func) {
  Attr signature = op_attr(func, signature_attr(func));
  if (!signature && func_fits(func, 0, 0)) signature = attr_type(func_type(func));
  if (!attr_is(signature, ATTR_TYPE) || signature->type->kind != TYPE_FUNCTION ||
      signature->type->results.count != func_type(func)->results.count) {
    op_error(func, "needs the types of its tensors in '%s'", signature_attr(func));
    return NULL;
  }
  Type type = signature->type;
  Op *read = func_create(func->context, func->loc, symbol_name(func), type->inputs, type->results);
  op_set_attrs(read, dict_with(func->attrs, signature_attr(func), NULL));
  func_set_type(read, type->inputs, type->results);
  Builder builder = builder_at_end(func_body(read), func->loc);
  Values results, typed = {0};
  if (!trace_call(reader, &builder, func, symbol_ref(func), cells_of(reader, func_body(read)->args),
                  &results))
    return NULL;
  if (results.count != type->results.count) {
    op_error(func, "must return a tensor for each result");
    return NULL;
  }
  for (int i = 0; i < results.count; i++)
    vec_push(reader->arena, &typed,
             tf_cast_if_needed(&builder, results.items[i], type->results.items[i]));
  build_op(&builder, OP_FUNC_return, typed, NO_TYPES, NO_ATTRS);
  return read;
}

// It is not verified yet, and may lack its block.
static bool has_func_with(const Op *module, const char *attr) {
  for (const Op *op = walk_next(module, module); op; op = walk_skip(op, module))
    if (op_has_attr(op, attr)) return true;
  return false;
}

static bool is_mlrt_program(const Op *module) { return has_func_with(module, TF_SIGNATURE_ATTR); }

// It need only have been through tfrt-lower-tf-savedmodel.
static bool is_tfrt_program(const Op *module) {
  return op_has_attr(module, TFRT_INITIALIZERS_ATTR) || has_func_with(module, TFRT_SIGNATURE_ATTR);
}

// TFRT has public functions that only its own ops call, and one that builds the kernels.
static Ops tfrt_entries(Arena *arena, Op *module) {
  Ops entries = {0};
  FOR_EACH(func, module_funcs(arena, module)) {
    drop_chains(arena, func);
    if (op_has_attr(func, TFRT_SIGNATURE_ATTR)) vec_push(arena, &entries, func);
  }
  Attr initializers = op_attr(module, TFRT_INITIALIZERS_ATTR);
  FOR_EACH(ref, initializers ? initializers->items : (Attrs){0})
    if (op_is(symbol_lookup(module, ref), OP_FUNC_func))
      vec_push(arena, &entries, symbol_lookup(module, ref));
  return entries;
}

static bool read_functions(Reader *reader, Op *module) {
  Arena *arena = reader->arena;
  Ops funcs = module_funcs(arena, module), entries = {0}, read = {0};
  if (is_mlrt_program(module)) {
    FOR_EACH(func, funcs)
      if (symbol_is_public(func)) vec_push(arena, &entries, func);
  } else {
    entries = tfrt_entries(arena, module);
  }
  Op *init = reader->resource_init;
  reader->resource_init = NULL;
  if (init && !(reader->resource_init = read_function(reader, init))) return false;
  FOR_EACH(func, entries) {
    if (func == init) continue;
    vec_push(arena, &read, read_function(reader, func));
    if (!vec_last(read)) return false;
  }
  FOR_EACH(func, funcs) op_erase(func);
  FOR_EACH(func, read) symbol_insert(module, func, NULL);
  return true;
}

static int tensor_argument_count(const Op *func) {
  int count = 0;
  FOR_EACH(arg, func_body(func)->args) count += !is_chain(arg);
  return count;
}

static bool is_partly_mlrt(const Op *module) {
  bool has_tf = false, has_mlrt = is_mlrt_program(module);
  FOR_NESTED_OPS(op, module) {
    has_tf |= op_in_dialect(op, "tf");
    has_mlrt |= op_in_dialect(op, "mlrt") || op_in_dialect(op, "tf_mlrt");
  }
  return has_tf && has_mlrt;
}

bool read_program(Arena *arena, Op *module) {
  if (is_partly_mlrt(module) &&
      !(verify(module) && run_passes(module, "tf-mlrt-assign-op-key, pre-parallel-tf-to-mlrt,"
                                             "tf-mlrt-record-signatures, tf-to-mlrt")))
    return false;
  if (!is_mlrt_program(module) && !is_tfrt_program(module)) return true;
  if (!verify(module)) return false;
  Error error;
  Reader reader = {.arena = arena,
                   .importer = importer_create(arena, module->context, str(""), str(""), &error),
                   .resource_init = symbol_find(module, str(RESOURCE_INIT_NAME)),
                   .hoisted = {.arena = arena}};
  reader.importer->producer = INT32_MAX;
  Op *init = reader.resource_init;
  if (init && (init->id != OP_FUNC_func || !func_body(init) || tensor_argument_count(init)))
    return op_error(init, "must be a function of no tensors");
  if (is_mlrt_program(module) || has_func_with(module, TFRT_SIGNATURE_ATTR)) {
    if (!read_functions(&reader, module)) return false;
  } else if (init) {
    FOR_EACH(op, ops_of_kind(arena, init, OP_TF__TfrtSetResource))
      set_hoisted(&reader, op, op_operand(op, 0));
    op_detach(init);
    if (!inline_hoisted_values(&reader, module)) return false;
  }
  return restore_saved_model(arena, module);
}
