// `trestle convert`.
#include "api/convert.h"

#include <stdio.h>

#include "api/json.h"
#include "cli/calls.h"

static void print_summary(const char *path, const json_t *report) {
  FOR_JSON(entry, json_object_get(report, "errors")) {
    print_escaped(str(json_text_at(entry, "signature")));
    fputs(": ", stdout);
    print_escaped(str(json_text_at(entry, "output")));
    printf(": error %.2g\n", json_number_at(entry, "error"));
  }
  const char *why = json_text_at(report, "why_unverified");
  printf("%s: %.0f ops, %sB, %s, %.2f s\n", path, json_number_at(report, "ops"),
         scaled_amount(json_number_at(report, "bytes")).text, why ? "unverified" : "verified",
         json_number_at(report, "seconds"));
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
  trestle_free(text);
  return 0;
}
