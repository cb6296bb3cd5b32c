#include "runtime/reference/sweep.h"

#include "kernels/copy.h"

void sweep_add(Sweep *sweep, int64_t size, Offsets strides) {
  sweep->is_empty |= size == 0;
  if (size == 1 || sweep->is_empty) return;
  bool merges = sweep->rank > 0;
  for (int k = 0; merges && k < SWEEP_ARRAYS; k++)
    merges = sweep->strides[sweep->rank - 1].of[k] == strides.of[k] * size;
  if (merges) size *= sweep->dims[--sweep->rank];
  sweep->dims[sweep->rank] = size;
  sweep->strides[sweep->rank++] = strides;
}

Sweep sweep_broadcast(Ints dims, int count, const Ints *shapes) {
  Offsets strides[MAX_RANK] = {0};
  for (int k = 0; k < count; k++) {
    int64_t stride = 1;
    for (int i = shapes[k].count - 1; i >= 0; stride *= shapes[k].items[i--])
      if (shapes[k].items[i] != 1) strides[dims.count - shapes[k].count + i].of[k] = stride;
  }
  Sweep sweep = {0};
  for (int i = 0; i < dims.count; i++) sweep_add(&sweep, dims.items[i], strides[i]);
  return sweep;
}

Ints dense_strides(Arena *arena, Ints dims) {
  Ints strides = ints_filled(arena, dims.count, 1);
  for (int i = dims.count - 1; i > 0; i--)
    strides.items[i - 1] = dim_multiply(strides.items[i], dims.items[i]);
  return strides;
}

void first_row(const Sweep *sweep, Row *row) {
  row->length = sweep->is_empty ? 0 : sweep->rank ? sweep->dims[sweep->rank - 1] : 1;
  row->at = sweep->start;
  row->step = sweep->rank ? sweep->strides[sweep->rank - 1] : OFFSETS(1, 1, 1, 1);
  for (int i = 0; i < sweep->rank - 1; i++) row->index[i] = 0;
}

void next_row(const Sweep *sweep, Row *row) {
  for (int i = sweep->rank - 2; i >= 0; i--) {
    int64_t move = row->index[i] + 1 < sweep->dims[i] ? 1 : -row->index[i];
    row->index[i] += move;
    for (int k = 0; k < SWEEP_ARRAYS; k++) row->at.of[k] += move * sweep->strides[i].of[k];
    if (move > 0) return;
  }
  row->length = 0;
}

static bool plan_copy(const Call *call, const Sweep *sweep, DType dtype, Copy *copy) {
  if (!is_tuned(call->cpu) || sweep->is_empty || sweep->rank > MAX_RANK) return false;
  Shape shape = {.rank = sweep->rank};
  int64_t to[MAX_RANK], from[MAX_RANK];
  for (int i = 0; i < sweep->rank; i++)
    shape.dims[i] = sweep->dims[i], to[i] = sweep->strides[i].of[0],
    from[i] = sweep->strides[i].of[1];
  *copy = copy_plan(call->cpu->isa, (int64_t)dtype_size(dtype), &shape, to, from);
  return true;
}

void sweep_copy(Call *call, const Sweep *sweep, Tensor *to, const Tensor *from) {
  Copy copy;
  if (plan_copy(call, sweep, to->dtype, &copy)) {
    copy_in_parallel(call->cpu->pool, &copy, element_at(to, sweep->start.of[0]),
                     element_at(from, sweep->start.of[1]));
    return;
  }
  FOR_ROWS(row, sweep) {
    for (int64_t i = 0; i < row.length; i++)
      memcpy(element_at(to, row.at.of[0] + i * row.step.of[0]),
             element_at(from, row.at.of[1] + i * row.step.of[1]), dtype_size(to->dtype));
  }
}

static void sweep_step(Call *call) { sweep_copy(call, call->state, call->out[0], call->in[0]); }

typedef struct {
  Copy copy;
  int64_t start;
} PlannedCopy;

static void copy_step(Call *call) {
  const PlannedCopy *planned = call->state;
  copy_in_parallel(call->cpu->pool, &planned->copy, call->out[0]->data,
                   element_at(call->in[0], planned->start));
}

void plan_strided(Call *call) {
  Sweep sweep = strided_source(call);
  PlannedCopy planned = {.start = sweep.start.of[1]};
  if (!sweep.rank || (sweep.rank == 1 && sweep.strides[0].of[1] == 1))
    call_view(call, 0, 0, planned.start * (int64_t)dtype_size(call->in[0]->dtype));
  else if (plan_copy(call, &sweep, call->in[0]->dtype, &planned.copy))
    call_step(call, copy_step, KEEP(call, planned), 0);
  else
    call_step(call, sweep_step, KEEP(call, sweep), 0);
}
