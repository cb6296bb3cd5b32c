// Trestle: loads, runs and converts TensorFlow models.
//
// A function that can fail returns a status, and `trestle_error` then says why. Nothing here
// aborts or exits, or depends on the locale, and only a model's own tf.print prints. docs/c-api.md
// has an example.
#ifndef TRESTLE_TRESTLE_H
#define TRESTLE_TRESTLE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TRESTLE_API __attribute__((visibility("default")))

// "0.1.0".
TRESTLE_API const char *trestle_version(void);

typedef enum {
  TRESTLE_OK = 0,
  TRESTLE_FAILED = 1,        // A model or an input is bad or unsupported, or a check failed.
  TRESTLE_BAD_CALL = 2,      // An option is unknown, malformed or out of place.
  TRESTLE_OUT_OF_MEMORY = 3, // The machine's, or what the option max-memory allows.
  TRESTLE_STOPPED = 4,       // By a timeout, a cancellation, an interrupt or SIGINT.
} trestle_status;

// The message of this thread's latest failure. It lasts until the thread's next call.
TRESTLE_API const char *trestle_error(void);

// Stops the calls that are under way on any thread. A signal handler may call it. A stopped runner
// stays usable, but the variables of its model keep what the call had written.
TRESTLE_API void trestle_interrupt(void);

// For an interpreter, whose handler of SIGINT only takes note of the signal. From now on, if one
// arrives while the main thread is in a load, a call, a conversion or `trestle_opt`, that handler
// runs as ever, and soon afterwards the main thread calls `should_stop`, outside any signal
// handler. If that returns nonzero, the main thread's call alone ends with TRESTLE_STOPPED. NULL
// turns it off. `should_stop` may use the library, but not the runner or the variables that are in
// use.
TRESTLE_API void trestle_on_sigint(int (*should_stop)(void));

// What a loaded model prints with tf.print goes to standard error, whichever stream or file it
// names. From now on it goes to `print` instead, which may be called on several threads at once and
// must not use the library. NULL goes back to standard error.
TRESTLE_API void trestle_on_print(void (*print)(const char *text, size_t size));

// Tensors.

// The numbers are those of TensorFlow's DataType, and its other types keep theirs.
typedef enum {
  TRESTLE_FLOAT32 = 1,
  TRESTLE_FLOAT64 = 2,
  TRESTLE_INT32 = 3,
  TRESTLE_UINT8 = 4,
  TRESTLE_INT16 = 5,
  TRESTLE_INT8 = 6,
  TRESTLE_STRING = 7, // Each element is a trestle_string.
  TRESTLE_COMPLEX64 = 8,
  TRESTLE_INT64 = 9,
  TRESTLE_BOOL = 10, // One byte, 0 or 1.
  TRESTLE_BFLOAT16 = 14,
  TRESTLE_UINT16 = 17,
  TRESTLE_COMPLEX128 = 18,
  TRESTLE_FLOAT16 = 19,
  TRESTLE_UINT32 = 22,
  TRESTLE_UINT64 = 23,
} trestle_dtype;

// "float32", as numpy and TensorFlow spell it.
TRESTLE_API const char *trestle_dtype_name(trestle_dtype dtype);

typedef struct {
  const char *data; // It need not end in NUL.
  size_t size;
} trestle_string;

// A row-major array, which owns nothing. In a signature it has no data, and a rank or a dimension
// that is not fixed is -1.
typedef struct {
  const char *name;
  trestle_dtype dtype;
  int rank;
  const int64_t *dims;
  const void *data;
} trestle_tensor;

// Options. Their names and values are the long flags of the command line, which docs/commands.md
// lists: ("threads", "2"), ("signature", "train"), ("no-verify", ""). Setting one that takes a
// list adds to it. Wherever options are taken, NULL stands for the defaults.

typedef struct trestle_options trestle_options;

// NULL if memory has run out.
TRESTLE_API trestle_options *trestle_options_create(void);
TRESTLE_API trestle_status trestle_options_set(trestle_options *options, const char *name,
                                               const char *value);
TRESTLE_API void trestle_options_free(trestle_options *options);

// Loads a plugin with ops and kernels (docs/plugins.md), as the option "plugin" does. They serve
// every model that the process loads from then on.
TRESTLE_API trestle_status trestle_plugin_load(const char *path);

// Models. Any number of threads may use one at once. After `fork`, a child may call and free those
// that it has inherited; docs/c-api.md has the details.

typedef struct trestle_model trestle_model;

// `path` is a SavedModel folder, a GraphDef, a .tflite file or MLIR text. The model keeps a copy of
// what it needs, so its files may change afterwards. If they change meanwhile, it fails. With the
// option ("files", "map") they are mapped instead, and must not change until the model is freed.
TRESTLE_API trestle_status trestle_model_load(const char *path, const trestle_options *options,
                                              trestle_model **model);
// The same for the content of a GraphDef, a .tflite or an MLIR file. With ("files", "map") it is
// not copied, and must then last until the model is freed.
TRESTLE_API trestle_status trestle_model_load_memory(const void *content, size_t size,
                                                     const trestle_options *options,
                                                     trestle_model **model);
// Free its runners and its states first. NULL is allowed.
TRESTLE_API void trestle_model_free(trestle_model *model);

// It belongs to the model. Fields may be added at its end.
typedef struct {
  const char *name;
  int input_count, output_count;
  const trestle_tensor *inputs, *outputs;
} trestle_signature;

TRESTLE_API int trestle_model_signature_count(const trestle_model *model);
// NULL if `index` is out of range.
TRESTLE_API const trestle_signature *trestle_model_signature(const trestle_model *model, int index);
// A NULL name means the default signature: serving_default, or the only one.
TRESTLE_API trestle_status trestle_model_find_signature(const trestle_model *model,
                                                        const char *name,
                                                        const trestle_signature **signature);

// Runners. A runner holds the working memory of one call at a time, so each thread needs its own.
// All the runners of a model share its weights and, unless they are given a state, its variables.

typedef struct trestle_runner trestle_runner;

TRESTLE_API trestle_status trestle_runner_create(trestle_model *model, trestle_runner **runner);
// NULL is allowed.
TRESTLE_API void trestle_runner_free(trestle_runner *runner);

// Each of the runner's calls from now on ends with TRESTLE_STOPPED after that many seconds. 0 is no
// limit, and a negative number the model's option timeout, as at first.
TRESTLE_API void trestle_runner_set_timeout(trestle_runner *runner, double seconds);
// Stops the runner's call, and no other runner's. Any thread or signal handler may call it. So that
// it cannot miss a call that is about to begin, the runner's calls end with TRESTLE_STOPPED until
// `trestle_runner_resume`.
TRESTLE_API void trestle_runner_cancel(trestle_runner *runner);
TRESTLE_API void trestle_runner_resume(trestle_runner *runner);

// Calls a signature of the runner's model. An input goes by its name or, if that is NULL, by its
// position. One of another numeric type is converted if its values fit. `*outputs` is set to the
// signature's outputs, in its order; they last until the end of the runner's next call. That call
// may update one in place if it has it as an input.
TRESTLE_API trestle_status trestle_run(trestle_runner *runner, const trestle_signature *signature,
                                       const trestle_tensor *inputs, int input_count,
                                       const trestle_tensor **outputs);

typedef struct {
  void *data;
  size_t capacity; // In bytes.
} trestle_buffer;

// The same, and the outputs then lie in `buffers`, which has an entry for each. It fails if one is
// too small. An output whose entry has no data stays in the runner's memory, as do the bytes of
// strings.
TRESTLE_API trestle_status trestle_run_into(trestle_runner *runner,
                                            const trestle_signature *signature,
                                            const trestle_tensor *inputs, int input_count,
                                            const trestle_buffer *buffers,
                                            const trestle_tensor **outputs);

// Makes the caller the owner of output `index` of the runner's latest call, which the runner then
// no longer has. A large output that nothing else shares is not copied. `*output` has no name, and
// its data may be written to. It lasts until it is freed, even if the runner and the model go
// first, and does not count towards max-memory.
TRESTLE_API trestle_status trestle_output_keep(trestle_runner *runner, int index,
                                               trestle_tensor **output);
// Any thread may call it. The runner's next call reuses the memory. NULL is allowed.
TRESTLE_API void trestle_output_free(trestle_tensor *output);

// States. A state is a copy of a model's variables and tables, such as one conversation's cache. It
// starts as they were when the model was loaded, and takes memory only for those that its calls
// write. Calls with different states run concurrently.

typedef struct trestle_state trestle_state;

TRESTLE_API trestle_status trestle_state_create(trestle_model *model, trestle_state **state);
// A runner that has it must be given another before its next call or reset. NULL is allowed.
TRESTLE_API void trestle_state_free(trestle_state *state);

// The runner's calls from now on read and write `state`; or, if that is NULL, the model's own, as
// at first. Any number of runners may have one state. A runner keeps its plans when its state
// changes.
TRESTLE_API trestle_status trestle_runner_set_state(trestle_runner *runner, trestle_state *state);
// Makes the runner's state, which may be the model's own, what it was when the model was loaded. It
// waits for other runners' calls with that state, as a call would.
TRESTLE_API trestle_status trestle_runner_reset_state(trestle_runner *runner);

// Variables. These functions work on the runner's state, and wait for their turn as a call would.

// It belongs to the model. Fields may be added at its end.
typedef struct {
  trestle_tensor type; // It has a name, and no data.
  // No signature writes it, so it has become a constant, and cannot be set. The option
  // ("variables", "keep") prevents that.
  int is_frozen;
} trestle_variable;

// Those that the model's signatures use.
TRESTLE_API int trestle_model_variable_count(const trestle_model *model);
// NULL if `index` is out of range.
TRESTLE_API const trestle_variable *trestle_model_variable(const trestle_model *model, int index);

// Gives a copy, which the caller frees with `trestle_output_free`. A frozen variable is read from
// the SavedModel's checkpoint.
TRESTLE_API trestle_status trestle_variable_get(trestle_runner *runner, const char *name,
                                                trestle_tensor **value);
// Copies `value` to the variable of its name. It is converted as an input would be.
TRESTLE_API trestle_status trestle_variable_set(trestle_runner *runner,
                                                const trestle_tensor *value);

typedef enum { TRESTLE_SAVED_MODEL = 0, TRESTLE_CHECKPOINT = 1 } trestle_save_format;

// Writes a SavedModel's variables and tables to the folder `path`, whole or not at all. What the
// model has not changed is copied from the folder that it was loaded from, which `path` may be. It
// fails if that is gone, or if another program has changed its checkpoint. A folder at `path` is
// replaced, unless it holds a file that does not belong to that format.
TRESTLE_API trestle_status trestle_save(trestle_runner *runner, const char *path,
                                        trestle_save_format format);

// Conversion and passes.

// Converts the model at `path`, checks the result against it, and writes `output_path` whole or not
// at all. If `report` is not NULL it is set to a JSON object that docs/commands.md describes, which
// the caller frees with `trestle_free`. An `output_path` of "-" is standard output, and one that
// would overwrite the model or another input is a TRESTLE_BAD_CALL.
TRESTLE_API trestle_status trestle_convert(const char *path, const char *output_path,
                                           const trestle_options *options, char **report);

// Runs a pipeline such as "inline,func.func(canonicalize)" on MLIR text, and prints the result,
// which the caller frees with `trestle_free`. `trestle opt --help` lists the passes.
TRESTLE_API trestle_status trestle_opt(const char *text, size_t size, const char *pipeline,
                                       char **result);

TRESTLE_API void trestle_free(char *text);

#ifdef __cplusplus
}
#endif

#endif
