// Turns a chain into one loop. Steps that move elements become the strides of its operands,
// and a gather becomes an operand too, once its positions have been checked.
#include "runtime/reference/sweep.h"
#include "runtime/tuned/indexing.h"
#include "runtime/tuned/interpolations.h"
#include "runtime/tuned/loops.h"
#include "runtime/tuned/steps.h"

// A value of the chain: computed by the loop, or still in memory.
typedef struct {
  const Shape *shape;
  bool is_in_memory, is_dense;
  View view;  // Along its own axes.
  int number; // In the loop, or -1.
} Operand;

static bool broadcasts_to(const Shape *own, const Shape *shape) {
  if (own->rank > shape->rank) return false;
  for (int back = 1; back <= own->rank; back++) {
    int64_t size = own->dims[own->rank - back];
    if (size != 1 && size != shape->dims[shape->rank - back]) return false;
  }
  return true;
}

static View broadcast_view(View view, const Shape *own, const Shape *shape) {
  View result = {view.array, view.dtype, view.start, {0}};
  for (int axis = 0; axis < own->rank; axis++)
    if (own->dims[axis] != 1) result.strides[axis + shape->rank - own->rank] = view.strides[axis];
  return result;
}

// The strides under which `shape` runs through the sweep's second array, if there are any.
static bool view_of_sweep(const Sweep *sweep, const Shape *shape, View *view) {
  int64_t left = 1, stride = 0;
  for (int axis = shape->rank - 1, own = sweep->rank; axis >= 0; axis--) {
    int64_t size = shape->dims[axis];
    if (left == 1 && size > 1) left = sweep->dims[--own], stride = sweep->strides[own].of[1];
    if (left % size) return false;
    view->strides[axis] = stride;
    left /= size, stride *= size;
  }
  view->start += sweep->start.of[1];
  return true;
}

static bool move_elements(FusedStep *step, Operand x, Operand *result) {
  const Shape *shape = &step->call.out[0]->shape;
  *result = (Operand){shape, x.is_in_memory, x.is_dense && is_reshaping(step), x.view, -1};
  if (step_is(step, "exec.broadcast")) {
    result->view = broadcast_view(x.view, x.shape, shape);
    if (!x.is_in_memory) result->number = x.number;
    return true;
  }
  if (!x.is_in_memory || !(x.is_dense || is_reshaping(step))) return false;
  Sweep sweep = {0};
  if (is_reshaping(step))
    for (int axis = 0; axis < x.shape->rank; axis++)
      sweep_add(&sweep, x.shape->dims[axis], OFFSETS(0, x.view.strides[axis]));
  else
    sweep = strided_source(&step->call);
  return view_of_sweep(&sweep, shape, &result->view);
}

static bool is_movement(const FusedStep *step) {
  return is_reshaping(step) || has_strided_source(step->call.kernel);
}

static bool load(Loop *loop, const Shape *shape, Operand *operand) {
  if (!broadcasts_to(operand->shape, shape)) return false;
  if (operand->number < 0)
    operand->number = loop_load(loop, broadcast_view(operand->view, operand->shape, shape));
  return true;
}

typedef struct {
  Indexing indexing;
  int indices; // The operand.
} Gathered;

// The positions of the gathers are further arrays, after the results.
typedef struct {
  Loop *loop;
  Vec(Gathered) gathers;
} Chain;

static bool load_gather(Call *call, Chain *chain, const Shape *shape, FusedStep *step,
                        Operand *result) {
  Gathered gathered = {read_indexing(&step->call), step->operands[1]};
  const Shape *own = &step->call.out[0]->shape;
  int array = call->in_count + call->out_count + chain->gathers.count, first = own->rank;
  for (int i = 0; i < step->call.in_count; i++)
    if (step->operands[i] >= call->in_count) return false;
  if (gathered.indexing.batches * gathered.indexing.rows != 1 || !broadcasts_to(own, shape) ||
      array == MAX_LOOP_ARRAYS)
    return false;
  Shape outer = *own, inner = *own;
  while (shape_product(own, first, own->rank) < gathered.indexing.length) outer.dims[--first] = 1;
  while (first) inner.dims[--first] = 1;
  vec_push(call->arena, &chain->gathers, gathered);
  *result = (Operand){
      own, .number = loop_gather(
               chain->loop, dense_view(step->operands[0], step->call.out[0]->dtype, &inner, shape),
               gathered.indexing.length, dense_view(array, DT_I64, &outer, shape))};
  return true;
}

static void gathering_step(Call *call) {
  const Chain *chain = call->state;
  void *arrays[MAX_LOOP_ARRAYS];
  int count = list_arrays(call, arrays);
  for (const Gathered *gather = chain->gathers.items;
       gather < chain->gathers.items + chain->gathers.count; gather++)
    arrays[count++] = (void *)resolve_positions(call, &gather->indexing, call->in[gather->indices]);
  loop_run(call->cpu->pool, chain->loop, arrays, call->scratch);
}

static void plan_chain(Call *call) {
  Steps steps = plan_steps(call);
  FusedStep *last = &steps.steps[steps.count - 1];
  bool reduces = step_is(last, "exec.reduce");
  const Shape *shape = &(reduces ? last->call.in[0] : last->call.out[0])->shape;
  if (call->in_count + call->out_count > MAX_LOOP_ARRAYS || !shape_count(shape) ||
      param_bool(last->call.params, "restarts_after_nan") || plan_interpolation(call, steps))
    return;
  Operand values[MAX_LOOP_ARRAYS + MAX_STEPS];
  for (int i = 0; i < call->in_count; i++)
    values[i] =
        (Operand){&call->in[i]->shape, true, true, operand_view(call, i, &call->in[i]->shape), -1};

  Loop *loop = call_loop(call, shape);
  Chain chain = {.loop = loop};
  for (FusedStep *step = steps.steps; step < last + !reduces; step++) {
    Operand *result = &values[call->in_count + (step - steps.steps)];
    if (!tensor_count(step->call.out[0])) return;
    if (is_movement(step)) {
      if (!move_elements(step, values[step->operands[0]], result)) return;
      continue;
    }
    if (step_is(step, "exec.gather") || step_is(step, "exec.gather_nd")) {
      if (!load_gather(call, &chain, shape, step, result)) return;
      continue;
    }
    int operands[MAX_STEP_OPERANDS];
    if (!step->call.kernel->elementwise_arity && !step_is(step, "exec.activate")) return;
    for (int i = 0; i < step->call.in_count; i++) {
      if (!load(loop, shape, &values[step->operands[i]])) return;
      operands[i] = values[step->operands[i]].number;
    }
    if (may_fail(&step->call, call->cpu->isa)) return;
    *result = (Operand){&step->call.out[0]->shape, .number = apply_op(loop, &step->call, operands)};
  }

  for (int i = 0; i < call->out_count; i++) {
    bool is_reduced = reduces && steps.results.items[i] == call->in_count + steps.count - 1;
    Operand *result = &values[is_reduced ? last->operands[0] : steps.results.items[i]];
    if (!shape_equal(result->shape, shape) || !load(loop, shape, result)) return;
    if (is_reduced)
      apply_reduction(loop, &last->call, result->number, call->in_count + i);
    else
      loop_store(loop, result->number, result_view(call, i));
  }
  if (!take_loop(call, loop) || !chain.gathers.count) return;
  FOR_EACH(gathered, chain.gathers) call->may_overwrite &= ~(UINT32_C(1) << gathered.indices);
  call_step(call, gathering_step, KEEP(call, chain), call->scratch_size);
}

const Kernel tuned_chain_kernels[] = {{"exec.chain", .plan = plan_chain}, {0}};
