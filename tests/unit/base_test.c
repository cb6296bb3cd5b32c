#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena_ranges.h"
#include "kernels/threads.h"
#include "unit.h"

#include <math.h>

#include "base/floats.h"
#include "base/map.h"
#include "base/random.h"
#include "base/tensor.h"

static void count_release(void *counter) { ++*(int *)counter; }

static void allocate_too_much(void *arena) { arena_alloc(arena_create(arena), SIZE_MAX / 2, 4); }

TEST(exhaustion_unwinds_and_the_root_frees_everything) {
  int released = 0;
  Arena *root = arena_create(NULL);
  arena_defer(arena_create(root), count_release, &released);
  assert_false(call_guarded(allocate_too_much, root));
  arena_destroy(root);
  assert_int_equal(released, 1);
}

TEST(a_borrowed_list_is_copied_when_it_grows) {
  Arena *arena = arena_create(NULL);
  Ints borrowed = INTS(1, 2, 3), list = SUBLIST(borrowed, 0, 2);
  vec_push(arena, &list, 9);
  assert_true(ints_equal(list, INTS(1, 2, 9)));
  assert_true(ints_equal(borrowed, INTS(1, 2, 3)));
  int64_t sum = 0;
  FOR_EACH(item, list) {
    if (item == 9) break;
    sum += item;
  }
  assert_int_equal(sum, 3);
  arena_destroy(arena);
}

TEST(maps_agree_with_an_array) {
  enum { KEYS = 500 };
  Arena *arena = arena_create(NULL);
  PtrMap pointers = {.arena = arena};
  StrMap strings = {{.arena = arena}};
  void *expected[KEYS] = {0};
  Random random = {1};
  for (int step = 0; step < 20 * KEYS; step++) {
    int key = (int)random_int(&random, 0, KEYS - 1);
    Str name = str(format(arena, "key%d", key));
    assert_ptr_equal(map_get(&pointers, &expected[key]), expected[key]);
    assert_ptr_equal(strmap_get(&strings, name), expected[key]);
    expected[key] = step % 5 ? &expected[step % KEYS] : NULL;
    map_put(&pointers, &expected[key], expected[key]);
    strmap_put(&strings, name, expected[key]);
  }
  arena_destroy(arena);
}

TEST(integers_are_read_whole_and_in_range) {
  int64_t value;
  assert_true(str_to_int(str("-9223372036854775808"), &value) && value == INT64_MIN);
  assert_false(str_to_int(str("9223372036854775808"), &value));
  assert_false(str_to_int(str("12a"), &value));
  assert_false(str_to_int(str("-"), &value));
}

TEST(every_small_float_survives_a_round_trip) {
  for (DType dtype = 0; dtype < DT_COUNT; dtype++) {
    if (!dtype_is_float(dtype) || dtype_bits(dtype) > 16) continue;
    for (uint64_t bits = 0; bits >> dtype_bits(dtype) == 0; bits++) {
      double value = float_from_bits(dtype, bits);
      uint64_t again = float_to_bits(dtype, value);
      assert_true(isnan(value) ? isnan(float_from_bits(dtype, again)) : again == bits);
    }
  }
}

TEST(small_floats_round_to_even) {
  assert_int_equal(float_to_bits(DT_F16, 1.0), 0x3c00);
  assert_int_equal(float_to_bits(DT_BF16, 1.0), 0x3f80);
  assert_int_equal(float_to_bits(DT_F16, 1 + 0x1p-11), 0x3c00);
  assert_int_equal(float_to_bits(DT_F16, 1 + 0x3p-11), 0x3c02);
  assert_int_equal(float_to_bits(DT_F16, 65520), 0x7c00);
  assert_true(float_from_bits(DT_F8E4M3FN, 0x7e) == 448);
}

TEST(stores_wrap_integers_and_saturate_floats) {
  int8_t byte;
  store_int(DT_I8, &byte, 0, 200);
  assert_int_equal(byte, -56);
  store_float(DT_I8, &byte, 0, 200);
  assert_int_equal(byte, 127);
  store_float(DT_I8, &byte, 0, -1e30);
  assert_int_equal(byte, -128);
}

TEST(shapes_past_the_limits_are_refused) {
  Shape shape;
  Error error;
  assert_false(shape_from_dims(INTS(1 << 30, 0, 1 << 30), &shape, &error));
  assert_false(shape_from_dims(INTS(2, -3), &shape, &error));
  assert_true(shape_from_dims(INTS(2, 0, 3), &shape, &error));
  assert_string_equal(shape_text(&shape).text, "[2, 0, 3]");
}

TEST(ranges_outlive_their_arena) {
  enum { SIZE = 100 << 10 };
  Arena *heir = arena_create(NULL), *arena = arena_create(NULL), *child = arena_create(arena);
  char *kept = memset(arena_alloc_data(child, 3 * SIZE), 7, 3 * SIZE),
       *lost = arena_alloc_data(arena, SIZE);
  Str ranges[] = {{kept + 1, SIZE / 2}, {kept + 2 * SIZE, SIZE}};
  arena_destroy_but_for(arena, (Strs){ranges, 2, 0}, heir);
  assert_false(arena_has_inherited(heir, lost));
  arena_discard(heir, ranges[0]);
  assert_int_equal(kept[SIZE / 4] + kept[SIZE], 0);
  assert_int_equal(kept[2 * SIZE] + kept[3 * SIZE - 1], 14);
  arena_destroy(heir);
}

static void unwind_in_task(void *context UNUSED, int64_t task UNUSED, int slot UNUSED) { unwind(); }
static void run_unwinding_task(void *pool) { parallel_for(pool, 1, unwind_in_task, NULL); }

TEST(a_task_that_unwinds_fails_an_assertion) {
#ifdef NDEBUG
  skip();
#endif
  int status;
  if (!fork()) {
    signal(SIGABRT, SIG_DFL);
    _exit(call_guarded(run_unwinding_task, NULL));
  }
  wait(&status);
  assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(exhaustion_unwinds_and_the_root_frees_everything),
      cmocka_unit_test(a_borrowed_list_is_copied_when_it_grows),
      cmocka_unit_test(maps_agree_with_an_array),
      cmocka_unit_test(integers_are_read_whole_and_in_range),
      cmocka_unit_test(every_small_float_survives_a_round_trip),
      cmocka_unit_test(small_floats_round_to_even),
      cmocka_unit_test(stores_wrap_integers_and_saturate_floats),
      cmocka_unit_test(shapes_past_the_limits_are_refused),
      cmocka_unit_test(ranges_outlive_their_arena),
      cmocka_unit_test(a_task_that_unwinds_fails_an_assertion),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
