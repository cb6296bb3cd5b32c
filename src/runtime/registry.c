// Finds the kernels of an op by its name.
#include <assert.h>
#include <pthread.h>

#include "base/map.h"
#include "runtime/kernel.h"

// `tables` and `tuned_tables`, which the generator collects.
#include "runtime/kernel_tables.inc"

extern const Kernel tuned_elementwise_kernel;

// Hash tables with linear probing, which are filled on first use.
enum { BUCKETS = 1024 };
static const Kernel *by_name[BUCKETS], *tuned_by_name[BUCKETS];

static const Kernel **bucket_of(const Kernel **buckets, const char *name) {
  uint64_t at = hash_bytes(name, strlen(name)) % BUCKETS;
  while (buckets[at] && strcmp(buckets[at]->name, name) != 0) at = (at + 1) % BUCKETS;
  return &buckets[at];
}

static void add_table(const Kernel **buckets, const Kernel *row) {
  for (; row->name; row++) {
    assert(!*bucket_of(buckets, row->name));
    *bucket_of(buckets, row->name) = row;
  }
}

static void add_tables(void) {
  for (int i = 0; i < COUNT_OF(tables); i++) add_table(by_name, tables[i]);
  for (int i = 0; i < COUNT_OF(tuned_tables); i++) add_table(tuned_by_name, tuned_tables[i]);
}

static const Kernel *find(const Kernel **buckets, const char *name) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, add_tables);
  return *bucket_of(buckets, name);
}

const Kernel *find_kernel(const char *name) { return find(by_name, name); }

const Kernel *find_tuned_kernel(const char *name) {
  const Kernel *tuned = find(tuned_by_name, name), *kernel = tuned ? NULL : find_kernel(name);
  return kernel && kernel->elementwise_arity ? &tuned_elementwise_kernel : tuned;
}
