// What the kernels' tests use of cmocka, which a cross compiler does not come with. The first
// failure ends the program.
#pragma once

#include <assert.h>
#include <stdio.h>

struct CMUnitTest {
  const char *name;
  void (*run)(void **state);
};

#define cmocka_unit_test(test)                                                                     \
  { #test, test }
#define assert_true(condition) assert(condition)
#define assert_int_equal(a, b) assert((a) == (b))
#define print_error(...) fprintf(stderr, __VA_ARGS__)
#define skip() return
#define cmocka_run_group_tests(tests, setup, teardown)                                             \
  run_tests(tests, sizeof(tests) / sizeof *(tests))

static inline int run_tests(const struct CMUnitTest *tests, size_t count) {
  for (size_t i = 0; i < count; i++) {
    tests[i].run(NULL);
    printf("passed: %s\n", tests[i].name);
  }
  return 0;
}
