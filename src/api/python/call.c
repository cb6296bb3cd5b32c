// What takes or gives arrays in Python, as built-in functions: through ctypes, each array would
// cost microseconds.
#include <dlfcn.h>
#include <stdlib.h>

#include "api/lite/interpreter.h"
#include "api/python/interpreter.h"
#include "driver/outputs.h"
#include "driver/runner.h"
#include "driver/variables.h"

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

// Takes the GIL back, and raises the exception of a failure.
static bool resume_python(void *thread, trestle_status status) {
  python.PyEval_RestoreThread(thread);
  if (status != TRESTLE_OK) python.PyObject_CallFunction(python.check, "i", (int)status);
  return status == TRESTLE_OK;
}

static bool run(PythonCall *call) {
  void *thread = python.PyEval_SaveThread();
  trestle_status status = model_runner_call(call->runner, call->signature, call->tensors,
                                            call->input_count, NULL, &call->outputs);
  for (int i = 0; status == TRESTLE_OK && i < call->signature->output_count; i++)
    if (python_keeps(&call->outputs[i]))
      status = output_keep(call->runner, i, true, &call->kept[i]);
  return resume_python(thread, status);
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

static PyObject *get_variable(PyObject *self UNUSED, PyObject *const *arguments,
                              ptrdiff_t count UNUSED) {
  trestle_runner *runner = python.PyLong_AsVoidPtr(arguments[0]);
  const trestle_variable *variable = python.PyLong_AsVoidPtr(arguments[1]);
  trestle_tensor *value;
  void *thread = python.PyEval_SaveThread();
  if (!resume_python(thread, variable_get(runner, variable->type.name, true, &value))) return NULL;
  if (python_keeps(value)) return python_output(arguments[2], value, value);
  PyObject *array = python_output(arguments[2], value, NULL);
  output_free(value);
  return array;
}

static PyObject *set_variable(PyObject *self UNUSED, PyObject *const *arguments,
                              ptrdiff_t count UNUSED) {
  trestle_runner *runner = python.PyLong_AsVoidPtr(arguments[0]);
  PythonInput input = {0};
  trestle_tensor value;
  bool is_set = python_input_read(&input, arguments[1], arguments[2], &value);
  if (is_set) {
    void *thread = python.PyEval_SaveThread();
    is_set = resume_python(thread, variable_set(runner, &value));
  }
  python_input_release(&input);
  return is_set ? python.PyLong_FromLong(0) : NULL;
}

// Gives the subgraph's version, or the negated status of a failure.
static PyObject *invoke_subgraph(PyObject *self UNUSED, PyObject *const *arguments,
                                 ptrdiff_t count UNUSED) {
  LiteSubgraph *subgraph = python.PyLong_AsVoidPtr(arguments[0]);
  void *thread = python.PyEval_SaveThread();
  trestle_status status = trestle_lite_invoke(subgraph);
  python.PyEval_RestoreThread(thread);
  return python.PyLong_FromLong(status == TRESTLE_OK ? (long)subgraph->version : -(long)status);
}

static PyObject *built_in_functions(void) {
  static PyMethodDef methods[] = {{"call", call_signature, PY_METHOD_FASTCALL, NULL},
                                  {"get_variable", get_variable, PY_METHOD_FASTCALL, NULL},
                                  {"set_variable", set_variable, PY_METHOD_FASTCALL, NULL},
                                  {"invoke_subgraph", invoke_subgraph, PY_METHOD_FASTCALL, NULL}};
  PyObject *functions = python.PyTuple_New(COUNT_OF(methods));
  for (int i = 0; functions && i < COUNT_OF(methods); i++)
    python.PyTuple_SetItem(functions, i, python.PyCFunction_NewEx(&methods[i], NULL, NULL));
  return functions;
}

PyObject *trestle_python_bind(void *process, PyObject *lender) {
#define FUNCTION(result, name, ...)                                                                \
  if (!(python.name = (__typeof__(python.name))dlsym(process, #name))) return NULL;
  PYTHON_FUNCTIONS(FUNCTION)
#define OBJECT(name)                                                                               \
  if (!(python.name = python.PyObject_GetAttrString(lender, #name))) return NULL;
  PYTHON_OBJECTS(OBJECT)
  return python_outputs_start() ? built_in_functions() : NULL;
}
