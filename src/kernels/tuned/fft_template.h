// The transform on one type. The file that includes this has defined `Real` and NAME().
//
// The work is an array [size, lines] for the real parts and another for the imaginary ones, so
// every inner loop runs along several lines, or along butterflies that share their twiddles.
// NOLINTBEGIN(bugprone-macro-parentheses)

typedef struct {
  Real *re, *im;
} NAME(Parts);
#define Parts NAME(Parts)
#define Vector NAME(Vector)
typedef Real Vector __attribute__((vector_size(sizeof(Floats))));

INLINE Vector NAME(load)(const Real *from, int64_t left) {
  return (Vector)v_load_part((const float *)from, left * (int64_t)sizeof(Real) / 4);
}
INLINE void NAME(store)(Real *to, Vector x, int64_t left) {
  v_store_part((float *)to, (Floats)x, left * (int64_t)sizeof(Real) / 4);
}
#define WIDTH ((int64_t)(sizeof(Floats) / sizeof(Real)))

// The transform of `radix` points, in place. `roots` are the powers of its root of unity.
INLINE void NAME(butterfly)(int radix, const Root *roots, int64_t root_step, Vector *re,
                            Vector *im) {
  if (radix == 2) {
    Vector difference_re = re[0] - re[1], difference_im = im[0] - im[1];
    re[0] += re[1], im[0] += im[1], re[1] = difference_re, im[1] = difference_im;
    return;
  }
  if (radix == 4) {
    Vector even_re = re[0] + re[2], even_im = im[0] + im[2], odd_re = re[1] + re[3],
           odd_im = im[1] + im[3];
    Vector first_re = re[0] - re[2], first_im = im[0] - im[2], turned_re = im[1] - im[3],
           turned_im = re[3] - re[1];
    re[0] = even_re + odd_re, im[0] = even_im + odd_im, re[2] = even_re - odd_re,
    im[2] = even_im - odd_im;
    re[1] = first_re + turned_re, im[1] = first_im + turned_im;
    re[3] = first_re - turned_re, im[3] = first_im - turned_im;
    return;
  }
  // An odd one pairs the points j and radix - j, whose roots are conjugates.
  Vector sum_re[MAX_RADIX / 2], sum_im[MAX_RADIX / 2], rest_re[MAX_RADIX / 2],
      rest_im[MAX_RADIX / 2];
  Vector first_re = re[0], first_im = im[0];
  _Pragma("GCC unroll 3") for (int j = 0; j < radix / 2; j++) {
    sum_re[j] = re[j + 1] + re[radix - 1 - j], sum_im[j] = im[j + 1] + im[radix - 1 - j];
    rest_re[j] = re[j + 1] - re[radix - 1 - j], rest_im[j] = im[j + 1] - im[radix - 1 - j];
    re[0] += sum_re[j], im[0] += sum_im[j];
  }
  _Pragma("GCC unroll 3") for (int k = 1; k <= radix / 2; k++) {
    Vector even_re = first_re, even_im = first_im, odd_re = {0}, odd_im = {0};
    _Pragma("GCC unroll 3") for (int j = 0, power = k; j < radix / 2; j++) {
      Real cosine = (Real)roots[power * root_step].re, sine = (Real)roots[power * root_step].im;
      even_re += sum_re[j] * cosine, even_im += sum_im[j] * cosine;
      odd_re -= rest_im[j] * sine, odd_im += rest_re[j] * sine;
      power += power + k < radix ? k : k - radix;
    }
    re[k] = even_re + odd_re, im[k] = even_im + odd_im;
    re[radix - k] = even_re - odd_re, im[radix - k] = even_im - odd_im;
  }
}

// One pass of Stockham's autosort method. `span` transforms lie interleaved, each of `lines` lines.
INLINE void NAME(pass)(int radix, const Factors *factors, int64_t span, int64_t lines, Parts from,
                       Parts to) {
  const int64_t count = factors->size / span / radix, run = span * lines;
  const Root *roots = factors->roots;
  for (int64_t p = 0; p < count; p++) {
    Real cosines[MAX_RADIX], sines[MAX_RADIX];
    _Pragma("GCC unroll 5") for (int k = 1; k < radix; k++) cosines[k] =
        (Real)roots[p * k * span].re,
                                                            sines[k] = (Real)roots[p * k * span].im;
    for (int64_t q = 0; q < run; q += WIDTH) {
      Vector re[MAX_RADIX], im[MAX_RADIX];
      _Pragma("GCC unroll 5") for (int k = 0; k < radix; k++) {
        re[k] = NAME(load)(from.re + (p + k * count) * run + q, run - q);
        im[k] = NAME(load)(from.im + (p + k * count) * run + q, run - q);
      }
      NAME(butterfly)(radix, roots, count * span, re, im);
      _Pragma("GCC unroll 5") for (int k = 0; k < radix; k++) {
        int64_t at = (p * radix + k) * run + q;
        NAME(store)(to.re + at, k ? re[k] * cosines[k] - im[k] * sines[k] : re[0], run - q);
        NAME(store)(to.im + at, k ? re[k] * sines[k] + im[k] * cosines[k] : im[0], run - q);
      }
    }
  }
}

// The result is in `*work`, which may have changed places with `*spare`.
static void NAME(run_passes)(const Factors *factors, int64_t lines, Parts *work, Parts *spare) {
  for (int64_t i = 0, span = 1; i < factors->count; span *= factors->radices[i++]) {
    Parts from = *work, to = *spare;
    switch (factors->radices[i]) {
    case 2: NAME(pass)(2, factors, span, lines, from, to); break;
    case 3: NAME(pass)(3, factors, span, lines, from, to); break;
    case 4: NAME(pass)(4, factors, span, lines, from, to); break;
    case 5: NAME(pass)(5, factors, span, lines, from, to); break;
    default: NAME(pass)(factors->radices[i] | 1, factors, span, lines, from, to); break;
    }
    *work = to, *spare = from;
  }
}

static void NAME(multiply)(Parts x, const Root *factors, int64_t count, int64_t lines) {
  for (int64_t k = 0; k < count; k++) {
    Real cosine = (Real)factors[k].re, sine = (Real)factors[k].im;
    for (int64_t q = k * lines, end = q + lines; q < end; q += WIDTH) {
      Vector re = NAME(load)(x.re + q, end - q), im = NAME(load)(x.im + q, end - q);
      NAME(store)(x.re + q, re * cosine - im * sine, end - q);
      NAME(store)(x.im + q, re * sine + im * cosine, end - q);
    }
  }
}

// Exchanging the parts of the input and of the output makes a transform its inverse.
INLINE Parts NAME(exchanged)(Parts x) { return (Parts){x.im, x.re}; }

static void NAME(transform)(const Tables *tables, int64_t lines, Parts *work, Parts *spare) {
  if (tables->chirp) {
    int64_t padding = (tables->factors.size - tables->size) * lines * (int64_t)sizeof(Real);
    NAME(multiply)(*work, tables->chirp, tables->size, lines);
    memset(work->re + tables->size * lines, 0, padding),
        memset(work->im + tables->size * lines, 0, padding);
    NAME(run_passes)(&tables->factors, lines, work, spare);
    NAME(multiply)(*work, tables->chirp_spectrum, tables->factors.size, lines);
    *work = NAME(exchanged)(*work);
  }
  NAME(run_passes)(&tables->factors, lines, work, spare);
  if (!tables->chirp) return;
  *work = NAME(exchanged)(*work);
  NAME(multiply)(*work, tables->chirp, tables->size, lines);
}

// Between the spectrum of a real line and that of its even and odd points as one complex line. From
// `x` to `y`: `sign` is -1 towards the first, and 1 towards the second.
static void NAME(untangle)(const Tables *tables, int64_t lines, Real sign, Parts x, Parts y) {
  const int64_t size = tables->size;
  for (int64_t k = 0; k <= size; k++) {
    int64_t own = (k == size && sign < 0 ? 0 : k) * lines,
            mirror = (k || sign > 0 ? size - k : 0) * lines;
    Real cosine = (Real)tables->half_roots[k].re * sign / 2,
         sine = (Real)tables->half_roots[k].im / -2;
    for (int64_t q = 0; q < lines; q += WIDTH) {
      Vector a = NAME(load)(x.re + own + q, lines - q), b = NAME(load)(x.im + own + q, lines - q);
      Vector c = NAME(load)(x.re + mirror + q, lines - q),
             d = NAME(load)(x.im + mirror + q, lines - q);
      NAME(store)(y.re + k * lines + q, (a + c) / 2 - (b + d) * cosine - (a - c) * sine, lines - q);
      NAME(store)(y.im + k * lines + q, (b - d) / 2 + (a - c) * cosine - (b + d) * sine, lines - q);
    }
  }
}

// Makes a whole spectrum of the first half of a real line's.
static void NAME(mirror)(int64_t length, int64_t lines, Parts x) {
  for (int64_t k = length / 2 + 1; k < length; k++)
    for (int64_t q = 0; q < lines; q++) {
      x.re[k * lines + q] = x.re[(length - k) * lines + q];
      x.im[k * lines + q] = -x.im[(length - k) * lines + q];
    }
}

// The lines go from the input to the work, through the transform, and to the output. On the way
// they are [numbers, lines] in `rows`, where a complex number takes two rows.
static void NAME(transform_lines)(const Transforming *all, Lines lines, Real *scratch) {
  const Fourier *fourier = all->fourier;
  const Tables *tables = fourier->tables;
  const int64_t count = lines.count, size = tables->size, room = all->part_size,
                row_size = count * sizeof(Real);
  Parts work = {scratch, scratch + room}, spare = {scratch + 2 * room, scratch + 3 * room};
  const bool is_packed = tables->half_roots, has_pairs = is_packed || !fourier->from_real;
  int64_t given =
      min_int(fourier->given, fourier->to_real ? fourier->length / 2 + 1 : fourier->length);
  int64_t numbers = fourier->from_real ? given : 2 * given;
  move_lines(all, lines, false, numbers, spare.re);
  for (int64_t k = 0; k < size + (is_packed && fourier->to_real); k++)
    for (int part = 0; part < 2; part++) {
      int64_t row = has_pairs ? 2 * k + part : part ? numbers : k;
      bool is_ignored = fourier->to_real && part && (!k || 2 * k == fourier->length);
      char *to = (char *)((part ? work.im : work.re) + k * count);
      move_run(
          to, row < numbers && !is_ignored ? (char *)(spare.re + row * count) : (const char *)zeros,
          row_size);
    }

  Parts other = work;
  if (fourier->to_real && is_packed)
    NAME(untangle)(tables, count, 1, work, spare), work = spare, spare = other;
  if (fourier->to_real && !is_packed) NAME(mirror)(size, count, work);
  if (fourier->is_inverse) work = NAME(exchanged)(work);
  NAME(transform)(tables, count, &work, &spare);
  if (fourier->is_inverse) work = NAME(exchanged)(work);
  other = work;
  if (fourier->from_real && is_packed)
    NAME(untangle)(tables, count, -1, work, spare), work = spare, spare = other;

  Real *rows = spare.re < spare.im ? spare.re : spare.im,
       scale = fourier->is_inverse ? 1 / (Real)size : 1;
  const int shift = is_packed || !fourier->to_real;
  numbers = fourier->to_real ? fourier->kept : 2 * fourier->kept;
  for (int64_t row = 0; row < numbers; row++)
    for (int64_t q = 0; q < count; q += WIDTH) {
      const Real *from = (row & shift ? work.im : work.re) + (row >> shift) * count;
      NAME(store)(rows + row * count + q, NAME(load)(from + q, count - q) * scale, count - q);
    }
  move_lines(all, lines, true, numbers, rows);
}

#undef Parts
#undef Vector
#undef WIDTH
// NOLINTEND(bugprone-macro-parentheses)
