// `trestle inspect`.
#include "driver/inspect.h"

#include <stdio.h>

#include "base/file_log.h"
#include "cli/commands.h"
#include "driver/json.h"

enum { SHOWN_VARIABLES = 12 };

static void print_tensor(const char *role, const json_t *tensor) {
  printf("  %-8s ", role);
  print_escaped(str(json_text_at(tensor, "name")));
  printf(": %s", json_text_at(tensor, "dtype"));
  const json_t *shape = json_object_get(tensor, "shape");
  fputs(json_is_array(shape) ? "[" : " of any shape", stdout);
  FOR_JSON(dim, shape) {
    if (dim_index) fputs(", ", stdout);
    if (json_is_integer(dim))
      printf("%lld", json_integer_value(dim));
    else
      putchar('?');
  }
  if (json_is_array(shape)) putchar(']');
  if (json_object_get(tensor, "scale"))
    printf(", scale %.6g, zero point %.0f", json_number_at(tensor, "scale"),
           json_number_at(tensor, "zero_point"));
  putchar('\n');
}

static void print_signature(const json_t *signature) {
  fputs("Signature ", stdout);
  print_escaped(str(json_text_at(signature, "name")));
  printf(" (%sFLOP)\n", scaled_amount(json_number_at(signature, "flops")).text);
  FOR_JSON(input, json_object_get(signature, "inputs")) print_tensor("input", input);
  FOR_JSON(output, json_object_get(signature, "outputs")) print_tensor("output", output);
  putchar('\n');
}

// Those that the model writes come first.
static void print_variables(const json_t *variables) {
  size_t shown = 0;
  for (int is_written = 1; is_written >= 0; is_written--) {
    FOR_JSON(variable, variables) {
      if (json_is_true(json_object_get(variable, "written")) == is_written &&
          shown++ < SHOWN_VARIABLES)
        print_tensor(is_written ? "written" : "constant", variable);
    }
  }
  if (shown > SHOWN_VARIABLES)
    printf("  and %zu more; --json lists them all\n", shown - SHOWN_VARIABLES);
}

static void print_ops(const json_t *ops) {
  printf("\n%-34s %7s %10s %12s\n", "Ops", "count", "quantized", "FLOP");
  FOR_JSON(op, ops) {
    const char *name = json_text_at(op, "name");
    fputs("  ", stdout);
    print_escaped(str(name));
    printf("%*s %7.0f", (int)max_int(0, 32 - (int64_t)strlen(name)), "",
           json_number_at(op, "count"));
    double quantized = json_number_at(op, "quantized"), flops = json_number_at(op, "flops");
    if (quantized || flops) printf(quantized ? " %10.0f" : "           ", quantized);
    if (flops) printf(" %12s", scaled_amount(flops).text);
    putchar('\n');
  }
}

static void print_report(const json_t *report) {
  FOR_JSON(signature, json_object_get(report, "signatures")) print_signature(signature);
  const json_t *variables = json_object_get(report, "variables"), *obstacle;
  printf("Weights: %sB, from %zu variables\n",
         scaled_amount(json_number_at(report, "weight_bytes")).text, json_array_size(variables));
  print_variables(variables);
  print_ops(json_object_get(report, "ops"));
  puts("\nTargets");
  const char *target;
  json_object_foreach(json_object_get(report, "obstacles"), target, obstacle) {
    printf("  %-10s %s", target, json_is_null(obstacle) ? "yes" : "no: ");
    if (json_is_string(obstacle)) print_escaped(str(json_string_value(obstacle)));
    putchar('\n');
  }
}

int command_inspect(const Request *request) {
  const char *path = request->models.items[0].data;
  if (request->json && request->dot) return exit_with(EXIT_BAD_CALL, "give either --json or --dot");
  Str dot;
  const json_t *report;
  int status =
      exit_status(request->dot ? draw_model(request->arena, path, request->options, &dot)
                               : inspect_model(request->arena, path, request->options, &report));
  if (status) return status;
  // The model has been read once for each target.
  const char *changed = file_log_find_stale(file_log_current());
  if (changed) return exit_as_changed(changed);
  if (request->dot) {
    fputs(dot.data, stdout);
  } else if (request->json) {
    json_dumpf(report, stdout, JSON_STYLE);
    putchar('\n');
  } else {
    print_report(report);
  }
  return 0;
}
