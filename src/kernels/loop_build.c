// Builds the program of a loop.
#include "kernels/loop_program.h"

View dense_view(int array, DType dtype, const Shape *own, const Shape *shape) {
  View view = {array, dtype, 0, {0}};
  int64_t stride = 1;
  for (int axis = own->rank - 1; axis >= 0; stride *= own->dims[axis--])
    if (own->dims[axis] != 1) view.strides[axis + shape->rank - own->rank] = stride;
  return view;
}

Loop *loop_create(Arena *arena, Isa isa, const Shape *shape) {
  Loop *loop = NEW(arena, Loop);
  loop->arena = arena, loop->isa = isa, loop->shape = *shape;
  return loop;
}

DType loop_dtype(const Loop *loop, int value) { return loop->values.items[value].dtype; }

static int add_value(Loop *loop, DType dtype, int defined) {
  loop->has_failed |= !arithmetic_dtype(dtype);
  vec_push(loop->arena, &loop->values, (LoopValue){dtype, defined, defined, 0, NO_BUFFER});
  return loop->values.count - 1;
}

static int add_step(Loop *loop, Routine routine, DType dtype, const int *operands, int count) {
  LoopStep step = {routine, add_value(loop, dtype, loop->steps.count), {0}, NULL};
  for (int i = 0; i < 3; i++) {
    step.operands[i] = operands[min_int(i, count - 1)];
    loop->values.items[step.operands[i]].last_read = loop->steps.count;
    loop->values.items[step.operands[i]].reads += i < count;
  }
  loop->has_failed |= !routine;
  vec_push(loop->arena, &loop->steps, step);
  return step.result;
}

int loop_load(Loop *loop, View view) {
  int value = add_value(loop, view.dtype, -1);
  vec_push(loop->arena, &loop->streams, (Stream){.view = view, .value = value});
  return value;
}

int loop_gather(Loop *loop, View slices, int64_t length, View positions) {
  loop_load(loop, positions);
  vec_last(loop->streams).holds_positions = true;
  int value = loop_load(loop, slices);
  vec_last(loop->streams).slice_length = length;
  loop->gather = TUNED(&(Cpu){.isa = loop->isa}, gather_routine)();
  return value;
}

int loop_constant(Loop *loop, DType dtype, double number) {
  int value = loop_load(loop, (View){.array = -1, .dtype = dtype});
  void *element = NEW_ARRAY(loop->arena, double, 2);
  if (!loop->has_failed) store_float(dtype, element, 0, number);
  vec_last(loop->streams).constant = element;
  return value;
}

static DType storage_dtype(DType dtype) { return is_half(dtype) ? dtype : arithmetic_dtype(dtype); }

int loop_cast(Loop *loop, int value, DType dtype) {
  DType from = loop_dtype(loop, value);
  if (from == dtype) return value;
  if (is_half(from) && dtype != DT_F32) value = loop_cast(loop, value, DT_F32);
  if (is_half(dtype) && !is_half(from)) value = loop_cast(loop, value, DT_F32);
  from = loop_dtype(loop, value);
  if (dtype_is_complex(from) && dtype == DT_BOOL)
    return loop_apply(loop, "not_equal", (int[]){value, loop_constant(loop, from, 0)}, 2);
  if (dtype_is_complex(from) && !dtype_is_complex(dtype))
    return loop_cast(loop, loop_apply(loop, "real", &value, 1), dtype);
  if (dtype_is_complex(dtype) && !dtype_is_complex(from)) {
    DType part = dtype_real_part(dtype);
    int parts[] = {loop_cast(loop, value, part), loop_constant(loop, part, 0)};
    return loop_apply(loop, "complex", parts, 2);
  }
  return add_step(loop, find_cast(loop->isa, storage_dtype(dtype), storage_dtype(from)), dtype,
                  &value, 1);
}

static bool is_one_of(const char *name, const char *const *names) {
  while (*names && strcmp(name, *names) != 0) names++;
  return *names;
}
#define IS_ONE_OF(name, ...) is_one_of(name, (const char *const[]){__VA_ARGS__, NULL})

int loop_apply(Loop *loop, const char *name, const int *operands, int count) {
  DType dtype = loop_dtype(loop, operands[count - 1]), result = dtype;
  if (count == 3)
    return add_step(loop, find_routine(loop->isa, name, dtype), dtype, operands, count);
  if (count == 1 && !dtype_is_complex(dtype)) {
    if (IS_ONE_OF(name, "real", "conj")) return operands[0];
    if (!strcmp(name, "imag")) return loop_constant(loop, dtype, 0);
    if (!dtype_is_float(dtype) && IS_ONE_OF(name, "floor", "ceil", "round", "round_away"))
      return operands[0];
  }
  if (count == 1 && IS_ONE_OF(name, "abs", "real", "imag")) result = dtype_real_part(dtype);
  if (count == 2 && IS_ONE_OF(name, "equal", "not_equal", "less", "less_equal")) result = DT_BOOL;
  if (!strcmp(name, "complex")) result = dtype = dtype == DT_F32 ? DT_C64 : DT_C128;
  Routine routine = find_routine(loop->isa, name, arithmetic_dtype(dtype));
  if (!is_half(dtype)) {
    int value = add_step(loop, routine, result, operands, count);
    if (dtype == DT_F32 && count == 2) vec_last(loop->steps).name = name;
    return value;
  }

  loop->has_failed |= !strcmp(name, "next_after"); // The next f32 would round back.
  int wide[2] = {0};
  for (int i = 0; i < count; i++) wide[i] = loop_cast(loop, operands[i], DT_F32);
  return loop_cast(loop, add_step(loop, routine, is_half(result) ? DT_F32 : result, wide, count),
                   result);
}

void loop_store(Loop *loop, int value, View view) {
  loop->values.items[value].reads++;
  vec_push(loop->arena, &loop->streams, (Stream){.view = view, .value = value, .is_store = true});
}

static void add_reduction(Loop *loop, Reduction reduction, const bool *is_reduced) {
  DType dtype = arithmetic_dtype(loop_dtype(loop, reduction.value));
  memcpy(reduction.is_reduced, is_reduced, loop->shape.rank * sizeof *is_reduced);
  reduction.combine = find_routine(loop->isa, reduction.combiner, dtype);
  reduction.fold = find_fold(loop->isa, reduction.combiner, dtype);
  reduction.result_count = 1;
  for (int axis = 0; axis < loop->shape.rank; axis++)
    if (!is_reduced[axis]) reduction.result_count *= loop->shape.dims[axis];
  loop->has_failed |= !reduction.combine;
  loop->values.items[reduction.value].reads++;
  loop->reduction = arena_copy(loop->arena, &reduction, sizeof reduction);
}

void loop_reduce(Loop *loop, int value, const char *combiner, const bool *is_reduced, View result) {
  DType dtype = loop_dtype(loop, value), wide = is_half(dtype) ? DT_F32 : dtype;
  bool is_mean = !strcmp(combiner, "mean");
  // In f32, one partial product may overflow and another vanish, and the two make NaN.
  if (!strcmp(combiner, "mul")) wide = wide == DT_F32 ? DT_F64 : wide == DT_C64 ? DT_C128 : wide;
  if (is_mean && (dtype_is_integer(dtype) || dtype == DT_BOOL) && dtype != DT_U64) wide = DT_I64;
  add_reduction(loop,
                (Reduction){loop_cast(loop, value, wide), result.array,
                            .combiner = is_mean ? "add" : combiner, .divisor = 1,
                            .result_dtype = result.dtype},
                is_reduced);
  if (is_mean) loop->reduction->divisor = shape_count(&loop->shape) / loop->reduction->result_count;
}

// The loop that combines the results of the parts or, if there is one, divides and rounds it.
static Loop *finishing_loop(const Loop *loop) {
  Reduction reduction = *loop->reduction;
  DType dtype = loop_dtype(loop, reduction.value);
  Shape shape = {2, {loop->parts, reduction.result_count}};
  Loop *next = loop_create(loop->arena, loop->isa, &shape);
  int value = loop_load(next, dense_view(0, dtype, &shape, &shape));
  if (loop->parts > 1) {
    reduction.value = value, reduction.array = 1;
    add_reduction(next, reduction, (bool[]){true, false});
    return next;
  }
  if (reduction.divisor > 1)
    value = loop_apply(next, "div",
                       (int[]){value, loop_constant(next, dtype, (double)reduction.divisor)}, 2);
  loop_store(next, loop_cast(next, value, reduction.result_dtype),
             dense_view(1, reduction.result_dtype, &shape, &shape));
  return next;
}

// A step whose result only one other reads is done within that one, where a routine does both.
static void pair_steps(Loop *loop) {
  LoopValue *values = loop->values.items;
  for (int position = 0; position < loop->steps.count; position++) {
    LoopStep *outer = &loop->steps.items[position];
    for (int side = 0; side < 2 && outer->name; side++) {
      const LoopValue *between = &values[outer->operands[side]];
      LoopStep *inner = between->defined < 0 ? NULL : &loop->steps.items[between->defined];
      if (!inner || !inner->name || between->reads > 1 ||
          (side && IS_ONE_OF(outer->name, "min", "max")))
        continue;
      Routine both = find_pair(loop->isa, inner->name,
                               side && !strcmp(outer->name, "sub") ? "rsub" : outer->name);
      if (!both) continue;
      *outer = (LoopStep){both,
                          outer->result,
                          {inner->operands[0], inner->operands[1], outer->operands[1 - side]},
                          NULL};
      inner->routine = NULL;
    }
  }
  int count = 0;
  FOR_EACH(step, loop->steps) {
    if (!step.routine) continue;
    values[step.result].defined = values[step.result].last_read = count;
    for (int i = 0; i < 3; i++) values[step.operands[i]].last_read = count;
    loop->steps.items[count++] = step;
  }
  loop->steps.count = count;
}

bool loop_finish(Loop *loop) {
  if (loop->has_failed || loop->values.count > MAX_VALUES || loop->streams.count > MAX_STREAMS)
    return false;
  pair_steps(loop);
  lay_out_tiles(loop);
  const Reduction *reduction = loop->reduction;
  if (loop->has_failed || !reduction) return !loop->has_failed;
  DType dtype = loop_dtype(loop, reduction->value);
  if (loop->parts == 1 && reduction->divisor == 1 && dtype == reduction->result_dtype) return true;
  loop->parts_size = round_up(loop->parts * reduction->result_count * dtype_size(dtype), 64);
  return loop_finish(loop->next = finishing_loop(loop));
}

size_t loop_scratch(const Loop *loop) {
  return loop->next ? loop->parts_size + loop_scratch(loop->next) : 0;
}

bool loop_may_overwrite(const Loop *loop, int stored, int loaded) {
  const Stream *streams = loop->streams.items, *store = NULL;
  for (int i = 0; i < loop->streams.count; i++)
    if (streams[i].is_store && streams[i].view.array == stored) store = &streams[i];
  for (const Stream *load = streams; store && load < streams + loop->streams.count; load++) {
    if (load->view.array != loaded) continue;
    if (load->slice_length || load->view.start != store->view.start ||
        dtype_size(load->view.dtype) != dtype_size(store->view.dtype) ||
        memcmp(load->view.strides, store->view.strides, loop->shape.rank * sizeof(int64_t)) != 0 ||
        loop->values.items[load->value].last_read > loop->values.items[store->value].defined)
      return false;
  }
  return store;
}
