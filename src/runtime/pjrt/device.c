#include "runtime/pjrt/device.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/fork.h"
#include "base/library.h"
#include "runtime/pjrt/abi.h"

struct Device {
  unsigned generation; // The `fork_generation` in which it was connected.
  const PjrtApi *api;
  PjrtClient *client;
  PjrtDevice *first;
  bool is_cpu;
  Device *next;
};

#define SIZED(T, ...) ((T){.header.size = sizeof(T), __VA_ARGS__})

static void destroy(const Device *device, PjrtFunction function, void *object) {
  // Nothing can be done about a failure to let go of something.
  if (object) device->api->functions[function](&SIZED(PjrtObjectArguments, .object = object));
}

static bool call(const Device *device, PjrtFunction function, void *arguments, Error *error) {
  PjrtError *failure = device->api->functions[function](arguments);
  if (!failure) return true;
  PjrtMessageArguments text = SIZED(PjrtMessageArguments, .error = failure);
  device->api->functions[PJRT_ERROR_MESSAGE](&text);
  // What follows the first line is a stack trace, or the program.
  const char *end = memchr(text.message, '\n', text.message_size);
  fail(error, "the PJRT plugin fails: %.*s",
       (int)(end ? (size_t)(end - text.message) : text.message_size), text.message);
  destroy(device, PJRT_ERROR_DESTROY, failure);
  return false;
}

static bool await(const Device *device, PjrtEvent *event, Error *error) {
  bool succeeded =
      !event || call(device, PJRT_EVENT_AWAIT, &SIZED(PjrtObjectArguments, .object = event), error);
  destroy(device, PJRT_EVENT_DESTROY, event);
  return succeeded;
}

static bool connect(Device *device, Error *error) {
  const PjrtApi *api = device->api;
  if (!api || api->header.size < sizeof *api || api->major_version != PJRT_MAJOR_VERSION)
    return fail(error, "the plugin does not offer version %d of PJRT", PJRT_MAJOR_VERSION);
  PjrtCreateArguments creation = SIZED(PjrtCreateArguments, .client = NULL);
  if (!call(device, PJRT_PLUGIN_INITIALIZE, &(PjrtHeader){sizeof(PjrtHeader), NULL}, error) ||
      !call(device, PJRT_CLIENT_CREATE, &creation, error))
    return false;
  device->client = creation.client;
  PjrtDevicesArguments list = SIZED(PjrtDevicesArguments, .client = device->client);
  PjrtPlatformArguments platform = SIZED(PjrtPlatformArguments, .client = device->client);
  if (!call(device, PJRT_CLIENT_ADDRESSABLE_DEVICES, &list, error) ||
      !call(device, PJRT_CLIENT_PLATFORM_NAME, &platform, error))
    return false;
  device->is_cpu = str_is((Str){platform.name, platform.name_size}, "cpu");
  if (!list.device_count) return fail(error, "the plugin finds no device");
  device->first = list.devices[0];
  return true;
}

static Device *find_or_connect(const PjrtApi *api, Error *error) {
  static Device *devices;
  for (Device *device = devices; device; device = device->next) {
    if (device->api != api) continue;
    if (device->generation == fork_generation()) return device;
    return fail(error, "it was started before a fork, and does not work in the child"), NULL;
  }
  Device fresh = {.api = api, .generation = fork_generation(), .next = devices};
  if (!connect(&fresh, error)) return NULL;
  Device *kept = malloc(sizeof fresh);
  if (!kept) return fail(error, "out of memory"), NULL;
  *kept = fresh;
  return devices = kept;
}

const Device *device_open(const char *plugin_path, Error *error) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  void *library = library_open(plugin_path, "PJRT plugin", error);
  if (!library) return NULL;
  const PjrtApi *(*get_api)(void) = (const PjrtApi *(*)(void))dlsym(library, PJRT_ENTRY);
  if (!get_api) {
    fail(error, "%s is no PJRT plugin: it has no function " PJRT_ENTRY, plugin_path);
    return NULL;
  }
  fork_hold(HOLD_TO_THE_END);
  pthread_mutex_lock(&mutex);
  const Device *device = find_or_connect(get_api(), error);
  pthread_mutex_unlock(&mutex);
  fork_release(HOLD_TO_THE_END);
  if (!device) fail_within(error, "%s", plugin_path);
  return device;
}

// executable_build_options { device_ordinal: -1 num_replicas: 1 num_partitions: 1 }
#define ONE_DEVICE "\x1a\x0f\x08\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x20\x01\x28\x01"
// env_option_overrides { key: "..." value { bool_field: false } }. By default, XLA's minimum and
// maximum drop a NaN on the CPU.
#define KEEP_NANS "\x3a\x21\x0a\x1bxla_cpu_enable_fast_min_max\x12\x02\x10\x00"

Executable *device_compile(const Device *device, Str text, Error *error) {
  static const char options[] = ONE_DEVICE KEEP_NANS;
  PjrtProgram program = SIZED(PjrtProgram, .code = text.data, .code_size = text.size,
                              .format = "mlir", .format_size = strlen("mlir"));
  PjrtCompileArguments compilation =
      SIZED(PjrtCompileArguments, .client = device->client, .program = &program, .options = options,
            .options_size = (device->is_cpu ? sizeof options : sizeof ONE_DEVICE) - 1);
  return call(device, PJRT_CLIENT_COMPILE, &compilation, error) ? compilation.executable : NULL;
}

void device_discard(const Device *device, Executable *executable) {
  destroy(device, PJRT_EXECUTABLE_DESTROY, executable);
}

// PJRT's number for an element type, or 0.
static int element_type(DType dtype) {
  static const DType in_order[] = {
      DT_INVALID, DT_BOOL, DT_I8,     DT_I16,      DT_I32,           DT_I64,        DT_U8,
      DT_U16,     DT_U32,  DT_U64,    DT_F16,      DT_F32,           DT_F64,        DT_BF16,
      DT_C64,     DT_C128, DT_F8E5M2, DT_F8E4M3FN, DT_F8E4M3B11FNUZ, DT_F8E5M2FNUZ, DT_F8E4M3FNUZ};
  for (int i = 0; i < COUNT_OF(in_order); i++)
    if (in_order[i] == dtype) return i;
  return 0;
}

static bool check_elements(Tensor *const *tensors, int count, Error *error) {
  for (int i = 0; i < count; i++)
    if (!element_type(tensors[i]->dtype))
      return fail(error, "a tensor of %s cannot travel to or from a PJRT device",
                  dtype_name(tensors[i]->dtype));
  return true;
}

static bool upload(const Device *device, const Tensor *tensor, PjrtBuffer **buffer, Error *error) {
  PjrtFromHostArguments copy =
      SIZED(PjrtFromHostArguments, .client = device->client, .data = tensor->data,
            .element_type = element_type(tensor->dtype), .dims = tensor->shape.dims,
            .rank = (size_t)tensor->shape.rank, .device = device->first);
  if (!call(device, PJRT_BUFFER_FROM_HOST, &copy, error)) return false;
  *buffer = copy.buffer;
  return await(device, copy.done, error);
}

// The layout is spelled out, as a device may keep its axes in another order.
static bool download(const Device *device, PjrtBuffer *buffer, Tensor *tensor, Error *error) {
  int rank = tensor->shape.rank;
  int64_t row_major[MAX_RANK];
  for (int i = 0; i < rank; i++) row_major[i] = rank - 1 - i;
  PjrtLayout layout =
      SIZED(PjrtLayout, .tiled_header.size = offsetof(PjrtLayout, kind) - sizeof(PjrtHeader),
            .minor_to_major = row_major, .rank = (size_t)rank);
  PjrtToHostArguments copy = SIZED(PjrtToHostArguments, .buffer = buffer, .host_layout = &layout,
                                   .data = tensor->data, .size = tensor_size(tensor));
  return !copy.size ||
         (call(device, PJRT_BUFFER_TO_HOST, &copy, error) && await(device, copy.done, error));
}

typedef struct {
  const Device *device;
  PjrtBuffer **items;
  int count;
} Buffers;

static void destroy_buffers(void *argument) {
  const Buffers *buffers = argument;
  for (int i = 0; i < buffers->count; i++)
    destroy(buffers->device, PJRT_BUFFER_DESTROY, buffers->items[i]);
}

static PjrtBuffer **new_buffers(const Device *device, Arena *arena, int count) {
  Buffers *buffers = NEW(arena, Buffers);
  *buffers = (Buffers){device, NEW_ARRAY(arena, PjrtBuffer *, count + 1), count};
  arena_defer(arena, destroy_buffers, buffers);
  return buffers->items;
}

bool device_execute(const Device *device, Executable *executable, Arena *arena,
                    Tensor *const *inputs, int input_count, Tensor *const *outputs,
                    int output_count, Error *error) {
  if (!check_elements(inputs, input_count, error) || !check_elements(outputs, output_count, error))
    return false;
  PjrtBuffer **arguments = new_buffers(device, arena, input_count);
  PjrtBuffer **results = new_buffers(device, arena, output_count);
  for (int i = 0; i < input_count; i++)
    if (!upload(device, inputs[i], &arguments[i], error)) return false;
  PjrtEvent *done = NULL;
  PjrtExecuteOptions options = SIZED(PjrtExecuteOptions, .launch_id = 0);
  PjrtExecuteArguments execution =
      SIZED(PjrtExecuteArguments, .executable = executable, .options = &options,
            .inputs = (PjrtBuffer *const *const *)&arguments, .device_count = 1,
            .input_count = (size_t)input_count, .outputs = &results, .done = &done);
  if (!call(device, PJRT_EXECUTABLE_EXECUTE, &execution, error) || !await(device, done, error))
    return false;
  for (int i = 0; i < output_count; i++)
    if (!download(device, results[i], outputs[i], error)) return false;
  return true;
}
