#include <stdio.h>

#include "api/options.h"
#include "cli/flags.h"

static const Command commands[] = {
    {"run", "MODEL [-s SIGNATURE] [-i IN.npz] [-o OUT.npz] [--then ...]",
     "Call a model, and save or summarise its outputs",
     "  trestle run model/ -i image=cat.npy -o scores.npz\n"
     "  trestle run model/ -s train -i batch.npz --then -s predict -i test.npz\n"
     "  trestle run frozen.pb --fetch logits\n",
     1, FOR_LOADING, "sioTP", command_run},
    {"convert", "MODEL -o OUT [--to FORMAT]", "Convert a model, and check the result against it",
     "  trestle convert model/ -o model.tflite --batch 1\n"
     "  trestle convert model/ -o graph.mlir --to executor -s serving_default\n",
     1, FOR_CONVERTING, "oJP", command_convert},
    {"bench", "MODEL [-i IN.npz] [--runs N] [--json]", "Time the calls of a model",
     "  trestle bench model/ --threads 1 --runs 100\n", 1, FOR_LOADING, "siRFCJ", command_bench},
    {"inspect", "MODEL [--json | --dot]",
     "Show a model's signatures, ops and obstacles to conversion",
     "  trestle inspect model/\n"
     "  trestle inspect model.tflite --dot | dot -Tsvg > model.svg\n",
     1, FOR_LOADING, "JD", command_inspect},
    {"diff", "A B [-i IN.npz]", "Run two models on the same inputs, and show where they part",
     "  trestle diff model/ model.tflite -i batch.npz\n", 2, FOR_LOADING, "i", command_diff},
    {.name = "opt", .summary = "Run passes on MLIR text, as tf-opt does"},
    {0},
};

typedef struct {
  int argc;
  char **argv;
  Request request;
  int status;
} Process;

static void run_command(void *argument) {
  Process *process = argument;
  Request *request = &process->request;
  request->arena = arena_create(NULL);
  request->options = trestle_options_create();
  if (!request->options) out_of_memory();
  const Command *command = NULL;
  process->status = read_command_line(process->argc, process->argv, commands, request, &command);
  if (command) process->status = command->run(request);
}

int main(int argc, char **argv) {
  if (argc > 1 && !strcmp(argv[1], "opt")) return command_opt(argc - 1, argv + 1);
  Process process = {.argc = argc, .argv = argv};
  if (!call_guarded(run_command, &process))
    process.status = exit_with(EXIT_BAD_INPUT, "out of memory");
  arena_destroy(process.request.arena);
  trestle_options_free(process.request.options);
  if (fflush(stdout) != 0 || ferror(stdout))
    return exit_with(EXIT_BAD_INPUT, "cannot write to standard output");
  return process.status;
}
