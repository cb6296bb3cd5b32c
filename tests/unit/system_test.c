// What the library learns of the system, from files that the tests make.
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/str.h"
#include "base/system.h"
#include "unit.h"

static Arena *arena;

static void remove_path(void *path) { remove(path); }

static int enter_new_folder(void **state UNUSED) {
  arena = arena_create(NULL);
  char *folder = mkdtemp(str_copy(arena, str("/tmp/trestle-XXXXXX")));
  arena_defer(arena, remove_path, folder);
  return chdir(folder);
}

static int remove_folder(void **state UNUSED) {
  arena_destroy(arena);
  return chdir("/");
}

static void write_file(const char *path, const char *text) {
  for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
    char *folder = str_copy(arena, (Str){path, (size_t)(slash - path)});
    if (!mkdir(folder, 0700)) arena_defer(arena, remove_path, folder);
  }
  FILE *file = fopen(path, "w");
  assert_non_null(file);
  fputs(text, file);
  fclose(file);
  arena_defer(arena, remove_path, (void *)path);
}

static int quota(void) { return processor_quota("groups", "mounts"); }

TEST(version_2_takes_the_lowest_quota_on_the_way_up) {
  assert_int_equal(quota(), INT_MAX);
  write_file("groups", "0::/pod/job\n");
  write_file("mounts", "20 1 8:1 / / rw - ext4 /dev/root rw\n"
                       "30 20 0:26 / all\\040groups rw shared:9 - cgroup2 none rw,nsdelegate\n");
  write_file("all groups/pod/job/cpu.max", "max 100000\n");
  write_file("all groups/other/cpu.max", "100000 100000\n");
  write_file("cpu.max", "100000 100000\n");
  assert_int_equal(quota(), INT_MAX);
  write_file("all groups/pod/job/cpu.max", "400000 50000\n");
  assert_int_equal(quota(), 8);
  write_file("all groups/pod/cpu.max", "250000 100000\n");
  assert_int_equal(quota(), 3);
  write_file("all groups/cpu.max", "1000 100000\n");
  assert_int_equal(quota(), 1);
  write_file("groups", "0::/\n");
  assert_int_equal(quota(), 1);
}

TEST(version_1_finds_its_controller_below_the_mounts_root) {
  write_file("groups", "4:cpuset:/set\n3:cpuacct,cpu:/docker/a:b/job\n0::/\n");
  write_file("mounts", "31 20 0:27 / set rw - cgroup cgroup rw,cpuset\n"
                       "32 20 0:28 /docker/a set rw - cgroup cgroup rw,cpuacct,cpu\n"
                       "33 20 0:28 /docker/a:b cpu rw - cgroup cgroup rw,cpuacct,cpu\n"
                       "34 20 0:29 / unified rw - cgroup2 cgroup2 rw\n");
  write_file("set/cpu.cfs_quota_us", "100000\n");
  write_file("set/cpu.cfs_period_us", "100000\n");
  write_file("cpu/job/cpu.cfs_quota_us", "-1\n");
  write_file("cpu/job/cpu.cfs_period_us", "100000\n");
  assert_int_equal(quota(), INT_MAX);
  write_file("cpu/cpu.cfs_quota_us", "600000\n");
  write_file("cpu/cpu.cfs_period_us", "100000\n");
  assert_int_equal(quota(), 6);
  write_file("cpu/job/cpu.cfs_quota_us", "200000\n");
  assert_int_equal(quota(), 2);
}

TEST(what_makes_no_sense_is_no_limit) {
  write_file("groups", "\n:\n1:cpu\n0::/\n");
  write_file("mounts", " - \n - cgroup\n - cgroup2\n1 2 - cgroup2 a b\n1 2 3 / g rw - cgroup2 a b");
  const char *const texts[] = {"", "5 0", "-5 -1", "99999999999999999999 1", "7"};
  for (int i = 0; i < COUNT_OF(texts); i++) {
    write_file("g/cpu.max", texts[i]);
    assert_int_equal(quota(), INT_MAX);
  }
}

#define IN_A_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_new_folder, remove_folder)

int main(void) {
  const struct CMUnitTest tests[] = {
      IN_A_FOLDER(version_2_takes_the_lowest_quota_on_the_way_up),
      IN_A_FOLDER(version_1_finds_its_controller_below_the_mounts_root),
      IN_A_FOLDER(what_makes_no_sense_is_no_limit),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
