// The public API, as a program that embeds Trestle uses it.
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <trestle/trestle.h>

#include "base/str.h"
#include "unit.h"

static trestle_model *load_text(const char *text, const char *option, const char *value) {
  trestle_options *options = trestle_options_create();
  if (option) assert_int_equal(trestle_options_set(options, option, value), TRESTLE_OK);
  trestle_model *model;
  assert_int_equal(trestle_model_load_memory(text, strlen(text), options, &model), TRESTLE_OK);
  trestle_options_free(options);
  return model;
}

static const char count_up_to[] =
    "func.func @main(%n: tensor<i64>) -> tensor<?xi64> {\n"
    "  %zero = arith.constant dense<0> : tensor<i64>\n"
    "  %one = arith.constant dense<1> : tensor<i64>\n"
    "  %0 = \"tf.Range\"(%zero, %n, %one) : (tensor<i64>, tensor<i64>, tensor<i64>)"
    "    -> tensor<?xi64>\n"
    "  return %0 : tensor<?xi64>\n"
    "}";

static const char spin_while_true[] = "func.func @main(%go: tensor<i64>) -> tensor<i64> {\n"
                                      "  %0 = \"tf.WhileRegion\"(%go) ({\n"
                                      "  ^bb0(%x: tensor<i64>):\n"
                                      "    %c = \"tf.Cast\"(%x) : (tensor<i64>) -> tensor<i1>\n"
                                      "    \"tf.Yield\"(%c) : (tensor<i1>) -> ()\n"
                                      "  }, {\n"
                                      "  ^bb0(%x: tensor<i64>):\n"
                                      "    %y = \"tf.Neg\"(%x) : (tensor<i64>) -> tensor<i64>\n"
                                      "    \"tf.Yield\"(%y) : (tensor<i64>) -> ()\n"
                                      "  }) {is_stateless = true} : (tensor<i64>) -> tensor<i64>\n"
                                      "  return %0 : tensor<i64>\n"
                                      "}";

typedef struct {
  trestle_model *model;
  trestle_runner *runner;
  const trestle_tensor *outputs;
} Session;

static Session open_session(trestle_model *model) {
  Session session = {.model = model};
  assert_int_equal(trestle_runner_create(model, &session.runner), TRESTLE_OK);
  return session;
}

static void close_session(Session session) {
  trestle_runner_free(session.runner);
  trestle_model_free(session.model);
}

static trestle_status call(Session *session, int64_t value, const trestle_buffer *buffers) {
  trestle_tensor input = {NULL, TRESTLE_INT64, 0, NULL, &value};
  return trestle_run_into(session->runner, trestle_model_signature(session->model, 0), &input, 1,
                          buffers, &session->outputs);
}

TEST(outputs_go_into_the_callers_buffers) {
  Session session = open_session(load_text(count_up_to, NULL, NULL));
  int64_t numbers[4] = {0};
  trestle_buffer buffer = {numbers, sizeof numbers};
  assert_int_equal(call(&session, 3, &buffer), TRESTLE_OK);
  assert_ptr_equal(session.outputs[0].data, numbers);
  assert_int_equal(session.outputs[0].dims[0], 3);
  assert_int_equal(numbers[2], 2);
  assert_int_equal(call(&session, 5, &buffer), TRESTLE_FAILED);
  assert_non_null(strstr(trestle_error(), "takes 40 bytes, but its buffer has 32"));
  close_session(session);
}

static trestle_tensor *call_and_keep(Session *session, int64_t count) {
  assert_int_equal(call(session, count, NULL), TRESTLE_OK);
  trestle_tensor *kept;
  assert_int_equal(trestle_output_keep(session->runner, 0, &kept), TRESTLE_OK);
  return kept;
}

static void *check_count_and_free(void *argument) {
  trestle_tensor *kept = argument;
  const int64_t *numbers = kept->data;
  for (int64_t i = 0; i < kept->dims[0]; i++) assert_int_equal(numbers[i], i);
  trestle_output_free(kept);
  return NULL;
}

TEST(a_kept_output_is_not_copied_and_its_memory_comes_back) {
  Session session = open_session(load_text(count_up_to, NULL, NULL));
  trestle_tensor *kept;
  assert_int_equal(trestle_output_keep(session.runner, 0, &kept), TRESTLE_BAD_CALL);
  assert_int_equal(call(&session, 5000, NULL), TRESTLE_OK);
  const void *data = session.outputs[0].data;
  assert_int_equal(trestle_output_keep(session.runner, 1, &kept), TRESTLE_BAD_CALL);
  assert_int_equal(trestle_output_keep(session.runner, 0, &kept), TRESTLE_OK);
  assert_ptr_equal(kept->data, data);
  assert_int_equal(trestle_output_keep(session.runner, 0, &(trestle_tensor *){0}),
                   TRESTLE_BAD_CALL);
  trestle_tensor *second = call_and_keep(&session, 5000);
  assert_ptr_not_equal(second->data, data);
  check_count_and_free(kept);
  kept = call_and_keep(&session, 5000);
  assert_ptr_equal(kept->data, data);
  close_session(session);
  check_count_and_free(kept);
  check_count_and_free(second);
}

static const char mark_position[] =
    "func.func @main(%cache: tensor<4096xf32>, %other: tensor<4096xf32>, %at: tensor<1x1xi32>)"
    "    -> (tensor<4096xf32>, tensor<4096xf32>) {\n"
    "  %one = arith.constant dense<1.0> : tensor<1xf32>\n"
    "  %0 = \"tf.TensorScatterUpdate\"(%cache, %at, %one)"
    "    : (tensor<4096xf32>, tensor<1x1xi32>, tensor<1xf32>) -> tensor<4096xf32>\n"
    "  %1 = \"tf.Sub\"(%0, %other) : (tensor<4096xf32>, tensor<4096xf32>) -> tensor<4096xf32>\n"
    "  return %0, %1 : tensor<4096xf32>, tensor<4096xf32>\n"
    "}";

static const float *mark(Session *session, const float *cache, const float *other, int32_t at) {
  const int64_t size[] = {4096}, single[] = {1, 1};
  const trestle_tensor inputs[] = {{NULL, TRESTLE_FLOAT32, 1, size, cache},
                                   {NULL, TRESTLE_FLOAT32, 1, size, other},
                                   {NULL, TRESTLE_INT32, 2, single, &at}};
  assert_int_equal(trestle_run(session->runner, trestle_model_signature(session->model, 0), inputs,
                               3, &session->outputs),
                   TRESTLE_OK);
  return session->outputs[0].data;
}

TEST(an_output_that_is_fed_back_is_updated_in_place) {
  static const float zeros[4096];
  Session session = open_session(load_text(mark_position, NULL, NULL));
  const float *cache = mark(&session, zeros, zeros, 1);
  assert_ptr_equal(mark(&session, cache, zeros, 2), cache);
  // A second input with the same memory must keep its values.
  cache = mark(&session, cache, cache, 3);
  const float expected[] = {0, 1, 1, 1, 0}, difference[] = {0, 0, 0, 1, 0};
  assert_memory_equal(cache, expected, sizeof expected);
  assert_memory_equal(session.outputs[1].data, difference, sizeof difference);
  close_session(session);
}

TEST(kept_outputs_are_outside_the_limit_and_any_thread_frees_them) {
  enum { COUNT = 24 };
  Session session = open_session(load_text(count_up_to, "max-memory", "8M"));
  trestle_tensor *kept[COUNT];
  pthread_t threads[COUNT];
  for (int i = 0; i < COUNT; i++) kept[i] = call_and_keep(&session, i % 3 ? 100000 : i);
  for (int i = 0; i < COUNT; i++) {
    pthread_create(&threads[i], NULL, check_count_and_free, kept[i]);
    check_count_and_free(call_and_keep(&session, 100000));
  }
  close_session(session);
  for (int i = 0; i < COUNT; i++) pthread_join(threads[i], NULL);
}

TEST(a_runner_outlives_the_memory_limit) {
  Session session = open_session(load_text(count_up_to, "max-memory", "16M"));
  assert_int_equal(call(&session, 1 << 22, NULL), TRESTLE_OUT_OF_MEMORY);
  assert_non_null(strstr(trestle_error(), "16 MiB"));
  assert_int_equal(call(&session, 1 << 10, NULL), TRESTLE_OK);
  close_session(session);
}

TEST(a_runner_outlives_the_timeout) {
  Session session = open_session(load_text(spin_while_true, "timeout", "0.5"));
  assert_int_equal(call(&session, 1, NULL), TRESTLE_STOPPED);
  assert_int_equal(call(&session, 0, NULL), TRESTLE_OK);
  close_session(session);
}

static void *interrupt_until_told(void *is_stopped) {
  while (!atomic_load((atomic_bool *)is_stopped)) trestle_interrupt();
  return NULL;
}

TEST(another_thread_interrupts) {
  Session session = open_session(load_text(spin_while_true, NULL, NULL));
  atomic_bool is_stopped = false;
  pthread_t thread;
  pthread_create(&thread, NULL, interrupt_until_told, &is_stopped);
  trestle_status status = call(&session, 1, NULL);
  is_stopped = true;
  pthread_join(thread, NULL);
  assert_int_equal(status, TRESTLE_STOPPED);
  assert_int_equal(call(&session, 0, NULL), TRESTLE_OK);
  close_session(session);
}

TEST(each_runner_has_its_own_timeout) {
  Session hasty = open_session(load_text(spin_while_true, "timeout", "1000"));
  trestle_runner_set_timeout(hasty.runner, 0.01);
  assert_int_equal(call(&hasty, 1, NULL), TRESTLE_STOPPED);
  assert_non_null(strstr(trestle_error(), "after 0.01 s"));
  trestle_runner_set_timeout(hasty.runner, -1);
  assert_int_equal(call(&hasty, 0, NULL), TRESTLE_OK);
  close_session(hasty);
}

static void *spin(void *session) {
  return call(session, 1, NULL) == TRESTLE_STOPPED ? session : NULL;
}

TEST(a_runner_is_cancelled_alone) {
  Session spinning = open_session(load_text(spin_while_true, NULL, NULL));
  Session other = open_session(spinning.model);
  pthread_t thread;
  void *stopped;
  pthread_create(&thread, NULL, spin, &spinning);
  trestle_runner_cancel(spinning.runner);
  assert_int_equal(call(&other, 0, NULL), TRESTLE_OK);
  pthread_join(thread, &stopped);
  assert_non_null(stopped);
  assert_int_equal(call(&spinning, 0, NULL), TRESTLE_STOPPED);
  assert_string_equal(trestle_error(), "cancelled");
  trestle_runner_resume(spinning.runner);
  assert_int_equal(call(&spinning, 0, NULL), TRESTLE_OK);
  trestle_runner_free(other.runner);
  close_session(spinning);
}

// For each i below n it adds up row i of a product, which has 64 rows. The iterations overlap.
static const char sum_rows[] = "!i = tensor<i64>\n !m = tensor<64x64xf32>\n !row = tensor<64xf32>\n"
                               "func.func @main(%n: !i) -> !row {\n"
                               "  %zero = arith.constant dense<0> : !i\n"
                               "  %one = arith.constant dense<1> : !i\n"
                               "  %ones = arith.constant dense<1.0> : !m\n"
                               "  %start = arith.constant dense<0.0> : !row\n"
                               "  %end:2 = \"tf.WhileRegion\"(%zero, %start) ({\n"
                               "  ^bb0(%i: !i, %sum: !row):\n"
                               "    %more = \"tf.Less\"(%i, %n) : (!i, !i) -> tensor<i1>\n"
                               "    \"tf.Yield\"(%more) : (tensor<i1>) -> ()\n"
                               "  }, {\n"
                               "  ^bb0(%i: !i, %sum: !row):\n"
                               "    %scale = \"tf.Cast\"(%i) : (!i) -> tensor<f32>\n"
                               "    %x = \"tf.Mul\"(%ones, %scale) : (!m, tensor<f32>) -> !m\n"
                               "    %product = \"tf.MatMul\"(%x, %ones) : (!m, !m) -> !m\n"
                               "    %row = \"tf.Gather\"(%product, %i) : (!m, !i) -> !row\n"
                               "    %total = \"tf.AddV2\"(%sum, %row) : (!row, !row) -> !row\n"
                               "    %next = \"tf.AddV2\"(%i, %one) : (!i, !i) -> !i\n"
                               "    \"tf.Yield\"(%next, %total) : (!i, !row) -> ()\n"
                               "  }) {is_stateless = true} : (!i, !row) -> (!i, !row)\n"
                               "  return %end#1 : !row\n"
                               "}";

TEST(a_runner_outlives_failed_iterations) {
  char *text;
  assert_int_equal(trestle_opt(sum_rows, strlen(sum_rows), "trestle-run, exec-overlap", &text),
                   TRESTLE_OK);
  assert_non_null(strstr(text, "exec.pipeline"));
  trestle_free(text);
  Session session = open_session(load_text(sum_rows, "threads", "3"));
  for (int n = 0; n < 140; n++) {
    int count = n * 29 % 90, expected = 64 * count * (count - 1) / 2;
    assert_int_equal(call(&session, count, NULL), count > 64 ? TRESTLE_FAILED : TRESTLE_OK);
    if (count > 64)
      assert_non_null(strstr(trestle_error(), "is not in [0, 64)"));
    else
      assert_int_equal((int)((const float *)session.outputs[0].data)[63], expected);
  }
  close_session(session);
}

enum { THREADS = 4, CALLS = 25000, BATCHES = 3 };

typedef struct {
  trestle_model *model;
  trestle_runner *runner;
  int calls, faults;
  float pixels[BATCHES * 64], expected[BATCHES][10];
} Caller;

// The first call of each batch size is the one that the later ones must equal.
static void *call_digits(void *argument) {
  Caller *caller = argument;
  for (int i = 0; i < caller->calls; i++) {
    int batch = i % BATCHES;
    trestle_tensor image = {"image", TRESTLE_FLOAT32, 4, (const int64_t[]){batch + 1, 8, 8, 1},
                            caller->pixels};
    const trestle_tensor *outputs;
    if (trestle_run(caller->runner, trestle_model_signature(caller->model, 0), &image, 1,
                    &outputs)) {
      caller->faults++;
      continue;
    }
    const float *scores = (const float *)outputs[1].data + 10 * batch;
    for (int digit = 0; digit < 10; digit++) {
      if (caller->calls == BATCHES) caller->expected[batch][digit] = scores[digit];
      caller->faults += scores[digit] != caller->expected[batch][digit];
    }
  }
  return NULL;
}

static size_t call_on_threads(Caller *callers, int calls) {
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) {
    callers[i].calls = calls;
    pthread_create(&threads[i], NULL, call_digits, &callers[i]);
  }
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  return mallinfo2().uordblks;
}

TEST(many_calls_keep_their_results_and_their_memory) {
  trestle_model *model;
  assert_int_equal(trestle_model_load(EXAMPLES "/digits/model", NULL, &model), TRESTLE_OK);
  Caller callers[THREADS] = {0};
  for (int i = 0; i < THREADS; i++) {
    callers[i].model = model;
    assert_int_equal(trestle_runner_create(model, &callers[i].runner), TRESTLE_OK);
    for (int at = 0; at < BATCHES * 64; at++) callers[i].pixels[at] = (float)(at * (i + 2) % 7) / 7;
  }
  call_on_threads(callers, BATCHES);
  size_t level = call_on_threads(callers, 10 * BATCHES);
  assert_true(call_on_threads(callers, CALLS) <= level + 4096);
  for (int i = 0; i < THREADS; i++) {
    assert_int_equal(callers[i].faults, 0);
    trestle_runner_free(callers[i].runner);
  }
  trestle_model_free(model);
}

TEST(wrong_options_are_told_apart_from_bad_models) {
  trestle_options *options = trestle_options_create();
  trestle_model *model;
  assert_int_equal(trestle_model_load("absent", options, &model), TRESTLE_FAILED);
  assert_int_equal(trestle_options_set(options, "colour", "red"), TRESTLE_BAD_CALL);
  assert_int_equal(trestle_options_set(options, "max-memory", "much"), TRESTLE_BAD_CALL);
  assert_int_equal(trestle_options_set(options, "to", "tf"), TRESTLE_OK);
  assert_int_equal(trestle_model_load("absent", options, &model), TRESTLE_BAD_CALL);
  assert_null(model);
  trestle_options_free(options);
}

TEST(passes_run_on_text) {
  char *text;
  assert_int_equal(trestle_opt(count_up_to, strlen(count_up_to),
                               "func.func(tf-functional-to-executor-conversion)", &text),
                   TRESTLE_OK);
  assert_non_null(strstr(text, "tf_executor.island"));
  trestle_free(text);
  assert_int_equal(trestle_opt("func.func", 9, "", &text), TRESTLE_FAILED);
  assert_non_null(strstr(trestle_error(), "<text>:1:"));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(outputs_go_into_the_callers_buffers),
      cmocka_unit_test(a_kept_output_is_not_copied_and_its_memory_comes_back),
      cmocka_unit_test(an_output_that_is_fed_back_is_updated_in_place),
      cmocka_unit_test(kept_outputs_are_outside_the_limit_and_any_thread_frees_them),
      cmocka_unit_test(a_runner_outlives_the_memory_limit),
      cmocka_unit_test(a_runner_outlives_the_timeout),
      cmocka_unit_test(another_thread_interrupts),
      cmocka_unit_test(each_runner_has_its_own_timeout),
      cmocka_unit_test(a_runner_is_cancelled_alone),
      cmocka_unit_test(a_runner_outlives_failed_iterations),
      cmocka_unit_test(many_calls_keep_their_results_and_their_memory),
      cmocka_unit_test(wrong_options_are_told_apart_from_bad_models),
      cmocka_unit_test(passes_run_on_text),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
