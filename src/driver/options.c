#include "driver/options.h"

#include "driver/job.h"
#include "kernels/threads.h"
#include "runtime/pjrt/client.h"

#define FIELD(name) offsetof(trestle_options, name)
enum { FOR_RUNNING = FOR_LOADING | FOR_COMPARING, FOR_ALL = FOR_RUNNING | FOR_CONVERTING };

const OptionSpec option_specs[] = {
    {"signature", "NAME", FOR_ALL, ADDS_TEXT, FIELD(signatures), NULL, "A signature to use"},
    {"tags", "A,B", FOR_ALL, SETS_TEXT, FIELD(tags), NULL,
     "The tags of the SavedModel's graph (default: serve)"},
    {"fetch", "NODE", FOR_ALL, ADDS_TEXT, FIELD(fetches), NULL,
     "An output of a GraphDef (default: the nodes that nothing uses)"},
    {"threads", "N", FOR_ALL, SETS_COUNT, FIELD(threads), NULL,
     "Threads to compute on (default: one for each usable processor)"},
    {"shape", "NAME=1x224x224x3", FOR_ALL, ADDS_TEXT, FIELD(shapes), NULL,
     "Fix the shape of an input; ? leaves a dimension open"},
    {"batch", "N", FOR_ALL, SETS_COUNT, FIELD(batch), NULL,
     "Fix the first dimension of each input where it is open"},
    {"max-memory", "SIZE", FOR_ALL, SETS_BYTES, FIELD(max_memory), NULL,
     "Stop beyond this much memory, such as 512M (default: the machine's)"},
    {"timeout", "SECONDS", FOR_ALL, SETS_NUMBER, FIELD(timeout), NULL, "Stop after this long"},
    {"files", "HOW", FOR_ALL, SETS_TEXT, FIELD(files), "copy|map",
     "With copy, files may change once they are read (default: map; in the library, copy)"},
    {"plugin", "LIBRARY.so", FOR_ALL, ADDS_TEXT, FIELD(plugins), NULL,
     "Load the ops and kernels of a plugin"},
    {"carry", "INPUT=OUTPUT", FOR_LOADING, ADDS_TEXT, FIELD(carries), NULL,
     "Feed an output back as an input of the next call, in place; * is any text"},
    {"variables", "HOW", FOR_LOADING, SETS_TEXT, FIELD(variables), "freeze|keep",
     "With keep, those that no signature writes can still be set (default: freeze)"},
    {"precision", "TYPE", FOR_RUNNING, SETS_TEXT, FIELD(precision), "f32|bf16",
     "With bf16, convolutions and dense layers round their operands (default: f32)"},
    {"mpi", NULL, FOR_RUNNING, SETS_FLAG, FIELD(mpi), NULL,
     "Spread the replicas over the ranks of an MPI job"},
    {"pjrt", "PLUGIN.so", FOR_LOADING, SETS_TEXT, FIELD(pjrt), NULL,
     "Compute on the devices of a PJRT plugin"},
    {"pjrt-option", "NAME=VALUE", FOR_LOADING, ADDS_TEXT, FIELD(pjrt_options), NULL,
     "An option of the plugin's client, such as cpu_device_count=8"},
    {"target", "DEVICE", FOR_CONVERTING, SETS_TEXT, FIELD(target), "cpu|xla|tpu",
     "Bridge the graph's computations for xla or tpu (default: cpu)"},
    {"devices", "N", FOR_CONVERTING, SETS_COUNT, FIELD(devices), NULL,
     "The number of TPUs (default: what the graph asks for)"},
    {"to", "FORMAT", FOR_CONVERTING, SETS_TEXT, FIELD(to), NULL,
     "The format to write (default: by the output's suffix)"},
    {"input", "FILE", FOR_CONVERTING, ADDS_TEXT, FIELD(inputs), NULL,
     "Inputs to verify on: IN.npz or NAME=X.npy (default: seeded random ones)"},
    {"no-verify", NULL, FOR_CONVERTING, SETS_FLAG, FIELD(no_verify), NULL,
     "Do not run the result beside the source model"},
    {"allow-flex", NULL, FOR_CONVERTING, SETS_FLAG, FIELD(allow_flex), NULL,
     "Keep TensorFlow's ops that LiteRT lacks as Flex ops"},
    {"allow-custom-ops", NULL, FOR_CONVERTING, SETS_FLAG, FIELD(allow_custom_ops), NULL,
     "Keep other ops that LiteRT lacks as custom ops"},
    {"quantize", "MODE", FOR_CONVERTING, SETS_TEXT, FIELD(quantize),
     "dynamic|float16|int4|int8|int16x8", "Quantize the .tflite file"},
    {"block-size", "N", FOR_CONVERTING, SETS_TEXT, FIELD(block_size), "32|64|128|256",
     "The weights that share a scale, with int4 (default: 32)"},
    {"calibration", "SAMPLES", FOR_CONVERTING, SETS_TEXT, FIELD(calibration), NULL,
     "Typical inputs to quantize by: an .npz file or a folder of them"},
    {"ranges", "HOW", FOR_CONVERTING, SETS_TEXT, FIELD(ranges), "least-error|min-max",
     "How to choose scales (default: least-error)"},
    {"io-type", "TYPE[,TYPE]", FOR_CONVERTING, SETS_TEXT, FIELD(io_type), NULL,
     "Of a quantized model's inputs and outputs: float32 (default), int8, uint8 or int16"},
    {"max-error", "E|none", FOR_CONVERTING, SETS_LIMIT, FIELD(max_error), NULL,
     "Keep layers wider until no channel is off by more (default: 0.1 an output; int4, 0.25)"},
    {"keep-float", "NAME", FOR_CONVERTING, ADDS_TEXT, FIELD(keep_float), NULL,
     "A layer, or a kind of op, not to quantize"},
    {0},
};

trestle_status options_for(int use, const trestle_options **options) {
  static const trestle_options defaults;
  if (!*options) *options = &defaults;
  for (int i = 0; option_specs[i].name; i++)
    if (((*options)->given >> i & 1) && !(option_specs[i].uses & use))
      return job_fail(TRESTLE_BAD_CALL, "--%s is not for %s a model", option_specs[i].name,
                      use == FOR_LOADING ? "running" : "converting");
  return TRESTLE_OK;
}

const char *pipeline_for_running(Arena *arena, const trestle_options *options) {
  if (options->pjrt) {
    // If this fails, so does the model's start. The ranks of MPI exchange what is on their hosts.
    const Client *client = client_open(arena, options->pjrt, options->pjrt_options, &(Error){0});
    return format(arena, "trestle-run{pjrt pjrt-devices=%d}",
                  client && !options->mpi ? client_device_count(client) : 0);
  }
  int64_t threads = options->threads ? options->threads : processor_count();
  if (options->finds_independent_rows)
    return threads > 1 ? "trestle-run{rows}, exec-overlap" : "trestle-run{rows}";
  return threads > 1 ? "trestle-run, exec-overlap" : "trestle-run";
}

LoadOptions load_options(Arena *arena, const trestle_options *options) {
  Strs tags = str_split(arena, str(options->tags ? options->tags : ""), ',');
  return (LoadOptions){
      .signatures = options->signatures, .tags = tags, .fetches = options->fetches};
}
