// The C API in a process that forks, and that reuses the memory it has loaded a model from.
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <trestle/trestle.h>
#include <unistd.h>

#include "base/file.h"
#include "unit.h"

enum { THREADS = 3, FORKS = 12, BATCH = 256, CHILD_SECONDS = 60 };

// AddressSanitizer's allocator stays locked in a child if another thread was in it, so there the
// calls end before the forks. ThreadSanitizer cannot start a thread in a child, so it sees only the
// parent's side.
#if defined(__SANITIZE_THREAD__)
enum { CALLS_GO_ON = true, CHILDREN_WORK = false };
#elif defined(TRESTLE_SANITIZE)
enum { CALLS_GO_ON = false, CHILDREN_WORK = true };
#else
enum { CALLS_GO_ON = true, CHILDREN_WORK = true };
#endif

// Each call adds n to two variables in turn, and gives the difference that they had before.
static const char twin_counters[] =
    "!i = tensor<i64>\n !v = tensor<!tf_type.resource<!i>>\n"
    "module attributes {tf_saved_model.semantics} {\n"
    "\"tf_saved_model.global_tensor\"() {is_mutable, sym_name = \"a\", type = !i,"
    "  value = dense<0> : !i} : () -> ()\n"
    "\"tf_saved_model.global_tensor\"() {is_mutable, sym_name = \"b\", type = !i,"
    "  value = dense<0> : !i} : () -> ()\n"
    "func.func @main(%n: !i {tf_saved_model.index_path = [\"n\"]},"
    "    %a: !v {tf_saved_model.bound_input = @a}, %b: !v {tf_saved_model.bound_input = @b})"
    "    -> (!i {tf_saved_model.index_path = [\"gap\"]})"
    "    attributes {tf_saved_model.exported_names = [\"main\"]} {\n"
    "  %x = \"tf.ReadVariableOp\"(%a) : (!v) -> !i\n"
    "  %y = \"tf.ReadVariableOp\"(%b) : (!v) -> !i\n"
    "  %gap = \"tf.Sub\"(%x, %y) : (!i, !i) -> !i\n"
    "  %one = \"tf.Const\"() {value = dense<1> : !i} : () -> !i\n"
    "  \"tf.AssignAddVariableOp\"(%a, %n) : (!v, !i) -> ()\n"
    "  %end = \"tf.WhileRegion\"(%one) ({\n"
    "  ^bb0(%i: !i):\n"
    "    %more = \"tf.LessEqual\"(%i, %n) : (!i, !i) -> tensor<i1>\n"
    "    \"tf.Yield\"(%more) : (tensor<i1>) -> ()\n"
    "  }, {\n"
    "  ^bb0(%i: !i):\n"
    "    \"tf.AssignAddVariableOp\"(%b, %one) : (!v, !i) -> ()\n"
    "    %next = \"tf.AddV2\"(%i, %one) : (!i, !i) -> !i\n"
    "    \"tf.Yield\"(%next) : (!i) -> ()\n"
    "  }) {is_stateless = false} : (!i) -> !i\n"
    "  return %gap : !i\n"
    "}}";

static const char three_replicas[] =
    "!i = tensor<i64>\n"
    "func.func @main(%n: !i) -> (!i, !i, !i) {\n"
    "  %minus = \"tf.Neg\"(%n) : (!i) -> !i\n"
    "  %0:3 = tf_device.replicate([%n, %minus, %n] as %x: !i) {n = 3 : i32} {\n"
    "    %1 = \"tf.Mul\"(%x, %n) : (!i, !i) -> !i\n"
    "    tf_device.return %1 : !i\n"
    "  }\n"
    "  return %0#0, %0#1, %0#2 : !i, !i, !i\n"
    "}";

typedef struct Caller {
  trestle_model *model;
  trestle_runner *runner;
  bool (*call)(const struct Caller *);
  atomic_int faults;
  atomic_bool is_stopping;
  pthread_t thread;
} Caller;

static const trestle_tensor *run(const Caller *caller, trestle_tensor input) {
  const trestle_tensor *outputs;
  trestle_run(caller->runner, trestle_model_signature(caller->model, 0), &input, 1, &outputs);
  return outputs;
}

static bool counters_agree(const Caller *caller) {
  const trestle_tensor *gap =
      run(caller, (trestle_tensor){"n", TRESTLE_INT64, 0, NULL, &(int64_t){200}});
  return gap && *(const int64_t *)gap->data == 0;
}

static bool replicas_agree(const Caller *caller) {
  const trestle_tensor *outputs =
      run(caller, (trestle_tensor){NULL, TRESTLE_INT64, 0, NULL, &(int64_t){7}});
  for (int i = 0; outputs && i < 3; i++)
    if (*(const int64_t *)outputs[i].data != (i == 1 ? -49 : 49)) return false;
  return outputs != NULL;
}

static float pixels[BATCH * 64], expected[BATCH * 10];

static const float *scores(const Caller *caller) {
  const trestle_tensor *outputs = run(
      caller, (trestle_tensor){"image", TRESTLE_FLOAT32, 4, (int64_t[]){BATCH, 8, 8, 1}, pixels});
  return outputs ? outputs[1].data : NULL;
}

static bool scores_agree(const Caller *caller) {
  const float *got = scores(caller);
  for (int i = 0; got && i < BATCH * 10; i++)
    if (!(got[i] > expected[i] - 1e-4F && got[i] < expected[i] + 1e-4F)) return false;
  return got != NULL;
}

static trestle_model *load(const char *path, Str content) {
  trestle_options *options = trestle_options_create();
  trestle_options_set(options, "threads", "3");
  trestle_model *model;
  if (path)
    trestle_model_load(path, options, &model);
  else
    trestle_model_load_memory(content.data, content.size, options, &model);
  trestle_options_free(options);
  return model;
}

static trestle_model *load_counters(void) { return load(NULL, str(twin_counters)); }

static trestle_model *load_replicas(void) { return load(NULL, str(three_replicas)); }

static trestle_model *load_digits(void) { return load(EXAMPLES "/digits/model", (Str){0}); }

static bool call_once_and_free(trestle_model *model, bool (*call)(const Caller *)) {
  Caller caller = {.model = model};
  bool is_right = model && !trestle_runner_create(model, &caller.runner) && call(&caller);
  trestle_runner_free(caller.runner);
  trestle_model_free(model);
  return is_right;
}

static bool note_scores(const Caller *caller) {
  for (int i = 0; i < BATCH * 64; i++) pixels[i] = (float)(i * i % 17) / 17;
  return memcpy(expected, scores(caller), sizeof expected) != NULL;
}

static void *keep_calling(void *argument) {
  Caller *caller = argument;
  do caller->faults += !caller->call(caller);
  while (CALLS_GO_ON && !caller->is_stopping);
  return NULL;
}

// It takes over the runners of the threads that it has lost, or frees them as they are.
static bool live_as_child(Caller *callers, trestle_model *(*reload)(void)) {
  alarm(CHILD_SECONDS);
  bool is_right = true;
  for (int i = 0; i < THREADS; i++) {
    if (i) is_right &= callers[i].call(&callers[i]);
    trestle_runner_free(callers[i].runner);
  }
  return is_right && call_once_and_free(callers->model, callers->call) &&
         call_once_and_free(reload(), callers->call);
}

static void fork_beside_calls(trestle_model *(*reload)(void), bool (*call)(const Caller *)) {
  trestle_model *model = reload();
  assert_non_null(model);
  Caller callers[THREADS] = {0};
  for (int i = 0; i < THREADS; i++) {
    callers[i].model = model;
    callers[i].call = call;
    assert_int_equal(trestle_runner_create(model, &callers[i].runner), TRESTLE_OK);
    pthread_create(&callers[i].thread, NULL, keep_calling, &callers[i]);
  }
  for (int i = 0; !CALLS_GO_ON && i < THREADS; i++) pthread_join(callers[i].thread, NULL);
  int failed_children = 0;
  for (int i = 0; i < FORKS; i++) {
    pid_t child = fork();
    if (!child) _exit(CHILDREN_WORK && !live_as_child(callers, reload));
    int status;
    failed_children += waitpid(child, &status, 0) != child || status != 0;
  }
  for (int i = 0; i < THREADS; i++) callers[i].is_stopping = true;
  for (int i = 0; i < THREADS; i++) {
    if (CALLS_GO_ON) pthread_join(callers[i].thread, NULL);
    assert_int_equal(callers[i].faults, 0);
    trestle_runner_free(callers[i].runner);
  }
  trestle_model_free(model);
  assert_int_equal(failed_children, 0);
}

TEST(a_child_has_its_own_workers) {
  assert_true(call_once_and_free(load_digits(), note_scores));
  fork_beside_calls(load_digits, scores_agree);
}

TEST(a_child_sees_no_half_of_a_call) { fork_beside_calls(load_counters, counters_agree); }

TEST(a_child_has_its_own_replicas) { fork_beside_calls(load_replicas, replicas_agree); }

TEST(the_callers_bytes_may_go_once_a_model_is_loaded) {
  char path[] = "/tmp/trestle-XXXXXX.tflite";
  close(mkstemps(path, (int)strlen(".tflite")));
  assert_int_equal(trestle_convert(EXAMPLES "/digits/model", path, NULL, NULL), TRESTLE_OK);
  Arena *arena = arena_create(NULL);
  Str content;
  assert_true(file_read(arena, path, &content, &(Error){0}));
  unlink(path);
  trestle_model *model = load(NULL, content);
  memset((char *)content.data, 0, content.size);
  assert_true(call_once_and_free(load_digits(), note_scores));
  assert_true(call_once_and_free(model, scores_agree));
  arena_destroy(arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_child_has_its_own_workers),
      cmocka_unit_test(a_child_sees_no_half_of_a_call),
      cmocka_unit_test(a_child_has_its_own_replicas),
      cmocka_unit_test(the_callers_bytes_may_go_once_a_model_is_loaded),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
