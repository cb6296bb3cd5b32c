// Plants a wrong rewrite in the conversion to .tflite, which verification must catch and name.
#include <trestle/trestle.h>
#include <unistd.h>

#include "dialects/tfl/tfl.h"
#include "rewrite/pass.h"
#include "unit.h"

static bool run_planted(PassRun *run) {
  FOR_NESTED_OPS(op, run->op) {
    if (op->id == OP_TFL_max_pool_2d) op_set_kind(op, OP_TFL_average_pool_2d);
  }
  return true;
}

static const Pass planted = {.name = "planted",
                             .anchor = ON_FUNCTIONS,
                             .options = PASS_OPTIONS({.name = "exact"}),
                             .run = run_planted};

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap asks for these names.
const Pass *__real_pass_named(const Context *context, Str name);
const Pass *__wrap_pass_named(const Context *context, Str name);

const Pass *__wrap_pass_named(const Context *context, Str name) {
  return str_is(name, "tfl-optimize") ? &planted : __real_pass_named(context, name);
}
// NOLINTEND(bugprone-reserved-identifier)

TEST(the_pass_and_the_node_are_named) {
  const char *path = "planted.tflite";
  assert_int_equal(trestle_convert(EXAMPLES "/digits/model", path, NULL, NULL), TRESTLE_FAILED);
  assert_non_null(strstr(trestle_error(), "the pass planted changes the output"));
  assert_non_null(strstr(trestle_error(), "first part at 'sequential/max_pooling2d/MaxPool2d'"));
  assert_int_not_equal(access(path, F_OK), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(the_pass_and_the_node_are_named)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
