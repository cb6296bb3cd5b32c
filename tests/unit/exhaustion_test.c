// Fails the allocations of a load, a call and a conversion one after another. Each failure must be
// reported, and under AddressSanitizer nothing may leak.
#include <stdio.h>
#include <stdlib.h>
#include <trestle/trestle.h>
#include <unistd.h>

#include "base/str.h"
#include "unit.h"

static long allocations, failing = -1;

static bool may_allocate(void) { return allocations++ != failing; }

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap asks for these names.
void *__real_malloc(size_t size), *__wrap_malloc(size_t size);
void *__real_calloc(size_t count, size_t size), *__wrap_calloc(size_t count, size_t size);
void *__real_aligned_alloc(size_t to, size_t size), *__wrap_aligned_alloc(size_t to, size_t size);

void *__wrap_malloc(size_t size) { return may_allocate() ? __real_malloc(size) : NULL; }
void *__wrap_calloc(size_t count, size_t size) {
  return may_allocate() ? __real_calloc(count, size) : NULL;
}
void *__wrap_aligned_alloc(size_t to, size_t size) {
  return may_allocate() ? __real_aligned_alloc(to, size) : NULL;
}
// NOLINTEND(bugprone-reserved-identifier)

static trestle_options *options;

static trestle_status run_once(const char *path, const trestle_tensor *inputs, int count) {
  trestle_model *model = NULL;
  trestle_runner *runner = NULL;
  const trestle_tensor *outputs;
  trestle_status status = trestle_model_load(path, options, &model);
  if (!status) status = trestle_runner_create(model, &runner);
  if (!status)
    status = trestle_run(runner, trestle_model_signature(model, 0), inputs, count, &outputs);
  trestle_runner_free(runner);
  trestle_model_free(model);
  return status;
}

static trestle_status load_and_run(void) {
  static const float pixels[64];
  trestle_tensor image = {"image", TRESTLE_FLOAT32, 4, (const int64_t[]){1, 8, 8, 1}, pixels};
  return run_once(EXAMPLES "/digits/model", &image, 1);
}

static trestle_status convert(void) {
  const char *path = "exhaustion.tflite";
  trestle_status status = trestle_convert(EXAMPLES "/digits/model", path, options, NULL);
  assert_int_equal(unlink(path) == 0, status == TRESTLE_OK);
  return status;
}

static void fail_in_turn(trestle_status (*job)(void)) {
  allocations = 0;
  assert_int_equal(job(), TRESTLE_OK);
  // With sanitizers every small piece is an allocation of its own, and a sample must do.
  long total = allocations, stride = total / 400 + 1, failures = 0;
  for (failing = 0; failing < total; failing += stride) {
    allocations = 0;
    // A job may do without what it could not get, such as a folded constant.
    if (job() == TRESTLE_OK) continue;
    assert_non_null(strstr(trestle_error(), "out of memory"));
    failures++;
  }
  failing = -1;
  assert_true(failures > total / stride / 2);
}

#ifdef TRESTLE_TEXT
// Each form of the pattern is compiled: for ASCII, for invalid UTF-8 and for a long match.
static trestle_status replace_text(void) {
  static const char model_text[] =
      "!s = tensor<3x!tf_type.string>\n"
      "func.func @main() -> !s {\n"
      "  %%0 = \"tf.Const\"() {value = dense<[\"ab\", \"a\\FF\", \"%9000d\"]> : !s} : () -> !s\n"
      "  %%1 = \"tf.StaticRegexReplace\"(%%0) {pattern = \"(a|.)+\", rewrite = \"\\\\1\"} : (!s) "
      "-> !s\n"
      "  return %%1 : !s\n"
      "}\n";
  const char *path = "exhaustion.mlir";
  FILE *file = fopen(path, "w");
  fprintf(file, model_text, 1);
  fclose(file);
  trestle_status status = run_once(path, NULL, 0);
  unlink(path);
  return status;
}

TEST(matching) { fail_in_turn(replace_text); }
#endif

TEST(running) { fail_in_turn(load_and_run); }

TEST(converting) { fail_in_turn(convert); }

int main(void) {
  options = trestle_options_create();
  trestle_options_set(options, "threads", "1");
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(running),
      cmocka_unit_test(converting),
#ifdef TRESTLE_TEXT
      cmocka_unit_test(matching),
#endif
  };
  int failed = cmocka_run_group_tests(tests, NULL, NULL);
  trestle_options_free(options);
  return failed;
}
