// Listing, reading, setting and saving variables.
#include "driver/variables.h"

int trestle_model_variable_count(const trestle_model *model) { return model->variables.count; }

const trestle_variable *trestle_model_variable(const trestle_model *model, int index) {
  return index >= 0 && index < model->variables.count ? &model->variables.items[index].view : NULL;
}

trestle_status trestle_variable_get(trestle_runner *runner, const char *name,
                                    trestle_tensor **value) {
  return variable_get(runner, name, false, value);
}

trestle_status trestle_variable_set(trestle_runner *runner, const trestle_tensor *value) {
  return variable_set(runner, value);
}

trestle_status trestle_save(trestle_runner *runner, const char *path, trestle_save_format format) {
  return variables_save(runner, path, format);
}
