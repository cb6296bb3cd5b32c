// A mixed-radix FFT across a batch: each lane of a vector takes a line of its own, so butterflies
// need no shuffles. A length with a large prime factor becomes a convolution (Bluestein's method).
// A real line of even length is packed into a complex one of half that. fft_template.h has the
// arithmetic.
#include "kernels/fft.h"

#include "kernels/copy.h"
#include "kernels/tuned/moves.h"

enum { MAX_RADIX = 31, MAX_PASSES = 64, MAX_WORK_SIZE = 8 << 20 };

typedef struct {
  double re, im;
} Root;

typedef struct {
  int64_t size;
  int count, radices[MAX_PASSES];
  const Root *roots;
} Factors;

typedef struct {
  int64_t size; // Of the complex transform.
  Factors factors;
  const Root *half_roots;             // For a packed real line, and else NULL.
  const Root *chirp, *chirp_spectrum; // For Bluestein's method, and else NULL.
} Tables;

typedef struct {
  Isa isa;
  const Fourier *fourier;
  int64_t group,
      part_size;  // The lines that are done at once; and the numbers in one array of them.
  bool is_across; // Those lines are neighbours along the inner axis, not the outer one.
  char *scratch;
} Transforming;

typedef struct {
  int64_t outer, inner, count;
} Lines;

static const Floats zeros[1];

// Between the first numbers of the lines and the rows of a matrix.
static void move_lines(const Transforming *all, Lines lines, bool is_output, int64_t numbers,
                       void *rows) {
  const Fourier *fourier = all->fourier;
  int64_t size = (int64_t)dtype_size(fourier->real_dtype),
          length = is_output ? fourier->kept : fourier->given;
  int64_t parts = (is_output ? fourier->to_real : fourier->from_real) ? 1 : 2,
          step = fourier->inner * parts;
  if (!numbers) return;
  char *array = (char *)(is_output ? fourier->output : fourier->input) +
                (lines.outer * length * step + lines.inner * parts) * size;
  int64_t line_step = all->is_across ? parts : length * step, count = lines.count;
  Copy copy =
      is_output ? copy_plan(all->isa, size, &(Shape){3, {count, numbers / parts, parts}},
                            (int64_t[]){line_step, step, 1}, (int64_t[]){1, parts * count, count})
                : copy_plan(all->isa, size, &(Shape){3, {numbers / parts, parts, count}},
                            (int64_t[]){parts * count, count, 1}, (int64_t[]){step, 1, line_step});
  copy_run(&copy, is_output ? array : rows, is_output ? rows : array);
}

#define Real float
#define NAME(name) name##_f32
#include "kernels/tuned/fft_template.h"
#undef Real
#undef NAME

#define Real double
#define NAME(name) name##_f64
#include "kernels/tuned/fft_template.h" // NOLINT(readability-duplicate-include)

// Tables.

static Root root_of_unity(int64_t power, int64_t order) {
  double angle = -2 * M_PI * (double)power / (double)order;
  if (4 * power % order) return (Root){cos(angle), sin(angle)};
  return (Root){rint(cos(angle)), rint(sin(angle))};
}

static const Root *list_roots(Arena *arena, int64_t count, int64_t order) {
  Root *roots = NEW_ARRAY(arena, Root, count);
  for (int64_t k = 0; k < count; k++) roots[k] = root_of_unity(k, order);
  return roots;
}

static bool factorise(int64_t size, int largest, Factors *factors) {
  *factors = (Factors){.size = size};
  for (; size % 4 == 0; size /= 4) factors->radices[factors->count++] = 4;
  for (int radix = 2; radix <= largest; radix++)
    for (; size % radix == 0; size /= radix) factors->radices[factors->count++] = radix;
  return size == 1;
}

static void add_chirp(Arena *arena, Tables *tables) {
  int64_t size = tables->size, padded = tables->factors.size;
  Root *chirp = NEW_ARRAY(arena, Root, size), *spectrum = NEW_ARRAY(arena, Root, padded);
  double *numbers = NEW_ARRAY(arena, double, 4 * padded);
  Parts_f64 work = {numbers, numbers + padded},
            spare = {numbers + 2 * padded, numbers + 3 * padded};
  for (int64_t k = 0, square = 0; k < size; square = (square + 2 * k++ + 1) % (2 * size)) {
    chirp[k] = root_of_unity(square, 2 * size);
    work.re[k] = work.re[(padded - k) % padded] = chirp[k].re / (double)padded;
    work.im[k] = work.im[(padded - k) % padded] = -chirp[k].im / (double)padded;
  }
  run_passes_f64(&tables->factors, 1, &work, &spare);
  for (int64_t k = 0; k < padded; k++) spectrum[k] = (Root){work.re[k], work.im[k]};
  tables->chirp = chirp, tables->chirp_spectrum = spectrum;
}

const void *LEVEL(fourier_tables)(Arena *arena, const Fourier *fourier) {
  Tables *tables = NEW(arena, Tables);
  tables->size = fourier->length;
  if ((fourier->from_real || fourier->to_real) && fourier->length % 2 == 0) {
    tables->size /= 2;
    tables->half_roots = list_roots(arena, tables->size + 1, fourier->length);
  }
  bool is_direct = factorise(tables->size, MAX_RADIX, &tables->factors);
  for (int64_t size = 2 * tables->size; !is_direct && !factorise(size, 5, &tables->factors);)
    size++;
  tables->factors.roots = list_roots(arena, tables->factors.size, tables->factors.size);
  if (!is_direct) add_chirp(arena, tables);
  return tables;
}

// Running.

static Transforming choose_groups(const Cpu *cpu, const Fourier *fourier, void *scratch) {
  int64_t size = (int64_t)dtype_size(fourier->real_dtype);
  int64_t points = ((const Tables *)fourier->tables)->factors.size + 1;
  Transforming all = {cpu->isa, fourier, .is_across = fourier->inner > 1, .scratch = scratch};
  all.group = min_int(VECTOR_SIZE / size, all.is_across ? fourier->inner : fourier->outer);
  if (4 * points * size * all.group > MAX_WORK_SIZE) all.group = 1;
  all.part_size = odd_lines(points * all.group);
  return all;
}

static int64_t group_count(const Transforming *all) {
  const Fourier *fourier = all->fourier;
  return all->is_across ? fourier->outer * divide_up(fourier->inner, all->group)
                        : divide_up(fourier->outer, all->group);
}

static int64_t work_size(const Transforming *all) {
  return 4 * all->part_size * (int64_t)dtype_size(all->fourier->real_dtype);
}

static void transform_groups(void *context, int64_t start, int64_t end, int slot) {
  const Transforming *all = context;
  const Fourier *fourier = all->fourier;
  void *scratch = all->scratch + slot * work_size(all);
  for (int64_t group = start, each = divide_up(fourier->inner, all->group); group < end; group++) {
    Lines lines = {all->is_across ? group / each : group * all->group, group % each * all->group,
                   0};
    lines.count = min_int(all->group, all->is_across ? fourier->inner - lines.inner
                                                     : fourier->outer - lines.outer);
    if (fourier->real_dtype == DT_F32)
      transform_lines_f32(all, lines, scratch);
    else
      transform_lines_f64(all, lines, scratch);
  }
}

size_t LEVEL(fourier_scratch)(const Cpu *cpu, const Fourier *fourier) {
  Transforming all = choose_groups(cpu, fourier, NULL);
  return min_int(thread_pool_size(cpu->pool), group_count(&all)) * work_size(&all);
}

void LEVEL(fourier)(const Cpu *cpu, const Fourier *fourier, void *scratch) {
  Transforming all = choose_groups(cpu, fourier, scratch);
  parallel_ranges(cpu->pool, group_count(&all), 64 * all.part_size, transform_groups, &all);
}
