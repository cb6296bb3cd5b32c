// Python's values as tensors. Plain arrays and flat lists of strings are read here, and the
// module's `to_plain` makes a plain array of anything else.
#include <stdlib.h>

#include "api/python/interpreter.h"
#include "base/dtype.h"

// Beside the numbers of types: numpy's types S and U, whose items are padded with NULs.
enum { PADDED_BYTES = -1, PADDED_CODE_POINTS = -2 };

// Objects lie anywhere in memory, so each is fetched this many items before it is read.
enum { LOOKAHEAD = 16 };

// The object keeps its type alive.
static PyObject *type_of(PyObject *object) {
  PyObject *type = python.PyObject_Type(object);
  python.Py_DecRef(type);
  return type;
}

static bool has_memory(const void *memory) {
  if (!memory) python.PyErr_NoMemory();
  return memory;
}

static bool make_strings(PythonInput *input, int64_t count) {
  return has_memory(input->strings = reallocarray(NULL, (size_t)count + 1, sizeof(trestle_string)));
}

static inline bool read_as(bool is_bytes, PyObject *object, trestle_string *string) {
  ptrdiff_t *size = (ptrdiff_t *)&string->size;
  if (is_bytes) return !python.PyBytes_AsStringAndSize(object, &string->data, size);
  return (string->data = python.PyUnicode_AsUTF8AndSize(object, size));
}

// Most strings are words, for which a call of memcpy would take longer than the rest.
static inline char *copy_text(char *to, const char *from, size_t size) {
  if (size < 4 || size > 16) return memcpy(to, from, size);
  size_t inner = size / 8 * 4;
  memcpy(to, from, 4);
  memcpy(to + inner, from + inner, 4);
  memcpy(to + size - 4 - inner, from + size - 4 - inner, 4);
  memcpy(to + size - 4, from + size - 4, 4);
  return to;
}

// The bytes are copied, as another thread may drop the objects once the GIL is released. An object
// that is no string leaves no exception set.
static bool read_objects(PythonInput *input, PyObject *const *objects, int64_t count) {
  if (!make_strings(input, count)) return false;
  trestle_string *strings = input->strings;
  size_t size = 0;
  bool is_bytes = true;
  for (int64_t i = 0; i < count; size += strings[i++].size) {
    if (i + LOOKAHEAD < count) __builtin_prefetch(objects[i + LOOKAHEAD]);
    if (!objects[i]) return false;
    for (int tries = 0; !read_as(is_bytes, objects[i], &strings[i]); is_bytes = !is_bytes) {
      python.PyErr_Clear();
      if (tries++) return false;
    }
  }
  if (!has_memory(input->text = malloc(size + 1))) return false;
  char *text = input->text;
  for (int64_t i = 0; i < count; i++) {
    trestle_string string = strings[i];
    strings[i].data = copy_text(text, string.data, string.size);
    text += string.size;
  }
  return true;
}

static bool read_list(PythonInput *input, PyObject *list, trestle_tensor *tensor) {
  int64_t count = input->length = python.PyList_Size(list);
  if (!count || !(python.PyType_GetFlags(type_of(python.PyList_GetItem(list, 0))) &
                  (PY_TYPE_IS_BYTES | PY_TYPE_IS_STR)))
    return false;
  PyObject **objects = (PyObject **)malloc((size_t)count * sizeof(void *));
  if (!has_memory((void *)objects)) return false;
  for (int64_t i = 0; i < count; i++) objects[i] = python.PyList_GetItem(list, i);
  bool are_strings = read_objects(input, objects, count);
  free((void *)objects);
  *tensor = (trestle_tensor){NULL, TRESTLE_STRING, 1, &input->length, input->strings};
  return are_strings;
}

static bool read_padded_bytes(PythonInput *input, int64_t count) {
  if (!make_strings(input, count)) return false;
  size_t width = (size_t)input->buffer.item_size;
  const char *item = input->buffer.data;
  for (int64_t i = 0; i < count; i++, item += width) {
    size_t size = width;
    while (size >= 8 && !memcmp(item + size - 8, &(uint64_t){0}, 8)) size -= 8;
    while (size && !item[size - 1]) size--;
    input->strings[i] = (trestle_string){item, size};
  }
  return true;
}

// Returns NULL for what is no character.
static char *put_utf8(char *text, uint32_t code) {
  if (code < 0x80) {
    *text = (char)code;
    return text + 1;
  }
  if (code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) return NULL;
  Buffer buffer = {.data = text, .capacity = 8};
  buffer_put_utf8(&buffer, code);
  return text + buffer.size;
}

static bool read_padded_code_points(PythonInput *input, int64_t count) {
  if (!make_strings(input, count) ||
      !has_memory(input->text = malloc((size_t)input->buffer.size + 8)))
    return false;
  size_t width = (size_t)input->buffer.item_size / sizeof(uint32_t);
  const uint32_t *item = input->buffer.data;
  char *text = input->text;
  for (int64_t i = 0; i < count; i++, item += width) {
    size_t length = width;
    while (length && !item[length - 1]) length--;
    const char *start = text;
    for (size_t at = 0; at < length; at++)
      if (!(text = put_utf8(text, item[at]))) return false;
    input->strings[i] = (trestle_string){start, (size_t)(text - start)};
  }
  return true;
}

// The buffer is already held.
static bool read_array(PythonInput *input, long number, trestle_tensor *tensor) {
  const PyBuffer *buffer = &input->buffer;
  *tensor = (trestle_tensor){NULL, TRESTLE_STRING, buffer->rank, buffer->dims, buffer->data};
  if (number > 0 && number != TRESTLE_STRING) {
    tensor->dtype = (trestle_dtype)number;
    return true;
  }
  int64_t count = 1;
  for (int i = 0; i < buffer->rank; i++) count *= buffer->dims[i];
  bool succeeded = number == PADDED_BYTES         ? read_padded_bytes(input, count)
                   : number == PADDED_CODE_POINTS ? read_padded_code_points(input, count)
                                                  : read_objects(input, buffer->data, count);
  tensor->data = input->strings;
  return succeeded;
}

// The number of the array's type, with its buffer held; or 0 if it is not plain.
static long hold_if_plain(PythonInput *input, PyObject *array) {
  PyObject *dtype = python.PyObject_GetAttr(array, python.dtype_attribute);
  PyObject *known = dtype ? python.PyDict_GetItem(python.numbers, dtype) : NULL;
  python.Py_DecRef(dtype);
  if (!known || python.PyObject_GetBuffer(array, &input->buffer, PY_BUFFER_CONTIGUOUS)) return 0;
  bool is_aligned = (uintptr_t)input->buffer.data % (uintptr_t)input->buffer.item_size == 0;
  return is_aligned ? python.PyLong_AsLong(known) : 0;
}

static bool read_directly(PythonInput *input, PyObject *value, trestle_tensor *tensor) {
  PyObject *type = type_of(value);
  if (type != python.array_type)
    return python.PyType_GetFlags(type) & PY_TYPE_IS_LIST && read_list(input, value, tensor);
  long number = hold_if_plain(input, value);
  return number && read_array(input, number, tensor);
}

static bool read_as_plain(PythonInput *input, PyObject *name, PyObject *value,
                          trestle_tensor *tensor) {
  PyObject *pair = python.PyObject_CallFunctionObjArgs(python.to_plain, name, value, NULL);
  if (!pair) return false;
  PyObject *array = python.PyTuple_GetItem(pair, 0);
  bool succeeded = !python.PyObject_GetBuffer(array, &input->buffer, PY_BUFFER_CONTIGUOUS) &&
                   read_array(input, python.PyLong_AsLong(python.PyTuple_GetItem(pair, 1)), tensor);
  if (!succeeded && !python.PyErr_Occurred())
    python.PyObject_CallFunctionObjArgs(python.refuse_items, name, array, NULL);
  python.Py_DecRef(pair);
  return succeeded;
}

bool python_input_read(PythonInput *input, PyObject *name, PyObject *value,
                       trestle_tensor *tensor) {
  if (!read_directly(input, value, tensor)) {
    python.PyErr_Clear();
    python_input_release(input);
    if (!read_as_plain(input, name, value, tensor)) return false;
  }
  return python.PyUnicode_FSConverter(name, &input->name) &&
         !python.PyBytes_AsStringAndSize(input->name, &tensor->name, NULL);
}

void python_input_release(PythonInput *input) {
  python.Py_DecRef(input->name);
  python.PyBuffer_Release(&input->buffer);
  free(input->strings);
  free(input->text);
  *input = (PythonInput){0};
}
