// What the methods that run a model do, whichever protocol asks. All but `run_tasks` are called
// within a step of the exchange, and refuse it if they fail.
#pragma once

#include "serve/servable.h"

// Finds the servable, and adds a task for that signature, with no inputs yet.
Task *add_task(Exchange *exchange, Method method, Str signature_name);
// The position of an input of the task's signature, or -1.
int input_position(const Task *task, Str name);
// Gives the task one input, which must be of the signature's type and shape.
bool set_input(Exchange *exchange, Task *task, Str name, const Tensor *value);
// Fills in the defaults, and fails if any other input is missing.
bool complete_inputs(Exchange *exchange, Task *task);
// Serialised Examples are the one input of classifying and of regressing.
bool set_examples(Exchange *exchange, Task *task, Str context, Strs examples);
// Checks the size of a TensorProto before it is expanded.
bool read_tensor_proto(Exchange *exchange, Str name, const Tf__Tensor *proto, Tensor *tensor);

// On the runner of that worker. NULL if memory has run out.
trestle_runner *worker_runner(Servable *servable, int worker);
// Sets the outputs of each task. They last until the worker's next call.
bool run_tasks(Exchange *exchange, int worker);

// An output of a task that has run.
Tensor task_output(const Task *task, int position);
Ts__ModelSpec *served_spec(Exchange *exchange, const Task *task);
// NULL if the outputs are not those of a classifier, or of a regressor.
Ts__Classifications *classifications_of(Exchange *exchange, const Task *task);
Ts__Regressions *regressions_of(Exchange *exchange, const Task *task);
