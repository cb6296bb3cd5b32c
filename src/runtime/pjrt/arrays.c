#include "runtime/pjrt/arrays.h"

#include <pthread.h>

typedef struct {
  const Client *client;
  pthread_mutex_t mutex; // Guards the making of copies.
  Tensor form;
  Slot host; // Without data until there is such a copy.
  DeviceBuffer *buffers[];
} DeviceArray;

static DeviceArray *array_of(const Slot *slot) { return storage_data(slot->storage); }

static void finish(Storage *storage) {
  DeviceArray *array = storage_data(storage);
  for (int i = 0; i < client_device_count(array->client); i++)
    buffer_discard(array->client, array->buffers[i]);
  slot_clear(&array->host);
}

bool is_device_array(const Slot *slot) { return slot->storage && slot->storage->finish == finish; }

Slot device_array_share(const Tensor *handle) {
  return (Slot){*handle, storage_retain((Storage *)handle->data - 1)};
}

Slot device_array_create(const Client *client, DType dtype, Shape shape) {
  size_t size = sizeof(DeviceArray) + ((size_t)client_device_count(client) * sizeof(void *));
  Storage *storage = storage_create(NULL, size);
  DeviceArray *array = memset(storage_data(storage), 0, size);
  *array = (DeviceArray){client, PTHREAD_MUTEX_INITIALIZER, .form = {dtype, shape, NULL}};
  storage->finish = finish;
  return device_array_in(storage);
}

Slot device_array_cached(const Client *client, _Atomic(Storage *) *cache, const Slot *host) {
  Storage *known = *cache;
  if (!known) {
    Slot fresh = device_array_create(client, host->tensor.dtype, host->tensor.shape);
    DeviceArray *array = array_of(&fresh);
    slot_share(&array->host, host);
    if (!host->tensor.data) array->host.tensor.data = array; // It is empty.
    if (atomic_compare_exchange_strong(cache, &known, fresh.storage))
      known = fresh.storage;
    else
      slot_clear(&fresh);
  }
  return device_array_in(storage_retain(known));
}

void device_array_set_buffer(const Slot *array, int device, DeviceBuffer *buffer) {
  array_of(array)->buffers[device] = buffer;
}

Tensor device_array_form(const Slot *array) { return array_of(array)->form; }

static DeviceBuffer *any_buffer(const DeviceArray *array) {
  for (int i = 0; i < client_device_count(array->client); i++)
    if (array->buffers[i]) return array->buffers[i];
  return NULL;
}

DeviceBuffer *device_array_buffer(const Slot *slot, int device, Error *error) {
  DeviceArray *array = array_of(slot);
  pthread_mutex_lock(&array->mutex);
  if (!array->buffers[device])
    array->buffers[device] = array->host.tensor.data
                                 ? buffer_upload(array->client, &array->host.tensor, device, error)
                                 : buffer_copy_to(array->client, any_buffer(array), device, error);
  DeviceBuffer *buffer = array->buffers[device];
  pthread_mutex_unlock(&array->mutex);
  return buffer;
}

static bool has_host_copy(DeviceArray *array) {
  pthread_mutex_lock(&array->mutex);
  bool has_one = array->host.tensor.data;
  pthread_mutex_unlock(&array->mutex);
  return has_one;
}

const Slot *device_array_host(const Slot *slot, Error *error) {
  DeviceArray *array = array_of(slot);
  if (has_host_copy(array)) return &array->host;
  // Running out of memory unwinds, so this is done without the mutex.
  Slot copy = {array->form, storage_create(NULL, tensor_size(&array->form))};
  copy.tensor.data = storage_data(copy.storage);
  pthread_mutex_lock(&array->mutex);
  if (!array->host.tensor.data &&
      buffer_download(array->client, any_buffer(array), &copy.tensor, error))
    slot_move(&array->host, &copy);
  const Slot *host = array->host.tensor.data ? &array->host : NULL;
  pthread_mutex_unlock(&array->mutex);
  slot_clear(&copy);
  return host;
}
