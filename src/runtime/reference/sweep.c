#include "runtime/reference/sweep.h"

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

static inline void copy_row(const Row *row, char *to, const char *from, int64_t size) {
  for (int64_t i = 0; i < row->length; i++)
    memcpy(to + i * row->step.of[0] * size, from + i * row->step.of[1] * size, size);
}

void sweep_copy(const Sweep *sweep, Tensor *to, const Tensor *from) {
  int64_t size = (int64_t)dtype_size(to->dtype);
  FOR_ROWS(row, sweep) {
    char *target = element_at(to, row.at.of[0]);
    const char *source = element_at(from, row.at.of[1]);
    if (row.step.of[0] == 1 && row.step.of[1] == 1)
      memcpy(target, source, row.length * size);
    else if (size == 1 && row.step.of[0] == 1 && row.step.of[1] == 0)
      memset(target, *source, row.length);
    else if (size == 4) // A constant size makes each copy one move.
      copy_row(&row, target, source, 4);
    else if (size == 1)
      copy_row(&row, target, source, 1);
    else
      copy_row(&row, target, source, size);
  }
}

static void copy_step(Call *call) { sweep_copy(call->state, call->out[0], call->in[0]); }

void call_strided(Call *call, const Sweep *sweep) {
  if (!sweep->rank || (sweep->rank == 1 && sweep->strides[0].of[1] == 1))
    call_view(call, 0, 0, sweep->start.of[1] * (int64_t)dtype_size(call->in[0]->dtype));
  else
    call_step(call, copy_step, arena_copy(call->arena, sweep, sizeof *sweep), 0);
}
