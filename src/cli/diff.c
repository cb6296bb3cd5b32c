// `trestle diff`.
#include "driver/diff.h"

#include <stdio.h>

#include "cli/commands.h"

int command_diff(const Request *request) {
  Arrays inputs = {0};
  Error error;
  if (!read_all_arrays(request->arena, request->calls.items[0].inputs, &inputs, &error))
    return exit_with(EXIT_BAD_INPUT, "%s", error.message);
  Difference difference;
  int status = exit_status(diff_models(request->arena, request->models.items[0].data,
                                       request->models.items[1].data, request->options, inputs,
                                       &difference));
  if (!status) status = check_mapped_files();
  if (status) return status;
  FOR_EACH(outcome, difference.outcomes) {
    print_escaped(str(format(request->arena, "%s: %s: ", outcome.signature, outcome.output)));
    if (outcome.fault)
      puts(outcome.fault);
    else
      printf("error %.2g\n", outcome.difference);
  }
  if (!first_fault(difference.outcomes)) {
    puts("The models agree.");
    return 0;
  }
  const char *node = difference.diverging_node;
  print_escaped(str(node ? format(request->arena, "The models first part at '%s'.", node)
                         : "The models differ, though in no inner tensor that both name."));
  putchar('\n');
  return EXIT_BAD_INPUT;
}
