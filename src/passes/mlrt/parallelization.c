// Moves each stream of ops (streams.h) but the main one into a function that runs beside it. Values
// and the order of effects cross between streams by promise and future.
//
//   %a = tf.Exp(%x)              %p, %f = tf_mlrt.allocate_futures
//   %b = tf.Log(%y)        =>    %h = mlrt.async(%y, %p) {callee = @main_stream_1}
//   tf.AddV2(%a, %b)             %a = tf.Exp(%x)
//                                tf.AddV2(%a, tf_mlrt.tf_await(%f))
//                                mlrt.await_handle %h
//
// Every stream keeps the block's order and waits only for earlier ops, so none can deadlock.
#include "analysis/dataflow.h"
#include "analysis/side_effects.h"
#include "passes/mlrt/mlrt.h"
#include "passes/mlrt/streams.h"

enum { DATA, CONTROL, CHANNEL_KINDS };
// A stream's arguments come in this order.
typedef enum { INPUT, FUTURE, CONTROL_FUTURE, PROMISE, CONTROL_PROMISE, ARGUMENT_KINDS } Kind;

// Streams hand arguments down to those that they start, so deep nesting needs many.
enum { MAX_STREAM_ARGUMENTS = 1 << 24 };

// A promise and its future. All are allocated in the function itself.
typedef struct {
  Value *value; // What it carries, if anything.
  Op *sender;
  Streams receivers;
  Value *promise, *future;
} Channel;
typedef Vec(Channel *) Channels;

// What is built for a stream.
typedef struct {
  Values args[ARGUMENT_KINDS]; // As the values of the original function.
  PtrMap has_arg;
  PtrMap local; // From those, and from what it has received or copied, to its own values.
  Op *func;
} Task;

typedef struct {
  Arena *arena;
  Op *func;
  const SideEffects *effects;
  StreamPlan plan;
  PtrMap tasks;                     // By stream.
  PtrMap predecessors;              // By op, to Ops.
  PtrMap waits;                     // The same, but only those that it must wait for.
  PtrMap channel_of;                // By the value that it carries, or else by its sender.
  Channels channels[CHANNEL_KINDS]; // In the order of allocation.
  int64_t argument_count;
} Splitter;

static Stream *stream_of(const Splitter *splitter, const Op *op) {
  return map_get(&splitter->plan.of_op, op);
}

static Task *task_of(const Splitter *splitter, const Stream *stream) {
  return map_get(&splitter->tasks, stream);
}

static Ops get_ops(const PtrMap *map, const Op *op) {
  const Ops *ops = map_get(map, op);
  return ops ? *ops : (Ops){0};
}

static void put_ops(PtrMap *map, const Op *op, Ops ops) {
  if (!ops.count) return;
  Ops *kept = NEW(map->arena, Ops);
  *kept = ops;
  map_put(map, op, kept);
}

// Nothing waits for an assertion, nor does it wait, but the order that runs through it is kept.
static void find_predecessors(Splitter *splitter, Op *op) {
  OpSet found = op_set(splitter->arena);
  FOR_EACH(earlier, effect_predecessors(splitter->effects, op)) {
    if (earlier->id != OP_TF_Assert && stream_of(splitter, earlier))
      op_set_add(&found, earlier);
    else
      FOR_EACH(before, get_ops(&splitter->predecessors, earlier)) op_set_add(&found, before);
  }
  put_ops(&splitter->predecessors, op, found.list);
}

// Whether `op` has run when the stream starts. NULL stands for the function's entry.
static bool precedes_start(const Splitter *splitter, const Op *op, const Stream *stream) {
  if (!op) return true;
  const Stream *home = stream_of(splitter, op);
  while (stream->parent && stream->parent != home) stream = stream->parent;
  return stream->started_by && !op_is_before(stream->started_by, op);
}

// Passes `value` down to the stream from `home`, which has it.
static void pass_down(Splitter *splitter, Value *value, Kind kind, const Stream *home,
                      const Stream *stream) {
  for (; stream->parent && stream != home; stream = stream->parent) {
    Task *task = task_of(splitter, stream);
    if (!map_add(&task->has_arg, value)) return;
    vec_push(splitter->arena, &task->args[kind], value);
    splitter->argument_count++;
  }
}

static void add_receiver(Splitter *splitter, Op *sender, Value *value, Stream *stream) {
  const void *key = value ? (const void *)value : sender;
  Channel *channel = map_get(&splitter->channel_of, key);
  if (!channel) {
    channel = NEW(splitter->arena, Channel);
    *channel = (Channel){.value = value, .sender = sender};
    map_put(&splitter->channel_of, key, channel);
    vec_push(splitter->arena, &splitter->channels[value ? DATA : CONTROL], channel);
  }
  if (!channel->receivers.count || vec_last(channel->receivers) != stream)
    vec_push(splitter->arena, &channel->receivers, stream);
}

// Whether the op's stream has to wait for the effects of `earlier`.
static bool waits_for(const Splitter *splitter, const Op *op, const Op *earlier) {
  const Stream *stream = stream_of(splitter, op);
  if (op_has_trait(op, TRAIT_TERMINATOR) || op->id == OP_TF_Assert ||
      stream_of(splitter, earlier) == stream)
    return false;
  FOR_EACH(result, earlier->results)
    if (value_has_one_use(result) && result->uses->op == op) return false;
  return !precedes_start(splitter, earlier, stream);
}

static void find_needs(Splitter *splitter, Stream *stream) {
  FOR_EACH(op, stream->ops) {
    FOR_EACH(input, op_inputs(splitter->arena, op)) {
      Stream *home = input->op ? stream_of(splitter, input->op) : NULL;
      if (home == stream || (input->op && is_copied_into_streams(input->op))) continue;
      if (precedes_start(splitter, input->op, stream))
        pass_down(splitter, input, INPUT, home, stream);
      else
        add_receiver(splitter, input->op, input, stream);
    }
    Ops waited = {0};
    FOR_EACH(earlier, get_ops(&splitter->predecessors, op)) {
      if (!waits_for(splitter, op, earlier)) continue;
      add_receiver(splitter, earlier, NULL, stream);
      vec_push(splitter->arena, &waited, earlier);
    }
    put_ops(&splitter->waits, op, waited);
  }
}

static void allocate_channels(Splitter *splitter, Builder *builder, int kind) {
  Context *context = builder->context;
  Channels channels = splitter->channels[kind];
  int count = channels.count;
  if (!count) return;
  Types types = {0};
  for (int i = 0; i < 2 * count; i++)
    vec_push(splitter->arena, &types, mlrt_type(context, i < count ? MLRT_PROMISE : MLRT_FUTURE));
  Op *allocation = build_op(
      builder, kind == DATA ? OP_TF_MLRT_allocate_futures : OP_MLRT_allocate_control_futures,
      NO_VALUES, types,
      ATTRS({"num_futures", attr_i32(context, count)},
            {"resultSegmentSizes", attr_dense_int_array(context, DT_I32, INTS(count, count))}));
  for (int i = 0; i < count && splitter->argument_count <= MAX_STREAM_ARGUMENTS; i++) {
    Channel *channel = channels.items[i];
    channel->promise = op_result(allocation, i);
    channel->future = op_result(allocation, count + i);
    pass_down(splitter, channel->promise, kind == DATA ? PROMISE : CONTROL_PROMISE, NULL,
              stream_of(splitter, channel->sender));
    FOR_EACH(receiver, channel->receivers)
      pass_down(splitter, channel->future, kind == DATA ? FUTURE : CONTROL_FUTURE, NULL, receiver);
  }
}

static Values arguments_of(Arena *arena, const Task *task) {
  Values all = {0};
  for (int kind = 0; kind < ARGUMENT_KINDS; kind++) vec_extend(arena, &all, task->args[kind]);
  return all;
}

// Callers come before their callees, and all before the original function.
static void create_functions(Splitter *splitter) {
  Arena *arena = splitter->arena;
  Op *original = splitter->func;
  Streams pending = {0};
  vec_extend(arena, &pending, splitter->plan.streams.items[0]->children);
  while (pending.count) {
    Stream *stream = vec_pop(&pending);
    vec_extend(arena, &pending, stream->children);
    Task *task = task_of(splitter, stream);
    Values args = arguments_of(arena, task);
    Str name = str(format(arena, "%.*s_stream_%d", STR_ARG(symbol_name(original)), stream->number));
    task->func =
        func_create(original->context, original->loc, name, types_of(arena, args), NO_TYPES);
    symbol_insert(op_parent(original), task->func, original);
    map_values(&task->local, args, func_body(task->func)->args);
  }
}

// Makes available in the stream what `op` needs, and lets it use that.
static void receive(Splitter *splitter, Builder *builder, Stream *stream, Op *op) {
  PtrMap *local = &task_of(splitter, stream)->local;
  FOR_EACH(earlier, get_ops(&splitter->waits, op)) {
    const Channel *channel = map_get(&splitter->channel_of, earlier);
    if (map_add(local, earlier))
      build_op(builder, OP_MLRT_await_control, VALUES(mapped(local, channel->future)), NO_TYPES,
               NO_ATTRS);
  }
  FOR_EACH(input, op_inputs(splitter->arena, op)) {
    if (!input->op || map_has(local, input) || stream_of(splitter, input->op) == stream) continue;
    const Channel *channel = map_get(&splitter->channel_of, input);
    if (channel)
      map_put(local, input, build_await(builder, mapped(local, channel->future), input->type));
    else if (stream->parent)
      builder_insert(builder, op_clone(input->op, local));
  }
  for (Op *user = op; user; user = walk_next(user, op))
    for (int i = 0; i < user->operands.count; i++)
      op_set_operand(user, i, mapped(local, op_operand(user, i)));
}

static void send_results(Splitter *splitter, Builder *builder, const PtrMap *local, Op *op) {
  FOR_EACH(result, op->results) {
    const Channel *channel = map_get(&splitter->channel_of, result);
    if (channel) build_promise(builder, mapped(local, channel->promise), result);
  }
  const Channel *channel = map_get(&splitter->channel_of, op);
  if (channel)
    build_op(builder, OP_MLRT_promise_control, VALUES(mapped(local, channel->promise)), NO_TYPES,
             NO_ATTRS);
}

// Starts the next children of the stream, as far as they follow `op`.
static void start_children(Splitter *splitter, Builder *builder, Stream *stream, const Op *op,
                           Values *handles) {
  while (handles->count < stream->children.count &&
         stream->children.items[handles->count]->started_by == op) {
    const Task *child = task_of(splitter, stream->children.items[handles->count]);
    Values args = arguments_of(splitter->arena, child);
    for (int i = 0; i < args.count; i++)
      args.items[i] = mapped(&task_of(splitter, stream)->local, args.items[i]);
    vec_push(splitter->arena, handles,
             build(builder, OP_MLRT_async, args, mlrt_type(builder->context, MLRT_ASYNC_HANDLE),
                   ATTRS({"callee", symbol_ref(child->func)})));
  }
}

// Moves the stream's ops into its function, among those that link it to the other streams. The main
// stream stays where it is, and begins at `entry`.
static void link_stream(Splitter *splitter, Builder *entry, Stream *stream) {
  Task *task = task_of(splitter, stream);
  Builder builder = *entry;
  if (task->func) builder = builder_at_end(func_body(task->func), entry->loc);
  Values handles = {0};
  start_children(splitter, &builder, stream, NULL, &handles);
  FOR_EACH(op, stream->ops) {
    if (task->func) op_insert(op, func_body(task->func), NULL);
    builder = builder_before(op);
    receive(splitter, &builder, stream, op);
    if (op_has_trait(op, TRAIT_TERMINATOR)) break;
    builder = builder_after(op);
    send_results(splitter, &builder, &task->local, op);
    start_children(splitter, &builder, stream, op, &handles);
  }
  FOR_EACH(handle, handles)
    build_op(&builder, OP_MLRT_await_handle, VALUES(handle), NO_TYPES, NO_ATTRS);
  if (task->func) build_return(&builder, NO_VALUES);
}

static bool split_function(Arena *arena, Op *func, const SideEffects *effects, int64_t threshold) {
  Splitter splitter = {
      .arena = arena,
      .func = func,
      .effects = effects,
      .plan = plan_streams(arena, func_body(func), NULL, threshold),
      .tasks = {.arena = arena},
      .predecessors = {.arena = arena},
      .waits = {.arena = arena},
      .channel_of = {.arena = arena},
  };
  Streams streams = splitter.plan.streams;
  if (streams.count == 1) return true;
  FOR_EACH(stream, streams) {
    Task *task = NEW(arena, Task);
    *task = (Task){.has_arg = {.arena = arena}, .local = {.arena = arena}};
    map_put(&splitter.tasks, stream, task);
  }
  Block *body = func_body(func);
  FOR_OPS(op, body) find_predecessors(&splitter, op);
  // The main stream comes last.
  for (int i = 1; i <= streams.count && splitter.argument_count <= MAX_STREAM_ARGUMENTS; i++)
    find_needs(&splitter, streams.items[i % streams.count]);
  Builder entry = builder_at_start(body, func->loc);
  allocate_channels(&splitter, &entry, DATA);
  allocate_channels(&splitter, &entry, CONTROL);
  if (splitter.argument_count > MAX_STREAM_ARGUMENTS)
    return op_error(func, "needs more than %d arguments for its streams: raise the cost threshold",
                    MAX_STREAM_ARGUMENTS);
  create_functions(&splitter);
  FOR_EACH(stream, streams) link_stream(&splitter, &entry, stream);
  FOR_OPS(op, body)
    if (is_copied_into_streams(op) && op_is_unused(op)) op_erase(op);
  return true;
}

static bool parallelize(PassRun *run) {
  const SideEffects *effects = side_effects_analyze(run->scratch, run->op);
  FOR_EACH(func, module_funcs(run->scratch, run->op)) {
    int64_t threshold = op_has_attr(func, COST_THRESHOLD_ATTR)
                            ? op_int(func, COST_THRESHOLD_ATTR)
                            : option_int(run, "tfrt-cost-threshold");
    if (func_return(func) && !split_function(run->scratch, func, effects, threshold)) return false;
  }
  return true;
}

const Pass tf_mlrt_parallelization_pass = {
    .name = "tf-mlrt-parallelization",
    .summary = "Split functions into streams that run side by side",
    .anchor = ON_MODULES,
    .options = PASS_OPTIONS({"tfrt-cost-threshold", OPTION_INT, "1",
                             "The least cost that earns a stream of its own", NULL}),
    .run = parallelize,
};
