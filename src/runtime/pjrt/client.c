#include "runtime/pjrt/client.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/fork.h"
#include "base/library.h"
#include "base/system.h"
#include "runtime/pjrt/client_options.h"
#include "wire/proto.h"
#include "wire/tpu.pb-c.h"

struct Client {
  unsigned generation; // The `fork_generation` in which it was connected.
  const PjrtApi *api;
  PjrtClient *handle;
  PjrtDevice *const *devices;
  int device_count;
  bool is_cpu;
  Client *next;
  char options[]; // A line for each.
};

#define SIZED(T, ...) ((T){.header.size = sizeof(T), __VA_ARGS__})

static void destroy(const Client *client, PjrtFunction function, void *object) {
  // Nothing can be done about a failure to let go of something.
  if (object) client->api->functions[function](&SIZED(PjrtObjectArguments, .object = object));
}

static bool call(const Client *client, PjrtFunction function, void *arguments, Error *error) {
  PjrtError *failure = client->api->functions[function](arguments);
  if (!failure) return true;
  PjrtMessageArguments text = SIZED(PjrtMessageArguments, .error = failure);
  client->api->functions[PJRT_ERROR_MESSAGE](&text);
  // What follows the first line is a stack trace, or the program.
  const char *end = memchr(text.message, '\n', text.message_size);
  fail(error, "the PJRT plugin fails: %.*s",
       (int)(end ? (size_t)(end - text.message) : text.message_size), text.message);
  destroy(client, PJRT_ERROR_DESTROY, failure);
  return false;
}

static bool await(const Client *client, PjrtEvent *event, Error *error) {
  bool succeeded =
      !event || call(client, PJRT_EVENT_AWAIT, &SIZED(PjrtObjectArguments, .object = event), error);
  destroy(client, PJRT_EVENT_DESTROY, event);
  return succeeded;
}

// A GPU's plugin would take most of the memory in advance. Others may refuse the option against
// that.
static bool create(Client *client, Arena *arena, Strs options, Error *error) {
  NamedValues values = {0};
  bool says_how_to_allocate = false;
  FOR_EACH(option, options) {
    if (!add_client_option(arena, option, &values, error)) return false;
    says_how_to_allocate |= str_starts_with(option, "preallocate=");
  }
  if (!says_how_to_allocate) add_client_option(arena, str("preallocate=false"), &values, error);
  for (int count = values.count; count >= options.count && !client->handle; count--) {
    PjrtCreateArguments creation =
        SIZED(PjrtCreateArguments, .options = values.items, .option_count = (size_t)count);
    if (call(client, PJRT_CLIENT_CREATE, &creation, error)) client->handle = creation.client;
  }
  return client->handle;
}

static bool connect(Client *client, Arena *arena, Strs options, Error *error) {
  const PjrtApi *api = client->api;
  if (!api || api->header.size < sizeof *api || api->major_version != PJRT_MAJOR_VERSION)
    return fail(error, "the plugin does not offer version %d of PJRT", PJRT_MAJOR_VERSION);
  if (!call(client, PJRT_PLUGIN_INITIALIZE, &(PjrtHeader){sizeof(PjrtHeader), NULL}, error) ||
      !create(client, arena, options, error))
    return false;
  PjrtDevicesArguments list = SIZED(PjrtDevicesArguments, .client = client->handle);
  PjrtPlatformArguments platform = SIZED(PjrtPlatformArguments, .client = client->handle);
  if (!call(client, PJRT_CLIENT_ADDRESSABLE_DEVICES, &list, error) ||
      !call(client, PJRT_CLIENT_PLATFORM_NAME, &platform, error))
    return false;
  client->is_cpu = str_is((Str){platform.name, platform.name_size}, "cpu");
  if (client->is_cpu) expect_large_allocations();
  client->devices = list.devices;
  client->device_count = (int)list.device_count;
  return list.device_count || fail(error, "the plugin finds no device");
}

static Client *find_or_connect(const PjrtApi *api, Arena *arena, Strs options, Error *error) {
  static Client *clients;
  Buffer lines = {.arena = arena};
  FOR_EACH(option, options) buffer_printf(&lines, "%.*s\n", (int)option.size, option.data);
  Str key = buffer_str(&lines);
  for (Client *client = clients; client; client = client->next) {
    if (client->api != api) continue;
    if (client->generation != fork_generation())
      return fail(error, "it was started before a fork, and does not work in the child"), NULL;
    if (str_is(key, client->options)) return client;
  }
  Client fresh = {.api = api, .generation = fork_generation(), .next = clients};
  if (!connect(&fresh, arena, options, error)) return NULL;
  Client *kept = calloc(1, sizeof fresh + key.size + 1);
  if (!kept) return fail(error, "out of memory"), NULL;
  *kept = fresh;
  if (key.size) memcpy(kept->options, key.data, key.size);
  return clients = kept;
}

static void release_clients(void *mutex) {
  pthread_mutex_unlock(mutex);
  fork_release(HOLD_TO_THE_END);
}

const Client *client_open(Arena *arena, const char *plugin_path, Strs options, Error *error) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  void *library = library_open(plugin_path, "PJRT plugin", error);
  if (!library) return NULL;
  const PjrtApi *(*get_api)(void) = (const PjrtApi *(*)(void))dlsym(library, PJRT_ENTRY);
  if (!get_api) {
    fail(error, "%s is no PJRT plugin: it has no function " PJRT_ENTRY, plugin_path);
    return NULL;
  }
  Arena *hold = arena_create(arena);
  fork_hold(HOLD_TO_THE_END);
  pthread_mutex_lock(&mutex);
  arena_defer(hold, release_clients, &mutex);
  const Client *client = find_or_connect(get_api(), hold, options, error);
  arena_destroy(hold);
  if (!client) fail_within(error, "%s", plugin_path);
  return client;
}

int client_device_count(const Client *client) { return client->device_count; }

// Executables.

static bool device_id(const Client *client, int device, int64_t *id, Error *error) {
  PjrtDescriptionArguments about =
      SIZED(PjrtDescriptionArguments, .device = client->devices[device]);
  if (!call(client, PJRT_DEVICE_DESCRIPTION, &about, error)) return false;
  PjrtIdArguments query = SIZED(PjrtIdArguments, .description = about.description);
  if (!call(client, PJRT_DESCRIPTION_ID, &query, error)) return false;
  *id = query.id;
  return true;
}

static Tf__DeviceAssignment *assign_devices(const Client *client, Arena *arena, Placement placement,
                                            Error *error) {
  Tf__DeviceAssignment *all = PROTO_NEW(arena, tf__device_assignment);
  all->replica_count = placement.replicas;
  all->computation_count = placement.partitions;
  all->n_computation_devices = (size_t)placement.partitions;
  all->computation_devices =
      NEW_ARRAY(arena, Tf__DeviceAssignment__ComputationDevice *, placement.partitions);
  for (int p = 0; p < placement.partitions; p++) {
    Tf__DeviceAssignment__ComputationDevice *partition = all->computation_devices[p] =
        PROTO_NEW(arena, tf__device_assignment__computation_device);
    partition->n_replica_device_ids = (size_t)placement.replicas;
    partition->replica_device_ids = NEW_ARRAY(arena, int64_t, placement.replicas);
    for (int r = 0; r < placement.replicas; r++)
      if (!device_id(client, placement.first + (r * placement.partitions) + p,
                     &partition->replica_device_ids[r], error))
        return NULL;
  }
  return all;
}

// By default, XLA's minimum and maximum drop a NaN on the CPU.
static void keep_nans(Arena *arena, Tf__CompileOptions *options) {
  Tf__CompileOptions__Override *override = PROTO_NEW(arena, tf__compile_options__override);
  override->key = "xla_cpu_enable_fast_min_max";
  override->value = PROTO_NEW(arena, tf__compile_options__override__value);
  override->value->kind_case = TF__COMPILE_OPTIONS__OVERRIDE__VALUE__KIND_BOOL_FIELD;
  options->n_env_option_overrides = 1;
  options->env_option_overrides = NEW(arena, Tf__CompileOptions__Override *);
  options->env_option_overrides[0] = override;
}

Executable *client_compile(const Client *client, Arena *arena, Str text, Placement placement,
                           Error *error) {
  Tf__CompileOptions *options = PROTO_NEW(arena, tf__compile_options);
  Tf__CompileOptions__Build *build = PROTO_NEW(arena, tf__compile_options__build);
  options->executable_build_options = build;
  build->device_ordinal = -1;
  build->num_replicas = placement.replicas;
  build->num_partitions = placement.partitions;
  build->use_spmd_partitioning = placement.partitions > 1;
  build->device_assignment = assign_devices(client, arena, placement, error);
  if (!build->device_assignment) return NULL;
  if (client->is_cpu) keep_nans(arena, options);
  Str packed = proto_pack(arena, &options->base);
  PjrtProgram program = SIZED(PjrtProgram, .code = text.data, .code_size = text.size,
                              .format = "mlir", .format_size = strlen("mlir"));
  PjrtCompileArguments compilation =
      SIZED(PjrtCompileArguments, .client = client->handle, .program = &program,
            .options = packed.data, .options_size = packed.size);
  return call(client, PJRT_CLIENT_COMPILE, &compilation, error) ? compilation.executable : NULL;
}

void client_discard(const Client *client, Executable *executable) {
  destroy(client, PJRT_EXECUTABLE_DESTROY, executable);
}

bool client_execute(const Client *client, Arena *arena, Executable *executable, int device_count,
                    DeviceBuffer **const *inputs, int input_count, DeviceBuffer **const *outputs,
                    Error *error) {
  PjrtEvent **done = NEW_ARRAY(arena, PjrtEvent *, device_count);
  PjrtExecuteOptions options = SIZED(PjrtExecuteOptions, .launch_id = 0);
  PjrtExecuteArguments execution =
      SIZED(PjrtExecuteArguments, .executable = executable, .options = &options,
            .inputs = (PjrtBuffer *const *const *)inputs, .device_count = (size_t)device_count,
            .input_count = (size_t)input_count, .outputs = outputs, .done = done);
  if (!call(client, PJRT_EXECUTABLE_EXECUTE, &execution, error)) return false;
  bool succeeded = true;
  for (int i = 0; i < device_count; i++) succeeded &= await(client, done[i], error);
  return succeeded;
}

// Buffers.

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

static bool check_elements(const Tensor *tensor, Error *error) {
  return element_type(tensor->dtype) ||
         fail(error, "a tensor of %s cannot travel to or from a PJRT device",
              dtype_name(tensor->dtype));
}

DeviceBuffer *buffer_upload(const Client *client, const Tensor *tensor, int device, Error *error) {
  PjrtFromHostArguments copy =
      SIZED(PjrtFromHostArguments, .client = client->handle, .data = tensor->data,
            .element_type = element_type(tensor->dtype), .dims = tensor->shape.dims,
            .rank = (size_t)tensor->shape.rank, .device = client->devices[device]);
  if (!check_elements(tensor, error) || !call(client, PJRT_BUFFER_FROM_HOST, &copy, error))
    return NULL;
  if (await(client, copy.done, error)) return copy.buffer;
  buffer_discard(client, copy.buffer);
  return NULL;
}

DeviceBuffer *buffer_copy_to(const Client *client, DeviceBuffer *buffer, int device, Error *error) {
  PjrtToDeviceArguments copy =
      SIZED(PjrtToDeviceArguments, .buffer = buffer, .device = client->devices[device]);
  return call(client, PJRT_BUFFER_TO_DEVICE, &copy, error) ? copy.copy : NULL;
}

// The layout is spelled out, as a device may keep its axes in another order.
bool buffer_download(const Client *client, DeviceBuffer *buffer, Tensor *tensor, Error *error) {
  if (!check_elements(tensor, error)) return false;
  int rank = tensor->shape.rank;
  int64_t row_major[MAX_RANK];
  for (int i = 0; i < rank; i++) row_major[i] = rank - 1 - i;
  PjrtLayout layout =
      SIZED(PjrtLayout, .tiled_header.size = offsetof(PjrtLayout, kind) - sizeof(PjrtHeader),
            .minor_to_major = row_major, .rank = (size_t)rank);
  PjrtToHostArguments copy = SIZED(PjrtToHostArguments, .buffer = buffer, .host_layout = &layout,
                                   .data = tensor->data, .size = tensor_size(tensor));
  return !copy.size ||
         (call(client, PJRT_BUFFER_TO_HOST, &copy, error) && await(client, copy.done, error));
}

void buffer_discard(const Client *client, DeviceBuffer *buffer) {
  destroy(client, PJRT_BUFFER_DESTROY, buffer);
}
