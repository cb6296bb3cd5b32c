// Jobs, buffers, plugins and the list of devices.
#include "base/system.h"
#include "driver/job.h"
#include "dropin/tensorflow/handles.h"

// The release of TensorFlow whose API this is.
const char *TF_Version(void) { return "2.22.0+trestle." TRESTLE_VERSION; }

typedef struct {
  trestle_status (*body)(Arena *, void *);
  void *argument;
  Arena *scratch;
} Job;

static trestle_status run_body(void *argument) {
  Job *job = argument;
  job->scratch = arena_create(NULL);
  return job->body(job->scratch, job->argument);
}

bool run_as_job(Budget *budget, double seconds, TF_Code code, TF_Status *status,
                trestle_status (*body)(Arena *, void *), void *argument) {
  Job job = {body, argument, NULL};
  trestle_status result = job_call_limited(budget, seconds, NULL, run_body, &job);
  arena_destroy(job.scratch);
  if (result == TRESTLE_OK) return status_ok(status);
  if (result == TRESTLE_OUT_OF_MEMORY) code = TF_RESOURCE_EXHAUSTED;
  if (result == TRESTLE_STOPPED) code = TF_DEADLINE_EXCEEDED;
  return status_fail(status, code, "%s", trestle_error());
}

static void free_bytes(void *data, size_t length UNUSED) { free(data); }

bool fill_buffer(TF_Buffer *buffer, Str bytes, TF_Status *status) {
  if (buffer->data) return status_fail(status, TF_INVALID_ARGUMENT, "the buffer is not empty");
  void *copy = malloc(bytes.size + 1);
  if (!copy) return status_fail(status, TF_RESOURCE_EXHAUSTED, "out of memory");
  if (bytes.size) memcpy(copy, bytes.data, bytes.size);
  *buffer = (TF_Buffer){copy, bytes.size, free_bytes};
  return status_ok(status);
}

TF_Buffer *TF_NewBuffer(void) { return calloc(1, sizeof(TF_Buffer)); }
TF_Buffer TF_GetBuffer(TF_Buffer *buffer) { return *buffer; }

TF_Buffer *TF_NewBufferFromString(const void *data, size_t length) {
  TF_Buffer *buffer = TF_NewBuffer();
  if (buffer && fill_buffer(buffer, (Str){data, length}, NULL)) return buffer;
  free(buffer);
  return NULL;
}

void TF_DeleteBuffer(TF_Buffer *buffer) {
  if (buffer && buffer->data_deallocator)
    buffer->data_deallocator((void *)buffer->data, buffer->length);
  free(buffer);
}

static void free_elements(void *data, size_t size UNUSED, void *state UNUSED) { free(data); }

// Unlike a plugin's, this tensor does not own its strings: TensorFlow's callers free them.
TF_DROP_IN TF_Tensor *allocate_tensor(TF_DataType type, const int64_t *dims, int rank,
                                      size_t size) __asm__("TF_AllocateTensor");

TF_Tensor *allocate_tensor(TF_DataType type, const int64_t *dims, int rank, size_t size) {
  if (type != TF_STRING) return TF_AllocateTensor(type, dims, rank, size);
  void *data = calloc(size + 1, 1);
  return data ? TF_NewTensor(type, dims, rank, data, size, free_elements, NULL) : NULL;
}

// These handles hold nothing.
static char handle;

TF_Library *TF_LoadLibrary(const char *path, TF_Status *status) {
  if (trestle_plugin_load(path) != TRESTLE_OK)
    return status_fail(status, TF_NOT_FOUND, "%s", trestle_error()), NULL;
  status_ok(status);
  return (TF_Library *)&handle;
}

void TF_DeleteLibraryHandle(TF_Library *library UNUSED) {}

TF_DeviceList *TF_SessionListDevices(TF_Session *session UNUSED, TF_Status *status) {
  status_ok(status);
  return (TF_DeviceList *)&handle;
}

void TF_DeleteDeviceList(TF_DeviceList *list UNUSED) {}
int TF_DeviceListCount(const TF_DeviceList *list UNUSED) { return 1; }

const char *TF_DeviceListName(const TF_DeviceList *list UNUSED, int index, TF_Status *status) {
  return check_index(status, "device", index, 1) ? CPU_DEVICE : NULL;
}

const char *TF_DeviceListType(const TF_DeviceList *list UNUSED, int index, TF_Status *status) {
  return check_index(status, "device", index, 1) ? "CPU" : NULL;
}

int64_t TF_DeviceListMemoryBytes(const TF_DeviceList *list UNUSED, int index, TF_Status *status) {
  return check_index(status, "device", index, 1) ? (int64_t)physical_memory() : -1;
}

uint64_t TF_DeviceListIncarnation(const TF_DeviceList *list UNUSED, int index, TF_Status *status) {
  return check_index(status, "device", index, 1);
}
