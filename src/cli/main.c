#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/output.h"
#include "base/system.h"
#include "cli/flags.h"
#include "cli/signals.h"
#include "driver/job.h"
#include "driver/options.h"
#include "driver/overwrite.h"

static const Command commands[] = {
    {"run", "MODEL [-s SIGNATURE] [-i IN.npz] [-o OUT.npz] [--then ...]",
     "Call a model, and save or summarise its outputs",
     "  trestle run model/ -i image=cat.npy -o scores.npz\n"
     "  trestle run model/ -s train -i batch.npz --then -s predict -i test.npz\n"
     "  trestle run model/ -s train -i batch.npz --save trained/\n"
     "  trestle run frozen.pb --fetch logits\n",
     1, FOR_LOADING, "sioTSKP", command_run},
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
    {.name = "serve", .summary = "Serve models with TensorFlow Serving's REST and gRPC protocols"},
    {.name = "opt", .summary = "Run passes on MLIR text, as tf-opt does"},
    {0},
};

static const Command opt_command = {.name = "opt", .run = command_opt};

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
  request->options->files = "map";
  if (process->argc > 1 && !strcmp(process->argv[1], "opt")) {
    request->argc = process->argc - 1;
    request->argv = process->argv + 1;
    process->command = &opt_command;
  } else {
    process->status =
        read_command_line(process->argc, process->argv, commands, request, &process->command);
  }
  return TRESTLE_OK;
}

// Nothing may overwrite an input, and what goes to standard output has it to itself.
static int prepare_output(const Request *request, const char *output, Strs inputs) {
  if (!output) return 0;
  reserve_stdout_if_output(request->arena, output);
  return exit_status(refuse_overwrite(request->arena, output, request->models.items[0].data, inputs,
                                      request->options));
}

static void run_command(void *argument) {
  Process *process = argument;
  const Request *request = &process->request;
  int status = 0;
  FOR_EACH(call, request->print_pipeline ? (CallRequests){0} : request->calls) {
    if (!status) status = prepare_output(request, call.output, call.inputs);
    if (!status) status = prepare_output(request, request->trace, call.inputs);
  }
  process->status = status ? status : process->command->run(request);
}

// A command that a limit has stopped leaves the message to its caller. Any other failure may
// come of a file that has changed.
static trestle_status run_job(void *argument) {
  Process *process = argument;
  blame_faults_on(file_log_current());
  bool had_memory = call_guarded(run_command, process);
  blame_faults_on(NULL);
  if (!had_memory) out_of_memory();
  if (process->status && limits_current()->stop) return TRESTLE_STOPPED;
  if (process->status) check_mapped_files();
  return TRESTLE_OK;
}

// The server is an executable of its own, beside this one.
static int become_server(char **argv) {
  static const char name[] = "/trestle-serve";
  char path[PATH_MAX + sizeof name];
  if (!own_executable(path))
    return exit_with(EXIT_BAD_INPUT, "cannot find the server: %s", strerror(errno));
  memcpy(strrchr(path, '/'), name, sizeof name);
  argv[0] = path;
  execv(path, argv);
  return exit_with(EXIT_BAD_INPUT, "cannot run %s: %s", path, strerror(errno));
}

int main(int argc, char **argv) {
  if (argc > 1 && !strcmp(argv[1], "serve")) return become_server(argv + 1);
  Process process = {.argc = argc, .argv = argv};
  trestle_status status = job_call(read_request, &process);
  if (process.command) {
    catch_signals(process.request.options->timeout);
    status = job_run(process.request.options, run_job, &process);
  }
  if (status != TRESTLE_OK) process.status = exit_status(status);
  if (process.status && was_interrupted()) process.status = EXIT_INTERRUPTED;
  arena_destroy(process.request.arena);
  trestle_options_free(process.request.options);
  if (fflush(stdout) != 0 || ferror(stdout))
    return exit_with(EXIT_BAD_INPUT, "cannot write to standard output");
  return process.status;
}
