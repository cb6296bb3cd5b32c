#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "api/options.h"
#include "api/status.h"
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
     "  trestle diff model/ model.tflite -i batch.npz\n", 2, FOR_COMPARING, "i", command_diff},
    {.name = "opt", .summary = "Run passes on MLIR text, as tf-opt does"},
    {0},
};

enum { EXIT_INTERRUPTED = 128 + SIGINT };

static volatile sig_atomic_t is_interrupted;

// The library looks for a reason to stop between its steps. This ends one step that goes on too
// long.
static void on_alarm(int signal UNUSED) {
  const char *message =
      is_interrupted ? "trestle: interrupted\n" : "trestle: stopped at the limit of --timeout\n";
  _exit(write(STDERR_FILENO, message, strlen(message)) && is_interrupted ? EXIT_INTERRUPTED
                                                                         : EXIT_BAD_INPUT);
}

static void on_interrupt(int signal UNUSED) {
  is_interrupted = true;
  trestle_interrupt(); // NOLINT(bugprone-signal-handler): it only adds to an atomic count.
  alarm(1);
}

typedef struct {
  int argc;
  char **argv;
  Request request;
  const Command *command;
  int status;
} Process;

static trestle_status read_request(void *argument) {
  Process *process = argument;
  Request *request = &process->request;
  request->arena = arena_create(NULL);
  request->options = trestle_options_create();
  if (!request->options) out_of_memory();
  process->status =
      read_command_line(process->argc, process->argv, commands, request, &process->command);
  return TRESTLE_OK;
}

// A command that a limit has stopped leaves the message to its caller.
static trestle_status run_command(void *argument) {
  Process *process = argument;
  process->status = process->command->run(&process->request);
  return process->status && limits_current()->stop ? TRESTLE_STOPPED : TRESTLE_OK;
}

static trestle_status run_within_limits(Process *process) {
  const trestle_options *options = process->request.options;
  signal(SIGALRM, on_alarm);
  signal(SIGINT, on_interrupt);
  // A write past the limit on file sizes then fails as one to a full disk does.
  signal(SIGXFSZ, SIG_IGN);
  if (options->timeout) alarm((unsigned)fmin(options->timeout + 2, INT32_MAX));
  return api_job(options, run_command, process);
}

int main(int argc, char **argv) {
  if (argc > 1 && !strcmp(argv[1], "opt")) return command_opt(argc - 1, argv + 1);
  Process process = {.argc = argc, .argv = argv};
  trestle_status status = api_call(read_request, &process);
  if (process.command) status = run_within_limits(&process);
  if (status != TRESTLE_OK) process.status = exit_status(status);
  if (process.status && is_interrupted) process.status = EXIT_INTERRUPTED;
  arena_destroy(process.request.arena);
  trestle_options_free(process.request.options);
  if (fflush(stdout) != 0 || ferror(stdout))
    return exit_with(EXIT_BAD_INPUT, "cannot write to standard output");
  return process.status;
}
