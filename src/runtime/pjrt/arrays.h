// Values that stay on the devices of a PJRT plugin, between programs and between calls.
//
// A device array never changes. It has a copy on any of the devices and on the host, and makes the
// others when they are first asked for. Its slot is a scalar variant, which the kernels of the host
// refuse, and its storage is in no pool, so that threads may share it.
#pragma once

#include "runtime/pjrt/client.h"
#include "runtime/storage.h"

bool is_device_array(const Slot *slot);
// Another reference to one, from the tensor of its slot.
Slot device_array_share(const Tensor *handle);

// One with a copy nowhere yet. Its maker then gives it a buffer.
Slot device_array_create(const Client *client, DType dtype, Shape shape);
void device_array_set_buffer(const Slot *array, int device, DeviceBuffer *buffer);
// The one that `cache` holds. If that is NULL, it gets one of a value of the host, whose storage
// must be in no pool; data without any must outlive it. Several threads may call this at once.
Slot device_array_cached(const Client *client, _Atomic(Storage *) *cache, const Slot *host);
// What such a cache holds, with no new reference.
static inline Slot device_array_in(Storage *storage) {
  return (Slot){{DT_VARIANT, {0}, storage_data(storage)}, storage};
}

// The type and the shape, with no data.
Tensor device_array_form(const Slot *array);
// These two return what lasts as long as the array, or NULL on failure.
DeviceBuffer *device_array_buffer(const Slot *slot, int device, Error *error);
const Slot *device_array_host(const Slot *slot, Error *error);
