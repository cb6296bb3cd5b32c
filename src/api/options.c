#include "api/options.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "api/status.h"
#include "kernels/threads.h"

#define FIELD(name) offsetof(trestle_options, name)
enum { FOR_RUNNING = FOR_LOADING | FOR_COMPARING, FOR_ALL = FOR_RUNNING | FOR_CONVERTING };

const OptionSpec option_specs[] = {
    {"signature", "NAME", FOR_ALL, ADDS_TEXT, FIELD(signatures), NULL, "A signature to use"},
    {"tags", "A,B", FOR_ALL, SETS_TEXT, FIELD(tags), NULL,
     "The tags of the SavedModel's graph (default: serve)"},
    {"fetch", "NODE", FOR_ALL, ADDS_TEXT, FIELD(fetches), NULL,
     "An output of a GraphDef (default: the nodes that nothing uses)"},
    {"threads", "N", FOR_ALL, SETS_COUNT, FIELD(threads), NULL,
     "Threads to compute on (default: one for each processor)"},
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
    {"precision", "TYPE", FOR_RUNNING, SETS_TEXT, FIELD(precision), "f32|bf16",
     "With bf16, convolutions and dense layers round their operands (default: f32)"},
    {"mpi", NULL, FOR_RUNNING, SETS_FLAG, FIELD(mpi), NULL,
     "Spread the replicas over the ranks of an MPI job"},
    {"pjrt", "PLUGIN.so", FOR_LOADING, SETS_TEXT, FIELD(pjrt), NULL,
     "Compute on the first device of a PJRT plugin"},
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
    {"quantize", "MODE", FOR_CONVERTING, SETS_TEXT, FIELD(quantize), "dynamic|float16|int8|int16x8",
     "Quantize the .tflite file"},
    {"calibration", "SAMPLES", FOR_CONVERTING, SETS_TEXT, FIELD(calibration), NULL,
     "Typical inputs to quantize by: an .npz file or a folder of them"},
    {"ranges", "HOW", FOR_CONVERTING, SETS_TEXT, FIELD(ranges), "least-error|min-max",
     "How to choose scales (default: least-error)"},
    {"io-type", "TYPE", FOR_CONVERTING, SETS_TEXT, FIELD(io_type), "float32|int8|uint8|int16",
     "The type of a quantized model's inputs and outputs (default: float32)"},
    {"max-error", "E|none", FOR_CONVERTING, SETS_LIMIT, FIELD(max_error), NULL,
     "Keep layers wider until no channel is off by more (default: 0.1 for a whole output)"},
    {"keep-float", "NAME", FOR_CONVERTING, ADDS_TEXT, FIELD(keep_float), NULL,
     "A layer, or a kind of op, not to quantize"},
    {0},
};

static trestle_status create_options(void *result) {
  Arena *arena = arena_create(NULL);
  *(Arena **)result = arena;
  return TRESTLE_OK;
}

trestle_options *trestle_options_create(void) {
  trestle_options *options = calloc(1, sizeof *options);
  if (options && api_call(create_options, &options->arena) == TRESTLE_OK) return options;
  free(options);
  return NULL;
}

void trestle_options_free(trestle_options *options) {
  if (options) arena_destroy(options->arena);
  free(options);
}

static bool is_choice(Arena *arena, const OptionSpec *spec, const char *value) {
  if (!spec->choices) return true;
  FOR_EACH(choice, str_split(arena, str(spec->choices), '|')) {
    if (str_is(choice, value)) return true;
  }
  return false;
}

static bool parse_size(Str text, int64_t *bytes) {
  static const char units[] = "KMGT";
  const char *unit =
      text.size ? strchr(units, toupper((unsigned char)text.data[text.size - 1])) : NULL;
  int shift = unit ? 10 * (int)(unit - units + 1) : 0;
  int64_t count;
  if (!str_to_int(str_slice(text, 0, text.size - (unit != NULL)), &count) || count < 1 ||
      count > INT64_MAX >> shift)
    return false;
  *bytes = count << shift;
  return true;
}

static trestle_status store(trestle_options *options, const OptionSpec *spec, const char *value) {
  void *field = (char *)options + spec->offset;
  char *end;
  if (!is_choice(options->arena, spec, value))
    return api_fail(TRESTLE_BAD_CALL, "--%s is one of %s, not '%s'", spec->name, spec->choices,
                    value);
  switch (spec->kind) {
  case SETS_FLAG:
    if (*value) return api_fail(TRESTLE_BAD_CALL, "--%s takes no value", spec->name);
    *(bool *)field = true;
    break;
  case SETS_COUNT: {
    int64_t count;
    if (!str_to_int(str(value), &count) || count < 1)
      return api_fail(TRESTLE_BAD_CALL, "--%s takes a positive integer, not '%s'", spec->name,
                      value);
    *(int64_t *)field = count;
    break;
  }
  case SETS_BYTES:
    if (!parse_size(str(value), field))
      return api_fail(TRESTLE_BAD_CALL, "--%s takes a size such as 512M or 4G, not '%s'",
                      spec->name, value);
    break;
  case SETS_LIMIT:
    if (!strcmp(value, "none")) {
      *(double *)field = INFINITY;
      break;
    }
    __attribute__((fallthrough));
  case SETS_NUMBER: {
    double number = strtod(value, &end);
    if (*end || !(number > 0))
      return api_fail(TRESTLE_BAD_CALL, "--%s takes a positive number, not '%s'", spec->name,
                      value);
    *(double *)field = number;
    break;
  }
  case SETS_TEXT: *(const char **)field = str_copy(options->arena, str(value)); break;
  case ADDS_TEXT:
    vec_push(options->arena, (Strs *)field, str(str_copy(options->arena, str(value))));
  }
  options->given |= UINT64_C(1) << (spec - option_specs);
  return TRESTLE_OK;
}

typedef struct {
  trestle_options *options;
  const char *name, *value;
} Setting;

static trestle_status set_option(void *argument) {
  const Setting *setting = argument;
  for (const OptionSpec *spec = option_specs; spec->name; spec++)
    if (!strcmp(spec->name, setting->name)) return store(setting->options, spec, setting->value);
  return api_fail(TRESTLE_BAD_CALL, "there is no option '%s'", setting->name);
}

trestle_status trestle_options_set(trestle_options *options, const char *name, const char *value) {
  return api_call(set_option, &(Setting){options, name, value ? value : ""});
}

trestle_status options_for(int use, const trestle_options **options) {
  static const trestle_options defaults;
  if (!*options) *options = &defaults;
  for (int i = 0; option_specs[i].name; i++)
    if (((*options)->given >> i & 1) && !(option_specs[i].uses & use))
      return api_fail(TRESTLE_BAD_CALL, "--%s is not for %s a model", option_specs[i].name,
                      use == FOR_LOADING ? "running" : "converting");
  return TRESTLE_OK;
}

const char *pipeline_for_running(const trestle_options *options) {
  if (options->pjrt) return "trestle-run{pjrt}";
  int64_t threads = options->threads ? options->threads : processor_count();
  return threads > 1 ? "trestle-run, exec-overlap" : "trestle-run";
}

LoadOptions load_options(Arena *arena, const trestle_options *options) {
  Strs tags = str_split(arena, str(options->tags ? options->tags : ""), ',');
  return (LoadOptions){options->signatures, tags, options->fetches};
}
