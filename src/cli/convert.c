// `trestle convert`.
#include "api/convert.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/calls.h"

static const char *text_field(const json_t *object, const char *key) {
  return json_string_value(json_object_get(object, key));
}

static double number_field(const json_t *object, const char *key) {
  return json_number_value(json_object_get(object, key));
}

static void print_summary(const char *path, const json_t *report) {
  const json_t *errors = json_object_get(report, "errors");
  for (size_t i = 0; i < json_array_size(errors); i++) {
    const json_t *entry = json_array_get(errors, i);
    print_escaped(str(text_field(entry, "signature")));
    fputs(": ", stdout);
    print_escaped(str(text_field(entry, "output")));
    printf(": error %.2g\n", number_field(entry, "error"));
  }
  const char *why = text_field(report, "why_unverified");
  double bytes = number_field(report, "bytes");
  printf("%s: %.0f ops, %.3g %s, %s, %.2f s\n", path, number_field(report, "ops"),
         bytes / (bytes < 1e6   ? 1e3
                  : bytes < 1e9 ? 1e6
                                : 1e9),
         bytes < 1e6   ? "kB"
         : bytes < 1e9 ? "MB"
                       : "GB",
         why ? "unverified" : "verified", number_field(report, "seconds"));
  fflush(stdout);
  if (why) exit_with(0, "%s is unverified: %s", path, why);
}

int command_convert(const Request *request) {
  const char *output = request->calls.items[0].output;
  if (request->print_pipeline) {
    const Target *target;
    int status = exit_status(choose_target(output ? output : "", request->options, &target));
    if (status) return status;
    return print_pipeline(request->arena,
                          conversion_pipeline(request->arena, target, request->options));
  }
  if (!output) return exit_with(EXIT_BAD_CALL, "give the file to write with -o");
  char *text;
  int status =
      exit_status(trestle_convert(request->models.items[0].data, output, request->options, &text));
  if (status) return status;
  json_t *report = json_loads(text, 0, NULL);
  if (request->json || !report)
    puts(text);
  else
    print_summary(output, report);
  json_decref(report);
  free(text);
  return 0;
}
