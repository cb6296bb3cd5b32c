// The variables of a model, as its caller lists, reads, sets and saves them.
#pragma once

#include "driver/model.h"
#include "ir/handles.h"

// Before the passes: the module's global tensors, in `arena`. If `keeps`, none is then frozen.
ModelVariables declare_variables(Arena *arena, Op *module, bool keeps);
// Once the model has started: finds those that are not frozen, and adds the others that have a
// value, as the variables of a .tflite file have.
void find_variables(trestle_model *model);

// These are as in <trestle/trestle.h>. If `widens`, a value of bfloat16 becomes float32.
trestle_status variable_get(trestle_runner *runner, const char *name, bool widens,
                            trestle_tensor **value);
trestle_status variable_set(trestle_runner *runner, const trestle_tensor *value);
trestle_status variables_save(trestle_runner *runner, const char *path, trestle_save_format format);
