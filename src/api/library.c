// The functions of the API that concern the whole process.
#include <stdlib.h>

#include "base/dtype.h"
#include "base/sigint.h"
#include "driver/job.h"
#include "driver/printing.h"
#include "plugin/plugin.h"

const char *trestle_version(void) { return TRESTLE_VERSION; }

const char *trestle_error(void) { return job_message(); }

void trestle_free(char *text) { free(text); }

const char *trestle_dtype_name(trestle_dtype dtype) {
  return dtype_name((unsigned)dtype < DT_COUNT ? (DType)dtype : DT_INVALID);
}

void trestle_interrupt(void) { limits_interrupt(); }

void trestle_on_sigint(int (*should_stop)(void)) { sigint_set_callback(should_stop); }

void trestle_on_print(void (*print)(const char *text, size_t size)) { set_printer(print); }

static trestle_status load_plugin(void *path) {
  Error error;
  return plugin_load(path, &error) ? TRESTLE_OK : job_error(&error);
}

trestle_status trestle_plugin_load(const char *path) { return job_call(load_plugin, (void *)path); }
