// States: copies of a model's variables, through the C API. It also runs under ThreadSanitizer.
#include <pthread.h>
#include <string.h>
#include <trestle/trestle.h>

#include "unit.h"

enum { THREADS = 3, CALLS = 200, START = 7 };

// `add` adds n to one of 4,096 totals, which the initializer has computed, and gives the largest.
// `spin` writes them too, and never ends.
static const char totals[] =
    "!i = tensor<i64>\n !t = tensor<4096xi64>\n !v = tensor<!tf_type.resource<!t>>\n"
    "module attributes {tf_saved_model.semantics} {\n"
    "\"tf_saved_model.session_initializer\"() {initializers = [@start]} : () -> ()\n"
    "func.func @start() attributes {tf_saved_model.exported_names = [\"start\"]} {\n"
    "  %v = \"tf.VarHandleOp\"() {container = \"\", shared_name = \"totals\"} : () -> !v\n"
    "  %three = \"tf.Const\"() {value = dense<3> : !t} : () -> !t\n"
    "  %four = \"tf.Const\"() {value = dense<4> : !t} : () -> !t\n"
    "  \"tf.AssignVariableOp\"(%v, %three) : (!v, !t) -> ()\n"
    "  \"tf.AssignAddVariableOp\"(%v, %four) : (!v, !t) -> ()\n"
    "  return\n"
    "}\n"
    "func.func @add(%n: !i {tf_saved_model.index_path = [\"n\"]})"
    "    -> (!i {tf_saved_model.index_path = [\"total\"]})"
    "    attributes {tf_saved_model.exported_names = [\"add\"]} {\n"
    "  %v = \"tf.VarHandleOp\"() {container = \"\", shared_name = \"totals\"} : () -> !v\n"
    "  %old = \"tf.ReadVariableOp\"(%v) : (!v) -> !t\n"
    "  %at = \"tf.Const\"() {value = dense<5> : tensor<1xi32>} : () -> tensor<1xi32>\n"
    "  %new = \"tf.TensorScatterAdd\"(%old, %at, %n) : (!t, tensor<1xi32>, !i) -> !t\n"
    "  \"tf.AssignVariableOp\"(%v, %new) : (!v, !t) -> ()\n"
    "  %axis = \"tf.Const\"() {value = dense<0> : !i} : () -> !i\n"
    "  %total = \"tf.Max\"(%new, %axis) : (!t, !i) -> !i\n"
    "  return %total : !i\n"
    "}\n"
    "func.func @spin(%n: !i {tf_saved_model.index_path = [\"n\"]})"
    "    -> (!i {tf_saved_model.index_path = [\"n\"]})"
    "    attributes {tf_saved_model.exported_names = [\"spin\"]} {\n"
    "  %v = \"tf.VarHandleOp\"() {container = \"\", shared_name = \"totals\"} : () -> !v\n"
    "  %zero = \"tf.Const\"() {value = dense<0> : !t} : () -> !t\n"
    "  %end = \"tf.WhileRegion\"(%n) ({\n"
    "  ^bb0(%i: !i):\n"
    "    %more = \"tf.Cast\"(%i) : (!i) -> tensor<i1>\n"
    "    \"tf.Yield\"(%more) : (tensor<i1>) -> ()\n"
    "  }, {\n"
    "  ^bb0(%i: !i):\n"
    "    \"tf.AssignVariableOp\"(%v, %zero) : (!v, !t) -> ()\n"
    "    \"tf.Yield\"(%i) : (!i) -> ()\n"
    "  }) {is_stateless = false} : (!i) -> !i\n"
    "  return %end : !i\n"
    "}}";

static trestle_model *load_totals(void) {
  trestle_model *model;
  assert_int_equal(trestle_model_load_memory(totals, strlen(totals), NULL, &model), TRESTLE_OK);
  return model;
}

typedef struct {
  trestle_model *model;
  trestle_state *state;
  trestle_runner *runner;
  pthread_t thread;
  int faults;
} Chat;

static Chat open_chat(trestle_model *model) {
  Chat chat = {.model = model};
  assert_int_equal(trestle_state_create(model, &chat.state), TRESTLE_OK);
  assert_int_equal(trestle_runner_create(model, &chat.runner), TRESTLE_OK);
  assert_int_equal(trestle_runner_set_state(chat.runner, chat.state), TRESTLE_OK);
  return chat;
}

static void close_chat(Chat chat) {
  trestle_state_free(chat.state);
  trestle_runner_free(chat.runner);
}

// -1 for a failure.
static int64_t call(const Chat *chat, const char *name, int64_t n) {
  const trestle_signature *signature;
  const trestle_tensor *outputs;
  trestle_tensor input = {NULL, TRESTLE_INT64, 0, NULL, &n};
  if (trestle_model_find_signature(chat->model, name, &signature) ||
      trestle_run(chat->runner, signature, &input, 1, &outputs))
    return -1;
  return *(const int64_t *)outputs[0].data;
}

TEST(a_runner_goes_from_state_to_state) {
  trestle_model *model = load_totals();
  Chat first = open_chat(model);
  assert_int_equal(call(&first, "add", 1), START + 1);
  trestle_runner_set_state(first.runner, NULL);
  assert_int_equal(call(&first, "add", 10), START + 10);
  Chat second = open_chat(model);
  assert_int_equal(call(&second, "add", 100), START + 100);
  trestle_runner_set_state(second.runner, first.state);
  assert_int_equal(call(&second, "add", 1), START + 2);

  assert_int_equal(trestle_runner_reset_state(first.runner), TRESTLE_OK);
  assert_int_equal(call(&first, "add", 0), START);
  assert_int_equal(call(&second, "add", 0), START + 2);
  assert_int_equal(trestle_runner_reset_state(second.runner), TRESTLE_OK);
  assert_int_equal(call(&second, "add", 0), START);
  trestle_runner_set_state(first.runner, second.state);
  assert_int_equal(call(&first, "add", 0), START + 100);
  close_chat(first), close_chat(second);
  trestle_model_free(model);
}

TEST(a_state_of_another_model_is_refused) {
  Chat first = open_chat(load_totals()), second = open_chat(load_totals());
  assert_int_equal(trestle_runner_set_state(first.runner, second.state), TRESTLE_BAD_CALL);
  assert_non_null(strstr(trestle_error(), "not one of the runner's model"));
  close_chat(first), close_chat(second);
  trestle_model_free(first.model), trestle_model_free(second.model);
}

static void *spin(void *chat) {
  call(chat, "spin", 1);
  return NULL;
}

static void *count_and_reset(void *argument) {
  Chat *chat = argument;
  for (int i = 0; i < CALLS; i++) {
    if (i % 10 == 0) chat->faults += trestle_runner_reset_state(chat->runner) != TRESTLE_OK;
    chat->faults += call(chat, "add", 1) != START + i % 10 + 1;
  }
  return NULL;
}

TEST(a_call_holds_up_its_own_state_alone) {
  trestle_model *model = load_totals();
  Chat endless = open_chat(model), waiting = open_chat(model), chats[THREADS];
  pthread_create(&endless.thread, NULL, spin, &endless);
  trestle_runner_set_state(waiting.runner, endless.state);
  trestle_runner_set_timeout(waiting.runner, 0.05);
  while (trestle_runner_reset_state(waiting.runner) != TRESTLE_STOPPED) {
  }
  for (Chat *chat = chats; chat < chats + THREADS; chat++) {
    *chat = open_chat(model);
    pthread_create(&chat->thread, NULL, count_and_reset, chat);
  }
  for (Chat *chat = chats; chat < chats + THREADS; chat++) {
    pthread_join(chat->thread, NULL);
    assert_int_equal(chat->faults, 0);
    close_chat(*chat);
  }
  trestle_runner_cancel(endless.runner);
  pthread_join(endless.thread, NULL);
  close_chat(endless), close_chat(waiting);
  trestle_model_free(model);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_runner_goes_from_state_to_state),
      cmocka_unit_test(a_state_of_another_model_is_refused),
      cmocka_unit_test(a_call_holds_up_its_own_state_alone),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
