// Most of libFuzzer's own mutations break the syntax, and so test little but the parser. These keep
// it, and change what a model means.
#include "mutate.h"

#include <stdlib.h>

#include "targets.h"

static bool target_is(const char *name) {
  const char *target = getenv("FUZZ_TARGET");
  return target && !strcmp(target, name);
}

static bool reads_mlir(void) { return target_is("mlir") || target_is("passes"); }
static bool reads_text(void) { return reads_mlir() || target_is("pbtxt"); }

static size_t write_changed(Random *random, Str text, Str donor, uint8_t *out, size_t max_size) {
  Arena *arena = arena_create(NULL);
  bool as_module = reads_mlir() && donor.data == text.data && random_int(random, 0, 3);
  Str changed =
      as_module ? change_module(arena, random, text) : change_text(arena, random, text, donor);
  size_t size = changed.size < max_size ? changed.size : max_size;
  memmove(out, changed.data, size);
  arena_destroy(arena);
  return size;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
  Random random = {seed};
  Str text = {(const char *)data, size};
  if (!size || random_int(&random, 0, 5) == 0) return LLVMFuzzerMutate(data, size, max_size);
  if (reads_text()) return write_changed(&random, text, text, data, max_size);
  // In a binary file, small numbers are counts, indices and the codes of ops and types.
  data[random_bits(&random) % size] = (uint8_t)random_int(&random, -2, random_int(&random, 1, 160));
  return size;
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                 size_t other_size, uint8_t *out, size_t max_size, unsigned seed) {
  if (!size || !other_size || !reads_text()) return 0;
  return write_changed(&(Random){seed}, (Str){(const char *)data, size},
                       (Str){(const char *)other, other_size}, out, max_size);
}
