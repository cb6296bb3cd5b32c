#include "serve/batch.h"

#include <math.h>

#include "base/clock.h"
#include "base/dims.h"
#include "driver/job.h"
#include "driver/model.h"
#include "serve/catalog.h"
#include "serve/inference.h"

int64_t batchable_rows(const Exchange *exchange) {
  const Task *task = exchange->tasks.items;
  if (exchange->tasks.count != 1 || !task->signature->can_be_batched ||
      !task->signature->view->input_count)
    return 0;
  for (int i = 1; i < task->signature->view->input_count; i++)
    if (task->inputs[i].dims[0] != task->inputs->dims[0]) return 0;
  return task->inputs->dims[0];
}

static Ints row_dims(const trestle_tensor *tensor) {
  return (Ints){(int64_t *)tensor->dims + 1, tensor->rank - 1, 0};
}

static size_t row_size(const trestle_tensor *tensor) {
  return (size_t)dims_product(row_dims(tensor)) * dtype_size((DType)tensor->dtype);
}

bool can_join(const Exchange *a, const Exchange *b) {
  const Task *one = a->tasks.items, *other = b->tasks.items;
  bool is_alike = one->signature == other->signature;
  for (int i = 0; is_alike && i < one->signature->view->input_count; i++)
    is_alike = ints_equal(row_dims(&one->inputs[i]), row_dims(&other->inputs[i]));
  return is_alike;
}

static trestle_tensor with_rows(Arena *arena, trestle_tensor tensor, int64_t rows,
                                const void *data) {
  tensor.dims = dims_concat(arena, INTS(rows), row_dims(&tensor)).items;
  tensor.data = data;
  return tensor;
}

typedef struct {
  Exchange *first;
  trestle_runner *runner;
  int64_t rows;
  Arena *arena;
} Batch;

static trestle_status call_joined(void *argument) {
  Batch *batch = argument;
  Arena *arena = batch->arena = arena_create(NULL);
  const Task *model = batch->first->tasks.items;
  const trestle_signature *view = model->signature->view;
  trestle_tensor *inputs = NEW_ARRAY(arena, trestle_tensor, view->input_count);
  for (int i = 0; i < view->input_count; i++) {
    size_t size = row_size(&model->inputs[i]);
    char *data = arena_alloc_data(arena, (size_t)batch->rows * size + 1);
    inputs[i] = with_rows(arena, model->inputs[i], batch->rows, data);
    for (const Exchange *member = batch->first; member && size; member = member->next)
      data =
          mempcpy(data, member->tasks.items->inputs[i].data, (size_t)batchable_rows(member) * size);
  }
  const trestle_tensor *outputs;
  trestle_status status = trestle_run(batch->runner, view, inputs, view->input_count, &outputs);
  for (int i = 0; status == TRESTLE_OK && i < view->output_count; i++)
    if (outputs[i].rank < 1 || outputs[i].dims[0] % batch->rows) status = TRESTLE_FAILED;
  int64_t start = 0;
  for (Exchange *member = batch->first; status == TRESTLE_OK && member; member = member->next) {
    trestle_tensor *own = NEW_ARRAY(member->arena, trestle_tensor, view->output_count);
    for (int i = 0; i < view->output_count; i++) {
      int64_t each = outputs[i].dims[0] / batch->rows;
      const char *data =
          (const char *)outputs[i].data + (size_t)(start * each) * row_size(&outputs[i]);
      own[i] = with_rows(member->arena, outputs[i], batchable_rows(member) * each, data);
    }
    member->tasks.items->outputs = own;
    start += batchable_rows(member);
  }
  return status;
}

bool run_joined(Exchange *first, int worker) {
  Batch batch = {first, worker_runner(first->servable, worker), 0, NULL};
  double start = clock_seconds(), deadline = start;
  int count = 0;
  for (const Exchange *member = first; member; member = member->next, count++) {
    batch.rows += batchable_rows(member);
    deadline = fmax(deadline, member->deadline);
  }
  bool succeeded = batch.runner && deadline > start &&
                   job_call_limited(first->servable->model->budget, deadline - start, NULL,
                                    call_joined, &batch) == TRESTLE_OK;
  arena_destroy(batch.arena);
  if (!succeeded) return false;
  for (Exchange *member = first; member; member = member->next)
    member->run_seconds = clock_seconds() - start;
  first->model->metrics.batches++;
  first->model->metrics.batched_requests += count;
  return true;
}
