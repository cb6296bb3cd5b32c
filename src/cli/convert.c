// `trestle convert`.
#include "driver/convert.h"

#include <math.h>
#include <stdio.h>

#include "cli/calls.h"
#include "cli/progress.h"
#include "driver/json.h"
#include "driver/quantize/quantize.h"

enum { MOST_LISTED = 8 };

static double error_at(const json_t *entry, const char *key) {
  return json_number_at(entry, key) >= INFINITE_ERROR ? INFINITY : json_number_at(entry, key);
}

static void print_output_error(const json_t *entry) {
  print_escaped(str(json_text_at(entry, "signature")));
  fputs(": ", stdout);
  print_escaped(str(json_text_at(entry, "output")));
  printf(": error %.2g", error_at(entry, "error"));
}

static void print_unlisted(const char *title, const json_t *layers) {
  if (json_array_size(layers) > MOST_LISTED)
    printf("  %s: %zu more, which --json lists\n", title, json_array_size(layers) - MOST_LISTED);
}

static void print_quantization(const json_t *report) {
  FOR_JSON(output, json_object_get(report, "outputs")) {
    print_output_error(output);
    printf(", and %.2g in its worst channel, %.0f\n", error_at(output, "worst_channel_error"),
           json_number_at(output, "worst_channel"));
  }
  FOR_JSON(layer, json_object_get(report, "worst_layers")) {
    printf("  loses %-7.2g %-22s ", json_number_at(layer, "error"), json_text_at(layer, "op"));
    print_escaped(str(json_text_at(layer, "name")));
    putchar('\n');
  }
  const json_t *widened = json_object_get(report, "widened_layers");
  for (size_t i = 0; i < json_array_size(widened) && i < MOST_LISTED; i++) {
    const json_t *layer = json_array_get(widened, i);
    printf("  widened to %-12s %-22s ", json_text_at(layer, "precision"),
           json_text_at(layer, "op"));
    print_escaped(str(json_text_at(layer, "name")));
    putchar('\n');
  }
  print_unlisted("widened", widened);
  const json_t *floats = json_object_get(report, "float_layers");
  for (size_t i = 0; i < json_array_size(floats) && i < MOST_LISTED; i++) {
    fputs("  in float: ", stdout);
    print_escaped(str(json_string_value(json_array_get(floats, i))));
    putchar('\n');
  }
  print_unlisted("in float", floats);
}

static void warn_of_collapse(const json_t *report) {
  fflush(stdout);
  FOR_JSON(output, json_object_get(report, "outputs")) {
    double collapsed = json_number_at(output, "collapsed_channels");
    if (collapsed > 0)
      exit_with(0,
                "warning: %.0f of the %.0f channels of the output '%s' collapse, as "
                "they share a scale with far larger values",
                collapsed, json_number_at(output, "channels"), json_text_at(output, "output"));
  }
}

static void print_summary(const char *path, const json_t *report) {
  const json_t *quantization = json_object_get(report, "quantization");
  FOR_JSON(entry, quantization ? NULL : json_object_get(report, "errors")) {
    print_output_error(entry);
    putchar('\n');
  }
  print_quantization(quantization);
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
  show_progress_of(request->options);
  char *text;
  int status =
      exit_status(trestle_convert(request->models.items[0].data, output, request->options, &text));
  if (status) return status;
  json_t *report = json_loads(text, 0, NULL);
  if (request->json || !report)
    puts(text);
  else
    print_summary(output, report);
  warn_of_collapse(json_object_get(report, "quantization"));
  json_decref(report);
  trestle_free(text);
  return 0;
}
