// The kernels of strided copies. Each takes a batch of matrices, which are a copy's last three
// axes.
#include "kernels/copy.h"

#include "kernels/tuned/moves.h"
#include "kernels/tuned/transpose.h"

typedef struct {
  int64_t rows, columns, size;
  int64_t to_row, to_column, from_row, from_column;
  char *to;
  const char *from;
} Matrix;

static Matrix matrix_of(const Copy *copy) {
  int row = copy->shape.rank - 2, column = row + 1;
  return (Matrix){.rows = copy->shape.dims[row],
                  .columns = copy->shape.dims[column],
                  .size = copy->size,
                  .to_row = copy->to[row],
                  .to_column = copy->to[column],
                  .from_row = copy->from[row],
                  .from_column = copy->from[column]};
}

// Defines a kernel that runs `statement` for each matrix `m`.
#define KERNEL(name, statement)                                                                    \
  static void name(const Copy *copy, char *to, const char *from) {                                 \
    const int batch = copy->shape.rank - 3;                                                        \
    Matrix m = matrix_of(copy);                                                                    \
    for (int64_t i = 0; i < copy->shape.dims[batch]; i++) {                                        \
      m.to = to + i * copy->to[batch], m.from = from + i * copy->from[batch];                      \
      statement;                                                                                   \
    }                                                                                              \
  }

// Going down a strip of `strip` columns finds in L1 what the rows share of each line. An element is
// `width` bytes; or with `overlaps` up to twice that; or of any size if `width` is 0.
INLINE void move_strips(int width, bool overlaps, int64_t strip, Matrix m) {
  for (int64_t first = 0; first < m.columns; first += strip)
    for (int64_t row = 0; row < m.rows; row++) {
      char *to = m.to + row * m.to_row + first * m.to_column;
      const char *from = m.from + row * m.from_row + first * m.from_column;
      _Pragma("GCC unroll 2") for (int64_t i = min_int(strip, m.columns - first); i; i--) {
        if (!width)
          move_run(to, from, m.size);
        else if (overlaps)
          move_both_ends(to, from, m.size, width);
        else
          memcpy(to, from, width);
        to += m.to_column, from += m.from_column;
      }
    }
}
INLINE void move_elements(int size, int64_t strip, Matrix m) { move_strips(size, false, strip, m); }

KERNEL(copy_over_2, move_strips(2, true, 256, m))
KERNEL(copy_over_4, move_strips(4, true, 256, m))
KERNEL(copy_over_8, move_strips(8, true, 256, m))
KERNEL(copy_over_16, move_strips(16, true, 128, m))
KERNEL(copy_over_32, move_strips(32, true, 64, m))
KERNEL(copy_over_64, move_strips(64, true, m.columns, m))
KERNEL(copy_runs, move_strips(0, false, m.columns, m))

// Repeats one element along each row.
INLINE void fill_rows(int size, Matrix m) {
  typedef uint64_t Words __attribute__((vector_size(VECTOR_SIZE)));
  const int64_t length = m.columns * size;
  for (int64_t row = 0; row < m.rows; row++, m.to += m.to_row, m.from += m.from_row) {
    uint64_t element = 0;
    memcpy(&element, m.from, size);
    Words filler = (Words){0} + element * (UINT64_MAX / (UINT64_MAX >> (64 - 8 * size)));
    if (length < VECTOR_SIZE) {
      v_store_byte_run(m.to, (Floats)filler, length, VECTOR_SIZE);
      continue;
    }
    for (int64_t i = 0; i < length - VECTOR_SIZE; i += VECTOR_SIZE)
      memcpy(m.to + i, &filler, VECTOR_SIZE);
    memcpy(m.to + length - VECTOR_SIZE, &filler, VECTOR_SIZE);
  }
}

typedef uint8_t Bytes __attribute__((vector_size(16)));

// Interleaves the elements of one half of `a` and of `b`.
INLINE Bytes zip(int size, int half, Bytes a, Bytes b) {
#define ZIPPED(size, half, i)                                                                      \
  ((half)*8 + (i) / (2 * (size)) * (size) + (i) % (size) + (i) / (size) % 2 * 16)
#define FOUR(size, half, i)                                                                        \
  ZIPPED(size, half, i), ZIPPED(size, half, (i) + 1), ZIPPED(size, half, (i) + 2),                 \
      ZIPPED(size, half, (i) + 3)
#define ZIP(size, half)                                                                            \
  __builtin_shufflevector(a, b, FOUR(size, half, 0), FOUR(size, half, 4), FOUR(size, half, 8),     \
                          FOUR(size, half, 12))
#define ZIP_HALF(size) (half ? ZIP(size, 1) : ZIP(size, 0))
  return size == 1 ? ZIP_HALF(1) : size == 2 ? ZIP_HALF(2) : size == 4 ? ZIP_HALF(4) : ZIP_HALF(8);
}

// As in transpose.c, for a square whose sides are 16 bytes.
INLINE void transpose_square(int size, char *to, int64_t to_row, const char *from,
                             int64_t from_column) {
  const int side = 16 / size;
  Bytes square[16], zipped[16];
  UNROLL for (int i = 0; i < side; i++) memcpy(&square[i], from + i * from_column, 16);
  UNROLL for (int width = side; width > 1; width /= 2) {
    UNROLL for (int i = 0; i < side; i++) zipped[i] =
        zip(size, i % 2, square[i / 2], square[(i + side) / 2]);
    UNROLL for (int i = 0; i < side; i++) square[i] = zipped[i];
  }
  UNROLL for (int i = 0; i < side; i++) memcpy(to + i * to_row, &square[i], 16);
}

// In blocks of two cache lines each way. The last square along a side overlaps the one before.
INLINE void transpose_elements(int size, Matrix m) {
  const int64_t side = 16 / size, block = 128 / size;
  if (m.rows < side || m.columns < side) {
    move_elements(size, m.columns, m);
    return;
  }
  for (int64_t top = 0; top < m.rows; top += block)
    for (int64_t left = 0; left < m.columns; left += block)
      for (int64_t i = top; i < min_int(top + block, m.rows); i += side)
        for (int64_t j = left; j < min_int(left + block, m.columns); j += side) {
          int64_t row = min_int(i, m.rows - side), column = min_int(j, m.columns - side);
          transpose_square(size, m.to + row * m.to_row + column * size, m.to_row,
                           m.from + row * size + column * m.from_column, m.from_column);
        }
}

INLINE void transpose_words(Matrix m) {
  for (int64_t row = 0; row < m.rows; row += 2 * LINE_FLOATS) LEVEL(transpose)
  ((const float *)m.from + row, m.from_column / 4, m.columns,
   min_int(2 * LINE_FLOATS, m.rows - row), (float *)(m.to + row * m.to_row), m.to_row / 4);
}
KERNEL(copy_transposed_words, transpose_words(m))

// With a small constant stride, the compiler loads whole vectors and shuffles them.
// NOLINTBEGIN(bugprone-macro-parentheses): `T` is a type.
#define DEFINE_KERNELS(size, T)                                                                    \
  typedef T Element##size __attribute__((aligned(1), may_alias));                                  \
  INLINE void pick_##size(int stride, Matrix m) {                                                  \
    for (int64_t first = 0; first < m.columns; first += 1024)                                      \
      for (int64_t row = 0, count = min_int(1024, m.columns - first); row < m.rows; row++) {       \
        Element##size *to = (Element##size *)(m.to + row * m.to_row) + first;                      \
        const Element##size *from = (Element##size *)(m.from + row * m.from_row) + first * stride; \
        SIMD for (int64_t i = 0; i < count; i++) to[i] = from[i * stride];                         \
      }                                                                                            \
  }                                                                                                \
  INLINE void interleave_##size(int count, Matrix m) {                                             \
    if (m.rows != count) { /* Threads have shared the rows out. */                                 \
      move_elements(size, 256, m);                                                                 \
      return;                                                                                      \
    }                                                                                              \
    Element##size *to = (Element##size *)m.to;                                                     \
    const Element##size *a = (Element##size *)m.from, *b = (Element##size *)(m.from + m.from_row), \
                        *c = (Element##size *)(m.from + (count - 1) * m.from_row);                 \
    SIMD for (int64_t i = 0; i < m.columns; i++) {                                                 \
      to[i * count] = a[i], to[i * count + 1] = b[i];                                              \
      if (count == 3) to[i * count + 2] = c[i];                                                    \
    }                                                                                              \
  }                                                                                                \
  KERNEL(copy_elements_##size, move_elements(size, 256, m))                                        \
  KERNEL(copy_repeated_##size, fill_rows(size, m))                                                 \
  KERNEL(copy_transposed_##size, transpose_elements(size, m))                                      \
  KERNEL(copy_reversed_##size, pick_##size(-1, m))                                                 \
  KERNEL(copy_seconds_##size, pick_##size(2, m))                                                   \
  KERNEL(copy_thirds_##size, pick_##size(3, m))                                                    \
  KERNEL(copy_fourths_##size, pick_##size(4, m))                                                   \
  KERNEL(copy_pairs_##size, interleave_##size(2, m))                                               \
  KERNEL(copy_triples_##size, interleave_##size(3, m))                                             \
  static const Kernels kernels_##size = {                                                          \
      copy_elements_##size,                                                                        \
      copy_repeated_##size,                                                                        \
      copy_transposed_##size,                                                                      \
      copy_reversed_##size,                                                                        \
      {copy_seconds_##size, copy_thirds_##size, copy_fourths_##size},                              \
      {copy_pairs_##size, copy_triples_##size}};
// NOLINTEND(bugprone-macro-parentheses)

typedef struct {
  CopyKernel elements, repeated, transposed, reversed;
  CopyKernel picked[3], interleaved[2]; // By the stride, less 2.
} Kernels;

DEFINE_KERNELS(1, uint8_t)
DEFINE_KERNELS(2, uint16_t)
DEFINE_KERNELS(4, uint32_t)
DEFINE_KERNELS(8, uint64_t)

static void exchange_last_axes(Copy *copy) {
  int64_t *const lists[] = {copy->shape.dims, copy->to, copy->from};
  for (int i = 0, row = copy->shape.rank - 2; i < COUNT_OF(lists); i++) {
    int64_t kept = lists[i][row];
    lists[i][row] = lists[i][row + 1], lists[i][row + 1] = kept;
  }
}

CopyKernel LEVEL(copy_kernel)(Copy *copy, bool is_aligned) {
  Matrix m = matrix_of(copy);
  const int64_t size = m.size;
  if (size > 8 || size & (size - 1)) {
    static const CopyKernel by_width[] = {copy_over_2,  copy_over_4,  copy_over_8,
                                          copy_over_16, copy_over_32, copy_over_64};
    if (size <= 64 && m.columns < 8 && m.rows > m.columns) exchange_last_axes(copy);
    return size > 128 ? copy_runs : by_width[62 - __builtin_clzll(size - 1)];
  }
  const Kernels *kernels = size == 1   ? &kernels_1
                           : size == 2 ? &kernels_2
                           : size == 4 ? &kernels_4
                                       : &kernels_8;
  if (m.to_column == size && !m.from_column && m.columns >= 4) return kernels->repeated;
  if (m.to_column == size && m.from_row == size && min_int(m.rows, m.columns) > 4 &&
      min_int(m.rows, m.columns) >= 16 / size)
    return size == 4 && is_aligned ? copy_transposed_words : kernels->transposed;
  if (m.columns < 8 && m.rows > m.columns) exchange_last_axes(copy), m = matrix_of(copy);
  if (m.columns < 16) return kernels->elements;
  if (m.to_column == size && m.from_column == -size) return kernels->reversed;
  for (int stride = 2; stride <= 4; stride++) {
    if (m.to_column == size && m.from_column == stride * size) return kernels->picked[stride - 2];
    if (stride < 4 && m.rows == stride && m.to_row == size && m.to_column == stride * size &&
        m.from_column == size)
      return kernels->interleaved[stride - 2];
  }
  return kernels->elements;
}
