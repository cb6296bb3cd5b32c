// Calling models.
#include "driver/runner.h"

#include "driver/model.h"
#include "driver/outputs.h"

trestle_status trestle_runner_create(trestle_model *model, trestle_runner **runner) {
  return model_runner_create(model, runner);
}

void trestle_runner_free(trestle_runner *runner) { model_runner_free(runner); }

void trestle_runner_set_timeout(trestle_runner *runner, double seconds) {
  runner->timeout = seconds < 0 ? runner->model->timeout : seconds;
}

void trestle_runner_cancel(trestle_runner *runner) { runner->is_cancelled = true; }

void trestle_runner_resume(trestle_runner *runner) { runner->is_cancelled = false; }

trestle_status trestle_run(trestle_runner *runner, const trestle_signature *signature,
                           const trestle_tensor *inputs, int input_count,
                           const trestle_tensor **outputs) {
  return model_runner_call(runner, signature, inputs, input_count, NULL, outputs);
}

trestle_status trestle_run_into(trestle_runner *runner, const trestle_signature *signature,
                                const trestle_tensor *inputs, int input_count,
                                const trestle_buffer *buffers, const trestle_tensor **outputs) {
  return model_runner_call(runner, signature, inputs, input_count, buffers, outputs);
}

trestle_status trestle_output_keep(trestle_runner *runner, int index, trestle_tensor **output) {
  return output_keep(runner, index, false, output);
}

void trestle_output_free(trestle_tensor *output) { output_free(output); }
