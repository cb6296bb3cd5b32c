// Most of libFuzzer's own mutations break the syntax, and so test little but the parser. These keep
// it, and change what a model means.
#include <ctype.h>
#include <stdlib.h>

#include "base/random.h"
#include "base/str.h"
#include "base/vec.h"
#include "targets.h"

static bool is_letter(char c) { return isalpha((unsigned char)c) || c == '_' || c == '.'; }
static bool is_digit(char c) { return isdigit((unsigned char)c); }

// The name or the number around a random place. It may be empty.
static Str random_token(Random *random, Str text) {
  size_t start = random_bits(random) % text.size, end = start;
  bool (*belongs)(char) = is_digit(text.data[start]) ? is_digit : is_letter;
  while (end < text.size && belongs(text.data[end])) end++;
  while (start && end > start && belongs(text.data[start - 1])) start--;
  return str_slice(text, start, end);
}

// Tokens of one kind are both numbers or both not, and follow the same character.
static bool are_alike(Str text, Str a, Str b) {
  return a.size && b.size && a.data > text.data && b.data > text.data &&
         is_digit(*a.data) == is_digit(*b.data) && a.data[-1] == b.data[-1] && !str_equal(a, b);
}

static size_t replace(char *data, size_t size, size_t max_size, Str old, Str new) {
  char copy[64];
  if (new.size > sizeof copy || size - old.size + new.size > max_size) return size;
  memcpy(copy, new.data, new.size);
  size_t start = (size_t)(old.data - data);
  memmove(data + start + new.size, old.data + old.size, size - start - old.size);
  memcpy(data + start, copy, new.size);
  return size - old.size + new.size;
}

static size_t change_token(Random *random, char *data, size_t size, size_t max_size) {
  static const char *const edges[] = {
      "0", "1", "2", "3", "?", "-1", "65536", "2147483647", "9223372036854775807"};
  Str text = {data, size};
  for (int attempt = 0; attempt < 1000; attempt++) {
    Str old = random_token(random, text), new = random_token(random, text);
    if (are_alike(text, old, new)) return replace(data, size, max_size, old, new);
    if (old.size && is_digit(*old.data) && random_int(random, 0, 19) == 0)
      return replace(data, size, max_size, old, str(edges[random_bits(random) % COUNT_OF(edges)]));
  }
  return size;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
  Random random = {seed};
  const char *target = getenv("FUZZ_TARGET");
  if (!size || !target || random_int(&random, 0, 2) == 0)
    return LLVMFuzzerMutate(data, size, max_size);
  if (!strcmp(target, "mlir") || !strcmp(target, "pbtxt"))
    return change_token(&random, (char *)data, size, max_size);
  // In a binary file, small numbers are counts, indices and the codes of ops and types.
  data[random_bits(&random) % size] = (uint8_t)random_int(&random, -2, random_int(&random, 1, 160));
  return size;
}
