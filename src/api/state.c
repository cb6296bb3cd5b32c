// Copies of a model's variables and tables.
#include "runtime/state.h"

#include "driver/job.h"
#include "driver/model.h"
#include "driver/runner.h"

struct trestle_state {
  const trestle_model *model;
  Arena *arena;
  State *state;
};

typedef struct {
  const trestle_model *model;
  Arena *arena;
  trestle_state *result;
} Creation;

static trestle_status create(void *argument) {
  Creation *creation = argument;
  Arena *arena = creation->arena = arena_create(NULL);
  trestle_state state = {creation->model, arena, state_create(arena, creation->model->program)};
  creation->result = arena_copy(arena, &state, sizeof state);
  return TRESTLE_OK;
}

trestle_status trestle_state_create(trestle_model *model, trestle_state **state) {
  Creation creation = {.model = model};
  trestle_status status = job_call_limited(model->budget, 0, NULL, create, &creation);
  if (status != TRESTLE_OK) arena_destroy(creation.arena);
  *state = creation.result;
  return status;
}

void trestle_state_free(trestle_state *state) {
  if (state && !state->state->is_torn) arena_destroy(state->arena);
}

static trestle_status refuse_state(void *argument UNUSED) {
  return job_fail(TRESTLE_BAD_CALL, "the state is not one of the runner's model");
}

trestle_status trestle_runner_set_state(trestle_runner *runner, trestle_state *state) {
  if (state && state->model != runner->model) return job_call(refuse_state, NULL);
  runner->state = state ? state->state : runner->model->program->default_state;
  return TRESTLE_OK;
}

static trestle_status reset(void *argument) {
  const trestle_runner *runner = argument;
  Error error;
  if (state_reset(runner->state, &error)) return TRESTLE_OK;
  return job_fail(TRESTLE_FAILED, "%s: %s", runner->model->path, error.message);
}

trestle_status trestle_runner_reset_state(trestle_runner *runner) {
  return job_call_limited(runner->model->budget, runner->timeout, &runner->is_cancelled, reset,
                          runner);
}
