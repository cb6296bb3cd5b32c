// A call from Python, as one built-in function: through ctypes, each array would cost microseconds.
#include <dlfcn.h>
#include <stdlib.h>

#include "api/python/interpreter.h"
#include "driver/outputs.h"
#include "driver/runner.h"

Interpreter python;

typedef struct {
  trestle_runner *runner;
  const trestle_signature *signature;
  int input_count;
  PythonInput *inputs;
  trestle_tensor *tensors;
  const trestle_tensor *outputs;
  trestle_tensor **kept; // For each output. May be NULL.
} PythonCall;

static bool read_inputs(PythonCall *call, PyObject *inputs) {
  PyObject *name, *value;
  ptrdiff_t position = 0;
  for (int i = 0; i < call->input_count && python.PyDict_Next(inputs, &position, &name, &value);
       i++)
    if (!python_input_read(&call->inputs[i], name, value, &call->tensors[i])) return false;
  return true;
}

static bool run(PythonCall *call) {
  void *thread = python.PyEval_SaveThread();
  trestle_status status = model_runner_call(call->runner, call->signature, call->tensors,
                                            call->input_count, NULL, &call->outputs);
  for (int i = 0; status == TRESTLE_OK && i < call->signature->output_count; i++)
    if (python_keeps(&call->outputs[i]))
      status = output_keep(call->runner, i, true, &call->kept[i]);
  python.PyEval_RestoreThread(thread);
  if (status != TRESTLE_OK) python.PyObject_CallFunction(python.check, "i", (int)status);
  return status == TRESTLE_OK;
}

static PyObject *gather_outputs(PythonCall *call, PyObject *names) {
  PyObject *outputs = python.PyDict_New();
  for (int i = 0; outputs && i < call->signature->output_count; i++) {
    PyObject *name = python.PyTuple_GetItem(names, i);
    PyObject *array = python_output(name, &call->outputs[i], call->kept[i]);
    call->kept[i] = NULL;
    if (!array || python.PyDict_SetItem(outputs, name, array)) {
      python.Py_DecRef(outputs);
      outputs = NULL;
    }
    python.Py_DecRef(array);
  }
  return outputs;
}

static PyObject *call_signature(PyObject *self UNUSED, PyObject *const *arguments,
                                ptrdiff_t count UNUSED) {
  PyObject *names = arguments[2], *inputs = arguments[3], *outputs = NULL;
  PythonCall call = {.runner = python.PyLong_AsVoidPtr(arguments[0]),
                     .signature = python.PyLong_AsVoidPtr(arguments[1]),
                     .input_count = (int)python.PyDict_Size(inputs)};
  size_t input_count = (size_t)call.input_count;
  size_t output_count = (size_t)call.signature->output_count;
  call.inputs = calloc(1, input_count * (sizeof *call.inputs + sizeof *call.tensors) +
                              (output_count + 1) * sizeof(void *));
  if (!call.inputs) return python.PyErr_NoMemory();
  call.tensors = (trestle_tensor *)(call.inputs + input_count);
  call.kept = (trestle_tensor **)(call.tensors + input_count);
  if (read_inputs(&call, inputs) && run(&call)) outputs = gather_outputs(&call, names);
  for (size_t i = 0; i < input_count; i++) python_input_release(&call.inputs[i]);
  for (size_t i = 0; i < output_count; i++) output_free(call.kept[i]);
  free(call.inputs);
  return outputs;
}

PyObject *trestle_python_bind(void *process, PyObject *lender) {
  static PyMethodDef method = {"call", call_signature, PY_METHOD_FASTCALL, NULL};
#define FUNCTION(result, name, ...)                                                                \
  if (!(python.name = (__typeof__(python.name))dlsym(process, #name))) return NULL;
  PYTHON_FUNCTIONS(FUNCTION)
#define OBJECT(name)                                                                               \
  if (!(python.name = python.PyObject_GetAttrString(lender, #name))) return NULL;
  PYTHON_OBJECTS(OBJECT)
  return python_outputs_start() ? python.PyCFunction_NewEx(&method, NULL, NULL) : NULL;
}
