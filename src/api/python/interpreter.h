// The part of CPython's stable ABI that a call from Python needs. Its functions are looked up in
// the running interpreter, so one library serves every version, and builds without Python.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <trestle/trestle.h>

typedef struct PyObject PyObject;

typedef struct {
  void *data;
  PyObject *owner; // NULL once it is released.
  ptrdiff_t size, item_size;
  int is_read_only, rank;
  char *format;
  int64_t *dims, *strides, *suboffsets;
  void *internal;
} PyBuffer;
_Static_assert(sizeof(ptrdiff_t) == sizeof(int64_t), "a buffer's shape serves as a tensor's");

typedef struct {
  const char *name;
  PyObject *(*function)(PyObject *self, PyObject *const *arguments, ptrdiff_t count);
  int flags;
  const char *documentation;
} PyMethodDef;

typedef struct {
  int slot;
  void *function;
} PyTypeSlot;

typedef struct {
  const char *name;
  int size, item_size;
  unsigned flags;
  PyTypeSlot *slots;
} PyTypeSpec;

enum {
  PY_BUFFER_WRITABLE = 0x1,
  PY_BUFFER_CONTIGUOUS = 0x38,
  PY_METHOD_FASTCALL = 0x80,
  PY_SLOT_GET_BUFFER = 1,
  PY_SLOT_DEALLOCATE = 52,
  PY_TYPE_HAS_NO_CONSTRUCTOR = 1 << 7,
  PY_TYPE_IS_LIST = 1 << 25,
  PY_TYPE_IS_BYTES = 1 << 27,
  PY_TYPE_IS_STR = 1 << 28,
};

// clang-format off
#define PYTHON_FUNCTIONS(X) \
  X(void, Py_IncRef, PyObject *) \
  X(void, Py_DecRef, PyObject *) \
  X(int, PyBuffer_FillInfo, PyBuffer *, PyObject *, void *, ptrdiff_t, int, int) \
  X(void, PyBuffer_Release, PyBuffer *) \
  X(int, PyBytes_AsStringAndSize, PyObject *, const char **, ptrdiff_t *) \
  X(PyObject *, PyBytes_FromStringAndSize, const char *, ptrdiff_t) \
  X(PyObject *, PyCFunction_NewEx, PyMethodDef *, PyObject *, PyObject *) \
  X(PyObject *, PyDict_GetItem, PyObject *, PyObject *) \
  X(PyObject *, PyDict_New, void) \
  X(int, PyDict_Next, PyObject *, ptrdiff_t *, PyObject **, PyObject **) \
  X(int, PyDict_SetItem, PyObject *, PyObject *, PyObject *) \
  X(ptrdiff_t, PyDict_Size, PyObject *) \
  X(void, PyErr_Clear, void) \
  X(PyObject *, PyErr_NoMemory, void) \
  X(PyObject *, PyErr_Occurred, void) \
  X(void, PyEval_RestoreThread, void *) \
  X(void *, PyEval_SaveThread, void) \
  X(PyObject *, PyList_GetItem, PyObject *, ptrdiff_t) \
  X(ptrdiff_t, PyList_Size, PyObject *) \
  X(long, PyLong_AsLong, PyObject *) \
  X(void *, PyLong_AsVoidPtr, PyObject *) \
  X(PyObject *, PyLong_FromLong, long) \
  X(PyObject *, PyObject_CallFunction, PyObject *, const char *, ...) \
  X(PyObject *, PyObject_CallFunctionObjArgs, PyObject *, ...) \
  X(void, PyObject_Free, void *) \
  X(PyObject *, PyObject_GetAttr, PyObject *, PyObject *) \
  X(PyObject *, PyObject_GetAttrString, PyObject *, const char *) \
  X(int, PyObject_GetBuffer, PyObject *, PyBuffer *, int) \
  X(PyObject *, PyObject_Type, PyObject *) \
  X(PyObject *, PyTuple_GetItem, PyObject *, ptrdiff_t) \
  X(PyObject *, PyTuple_New, ptrdiff_t) \
  X(int, PyTuple_SetItem, PyObject *, ptrdiff_t, PyObject *) \
  X(PyObject *, PyType_FromSpec, PyTypeSpec *) \
  X(PyObject *, PyType_GenericAlloc, PyObject *, ptrdiff_t) \
  X(unsigned long, PyType_GetFlags, PyObject *) \
  X(const char *, PyUnicode_AsUTF8AndSize, PyObject *, ptrdiff_t *) \
  X(int, PyUnicode_FSConverter, PyObject *, PyObject **)

// What python/trestle/_calls.py lends, and describes.
#define PYTHON_OBJECTS(X) \
  X(array_type) X(make_empty) X(dtype_attribute) X(numbers) X(dtypes) X(to_plain) X(refuse_items) \
  X(refuse_output) X(check) X(header_size)
// clang-format on

typedef struct {
#define FUNCTION(result, name, ...) result (*name)(__VA_ARGS__); // NOLINT(bugprone-macro-*)
  PYTHON_FUNCTIONS(FUNCTION)
#undef FUNCTION
#define OBJECT(name) PyObject *name;
  PYTHON_OBJECTS(OBJECT)
#undef OBJECT
} Interpreter;

extern Interpreter python;

// Gives the built-in functions that python/trestle/_calls.py lists. A runner, a signature, a
// variable and a subgraph are addresses there. `process` is a handle for `dlsym`. It is for the
// module alone, and no part of the API.
TRESTLE_API PyObject *trestle_python_bind(void *process, PyObject *lender);

// All that follows needs the GIL. On failure, an exception is set.

// inputs.c. An input's tensor, and what that borrows from. Zeroed, it holds nothing.
typedef struct {
  PyObject *name;
  PyBuffer buffer;
  int64_t length; // Of a list.
  trestle_string *strings;
  char *text;
} PythonInput;

bool python_input_read(PythonInput *input, PyObject *name, PyObject *value, trestle_tensor *tensor);
void python_input_release(PythonInput *input);

// outputs.c.
bool python_outputs_start(void);
// Whether the output's array is to lie in a kept output (driver/outputs.h), and not in a copy.
bool python_keeps(const trestle_tensor *output);
// It takes `kept`, which may be NULL.
PyObject *python_output(PyObject *name, const trestle_tensor *output, trestle_tensor *kept);
