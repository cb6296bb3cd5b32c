// Outputs as numpy's arrays. A large one lies in a kept output, which the array's base owns.
#include "driver/outputs.h"

#include "api/python/interpreter.h"
#include "runtime/storage.h"

static PyObject *owner_type;
static size_t header_size;

static trestle_tensor **kept_of(PyObject *owner) {
  return (trestle_tensor **)((char *)owner + header_size);
}

static int64_t element_count(const trestle_tensor *tensor) {
  int64_t count = 1;
  for (int i = 0; i < tensor->rank; i++) count *= tensor->dims[i];
  return count;
}

static ptrdiff_t byte_count(const trestle_tensor *tensor) {
  return element_count(tensor) * (ptrdiff_t)dtype_size((DType)tensor->dtype);
}

static int lend_buffer(PyObject *owner, PyBuffer *buffer, int flags) {
  const trestle_tensor *kept = *kept_of(owner);
  return python.PyBuffer_FillInfo(buffer, owner, (void *)kept->data, byte_count(kept), 0, flags);
}

static void free_owner(PyObject *owner) {
  output_free(*kept_of(owner));
  python.PyObject_Free(owner);
  python.Py_DecRef(owner_type);
}

bool python_outputs_start(void) {
  if (owner_type) return true; // The module has been imported anew.
  header_size = (size_t)python.PyLong_AsLong(python.header_size);
  PyTypeSlot slots[] = {
      {PY_SLOT_GET_BUFFER, (void *)lend_buffer}, {PY_SLOT_DEALLOCATE, (void *)free_owner}, {0}};
  owner_type = python.PyType_FromSpec(&(PyTypeSpec){
      "trestle.Output", (int)(header_size + sizeof(void *)), 0, PY_TYPE_HAS_NO_CONSTRUCTOR, slots});
  return owner_type;
}

bool python_keeps(const trestle_tensor *output) {
  return output->dtype == TRESTLE_BFLOAT16 ||
         (output->dtype != TRESTLE_STRING && byte_count(output) >= MIN_DONATED_SIZE);
}

static PyObject *shape_of(const trestle_tensor *tensor) {
  PyObject *shape = python.PyTuple_New(tensor->rank);
  for (int i = 0; shape && i < tensor->rank; i++) {
    PyObject *dim = python.PyLong_FromLong(tensor->dims[i]);
    if (dim && !python.PyTuple_SetItem(shape, i, dim)) continue;
    python.Py_DecRef(shape);
    return NULL;
  }
  return shape;
}

static PyObject *array_around(PyObject *shape, PyObject *dtype, trestle_tensor **kept) {
  PyObject *owner = python.PyType_GenericAlloc(owner_type, 0);
  if (!owner) return NULL;
  *kept_of(owner) = *kept;
  *kept = NULL;
  PyObject *array =
      python.PyObject_CallFunctionObjArgs(python.array_type, shape, dtype, owner, NULL);
  python.Py_DecRef(owner);
  return array;
}

static bool fill_with_bytes(PyObject **items, const trestle_tensor *output) {
  const trestle_string *strings = output->data;
  for (int64_t i = 0, count = element_count(output); i < count; i++) {
    python.Py_DecRef(items[i]);
    items[i] = python.PyBytes_FromStringAndSize(strings[i].data, (ptrdiff_t)strings[i].size);
    if (!items[i]) return false;
  }
  return true;
}

static PyObject *array_copy(PyObject *shape, PyObject *dtype, const trestle_tensor *output) {
  PyObject *array = python.PyObject_CallFunctionObjArgs(python.make_empty, shape, dtype, NULL);
  PyBuffer buffer = {0};
  bool succeeded = array && !python.PyObject_GetBuffer(array, &buffer, PY_BUFFER_WRITABLE);
  if (succeeded && output->dtype == TRESTLE_STRING)
    succeeded = fill_with_bytes((PyObject **)buffer.data, output);
  else if (succeeded && buffer.size)
    memcpy(buffer.data, output->data, (size_t)buffer.size);
  python.PyBuffer_Release(&buffer);
  if (!succeeded) python.Py_DecRef(array);
  return succeeded ? array : NULL;
}

PyObject *python_output(PyObject *name, const trestle_tensor *output, trestle_tensor *kept) {
  if (kept) output = kept;
  PyObject *number = python.PyLong_FromLong(output->dtype), *shape = NULL, *array = NULL;
  PyObject *dtype = python.PyDict_GetItem(python.dtypes, number);
  if (!dtype)
    python.PyObject_CallFunctionObjArgs(python.refuse_output, name, number, NULL);
  else if ((shape = shape_of(output)))
    array = kept ? array_around(shape, dtype, &kept) : array_copy(shape, dtype, output);
  python.Py_DecRef(shape);
  python.Py_DecRef(number);
  output_free(kept);
  return array;
}
