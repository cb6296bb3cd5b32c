// The first step of running and of converting: the model as a module, with its inputs' shapes fixed
// as the options ask.
#pragma once

#include "driver/options.h"

// The status tells a wrong option from a bad model. Errors have been reported.
// If `content` has data, they stand for the file. Otherwise it is set to the file that is read.
// `origin` may be NULL.
trestle_status load_source_content(Context *context, const char *path, Str *content,
                                   const trestle_options *options, SavedModelOrigin *origin,
                                   Op **module);

static inline trestle_status load_source(Context *context, const char *path,
                                         const trestle_options *options, Op **module) {
  return load_source_content(context, path, &(Str){0}, options, NULL, module);
}
