#include "runtime/reference/special.h"

#include <complex.h>
#include <float.h>
#include <math.h>
#include <stdbool.h>

enum { MAX_TERMS = 20000 };

// B(2), B(4), and so on.
static const double bernoulli[] = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                   5.0 / 66, -691.0 / 2730, 7.0 / 6};
enum { BERNOULLI_COUNT = sizeof bernoulli / sizeof bernoulli[0], ASYMPTOTIC_FROM = 12 };

double special_sigmoid(double x) { return 1 / (1 + exp(-x)); }
double special_softplus(double x) { return x > 0 ? x + log1p(exp(-x)) : log1p(exp(x)); }
double special_lgamma(double x) { return lgamma_r(x, &(int){0}); }

// Winitzki's approximation, and then Halley's method.
double special_erfinv(double x) {
  double size = fabs(x);
  if (!(size < 1)) return size == 1 ? copysign(INFINITY, x) : NAN;
  double logarithm = log1p(-size) + log1p(size), middle = 2 / (M_PI * 0.147) + logarithm / 2;
  double y = sqrt(fmax(sqrt(middle * middle - logarithm / 0.147) - middle, 0));
  for (int i = 0; i < 4; i++) {
    double miss = size < 0.5 ? erf(y) - size : 1 - size - erfc(y);
    y -= miss / (M_2_SQRTPI * exp(-y * y) + y * miss);
  }
  return copysign(y, x);
}

double special_digamma(double x) {
  if (x <= 0)
    return x == floor(x) ? NAN : special_digamma(1 - x) - M_PI / tan(M_PI * (x - rint(x)));
  double sum = 0;
  while (x < ASYMPTOTIC_FROM) sum -= 1 / x++;
  for (int k = 1; k <= BERNOULLI_COUNT; k++) sum -= bernoulli[k - 1] / (2 * k * pow(x, 2 * k));
  return sum + log(x) - 0.5 / x;
}

// By the power series for a small x, and by the asymptotic one for a large x.
static double scaled_bessel(int order, double x) {
  bool is_small = x < 25;
  double term = !is_small ? 1 / sqrt(2 * M_PI * x) : exp(-x) * (order ? x / 2 : 1), sum = term;
  for (int k = 1; k < 100 && fabs(term) > DBL_EPSILON * sum; k++) {
    term *= is_small ? x * x / (4.0 * k * (k + order))
                     : ((2.0 * k - 1) * (2.0 * k - 1) - 4 * order) / (8 * k * x);
    sum += term;
  }
  return sum;
}

double special_bessel_i0e(double x) { return scaled_bessel(0, fabs(x)); }
double special_bessel_i1e(double x) { return copysign(scaled_bessel(1, fabs(x)), x); }

static const double euler_gamma = 0.57721566490153286;

// By the power series up to 2. Beyond, it is the integral over u > 0 of
// 2 exp(-u^2) (1 + order u^2 / x) / sqrt(u^2 + 2 x), for which the trapezoid rule converges fast.
static double scaled_bessel_k(int order, double x) {
  if (!(x > 0)) return x == 0 ? INFINITY : NAN;
  double sum = 0;
  if (x > 2) {
    const double step = 0.3125;
    for (int i = 0; i < 21; i++) {
      double square = i * step * i * step;
      sum += (i ? 2 : 1) * exp(-square) * (1 + order * square / x) / sqrt(square + 2 * x);
    }
    return sum * step;
  }
  double term = order ? x / 2 : -1, factor = log(x / 2) + euler_gamma - order / 2.0;
  for (int k = 1; k < 16; k++) {
    sum += term * factor;
    term *= x * x / (4.0 * k * (k + order));
    factor -= (1.0 / k + 1.0 / (k + order)) / 2;
  }
  return (sum + order / x) * exp(x);
}

double special_bessel_k0e(double x) { return scaled_bessel_k(0, x); }
double special_bessel_k1e(double x) { return scaled_bessel_k(1, x); }

// These two take the power series, whose terms have one sign, until the asymptotic one is as good.

double special_dawson(double x) {
  double square = x * x, term = 1, sum = 1;
  if (square < 40) {
    for (int n = 1; term > DBL_EPSILON * sum; n++) sum += (term *= square / n) / (2 * n + 1);
    return x * exp(-square) * sum;
  }
  for (int n = 1; n < 40 && term > DBL_EPSILON; n++) sum += term *= (n - 0.5) / square;
  return sum / (2 * x);
}

double special_expint(double x) {
  double term = 1, sum = 0;
  if (x < 40) {
    for (int n = 1; term > DBL_EPSILON * sum; n++) sum += (term *= x / n) / n;
    return euler_gamma + log(x) + sum;
  }
  for (int n = 1; n < 40 && term > DBL_EPSILON; n++) sum += term *= n / x;
  return isinf(x) ? x : exp(x) / x * (1 + sum);
}

// C + i S: by the power series up to 2, and beyond by the continued fraction of erfc.
static double complex fresnel(double x) {
  double size = fabs(x), angle = M_PI_2 * x * x;
  double complex sum = x, term = x;
  if (size <= 2) {
    for (int n = 1; n < 40; n++) sum += (term *= I * angle / n) / (2 * n + 1);
    return sum;
  }
  if (!(size < 1e15)) return (isnan(x) ? x : copysign(0.5, x)) * (1 + I);
  double complex z = (1 - I) * size / M_2_SQRTPI, tail = z;
  for (int n = 8 + (int)(300 / (x * x)); n; n--)
    tail = z + n / 2.0 * conj(tail) / creal(tail * conj(tail));
  return copysign(0.5, x) * (1 + I) * (1 - cexp(I * angle) * M_2_SQRTPI / 2 / tail);
}

double special_fresnel_cos(double x) { return creal(fresnel(x)); }
double special_fresnel_sin(double x) { return cimag(fresnel(x)); }

// Two reflections lead to [0.5, 2], where a series in the logarithm has Bernoulli's numbers.
double special_spence(double x) {
  if (!(x > 0)) return x == 0 ? M_PI * M_PI / 6 : NAN;
  double u = -log(x), term = u, sum = u - u * u / 4;
  if (x > 2) return -u * u / 2 - special_spence(1 / x);
  if (x < 0.5) return M_PI * M_PI / 6 + u * log1p(-x) - special_spence(1 - x);
  for (int k = 1; k <= BERNOULLI_COUNT; k++)
    sum += bernoulli[k - 1] * (term *= u * u / (2 * k * (2 * k + 1)));
  return sum;
}

// Lentz's method for 1 / (b0 + a1 / (b1 + a2 / (b2 + ...))).
typedef struct {
  double value, c, d;
} Fraction;

static double away_from_zero(double x) { return fabs(x) < 1e-300 ? 1e-300 : x; }

static Fraction fraction_start(double b0) {
  return (Fraction){1 / away_from_zero(b0), 1e300, 1 / away_from_zero(b0)};
}

// Returns whether the term still mattered.
static bool fraction_extend(Fraction *fraction, double a, double b) {
  fraction->d = 1 / away_from_zero(b + a * fraction->d);
  fraction->c = away_from_zero(b + a / fraction->c);
  fraction->value *= fraction->c * fraction->d;
  return fabs(fraction->c * fraction->d - 1) > DBL_EPSILON;
}

static double incomplete_gamma(double a, double x, bool is_upper) {
  if (!(a > 0 && x >= 0)) return NAN;
  if (x == 0 || isinf(x)) return (x == 0) == is_upper;
  double front = exp(a * log(x) - x - special_lgamma(a));
  if (x < a + 1) {
    double term = 1 / a, sum = term;
    for (int n = 1; n < MAX_TERMS && term > DBL_EPSILON * sum; n++) sum += term *= x / (a + n);
    return is_upper ? 1 - front * sum : front * sum;
  }
  Fraction fraction = fraction_start(x + 1 - a);
  for (int n = 1; n < MAX_TERMS; n++)
    if (!fraction_extend(&fraction, n * (a - n), x + 2 * n + 1 - a)) break;
  return is_upper ? front * fraction.value : 1 - front * fraction.value;
}

double special_igamma(double a, double x) { return x == 0 ? 0 : incomplete_gamma(a, x, false); }
double special_igammac(double a, double x) { return incomplete_gamma(a, x, true); }

// The series and the fraction of `incomplete_gamma`, differentiated term by term.
double special_gamma_sample_grad(double a, double x) {
  if (!(a > 0 && x >= 0) || isinf(x)) return NAN;
  if (x == 0) return 0;
  double front_slope = log(x) - special_digamma(a);
  if (x < a + 1) {
    double term = 1 / a, sum = term, rate = front_slope - term, slope = term * rate;
    for (int n = 1; n < MAX_TERMS && term > DBL_EPSILON * sum; n++) {
      sum += term *= x / (a + n);
      slope += term * (rate -= 1 / (a + n));
    }
    return -x * slope;
  }
  int n = 1;
  for (Fraction fraction = fraction_start(x + 1 - a); n < MAX_TERMS; n++)
    if (!fraction_extend(&fraction, n * fmax(fabs(a - n), 1) * (a < n ? -1 : 1), x + 2 * n + 1 - a))
      break;
  n += 8;
  double tail = x + 2 * n + 1 - a, slope = -1;
  for (; n; n--) {
    slope = -1 + n * (1 - (a - n) * slope / tail) / tail;
    tail = x + 2 * n - 1 - a + n * (a - n) / tail;
  }
  return x * (front_slope - slope / tail) / tail;
}

static double beta_fraction(double a, double b, double x) {
  Fraction fraction = fraction_start(1);
  for (int m = 0; m < MAX_TERMS; m++) {
    double base = a + 2 * m;
    if (m) fraction_extend(&fraction, m * (b - m) * x / ((base - 1) * base), 1);
    if (!fraction_extend(&fraction, -(a + m) * (a + b + m) * x / (base * (base + 1)), 1)) break;
  }
  double log_beta = special_lgamma(a) + special_lgamma(b) - special_lgamma(a + b);
  return exp(a * log(x) + b * log1p(-x) - log_beta) * fraction.value / a;
}

double special_betainc(double a, double b, double x) {
  if (!(a > 0 && b > 0 && x >= 0 && x <= 1)) return NAN;
  if (x == 0 || x == 1) return x;
  return x < (a + 1) / (a + b + 2) ? beta_fraction(a, b, x) : 1 - beta_fraction(b, a, 1 - x);
}

// The first terms one by one, and the rest by the Euler-Maclaurin formula.
double special_zeta(double x, double q) {
  if (!(x > 1)) return x == 1 ? INFINITY : NAN;
  if (q <= 0 && q == floor(q)) return fmod(x, 2) == 0 ? INFINITY : NAN;
  if ((q <= 0 && x != floor(x)) || q < -MAX_TERMS) return NAN;
  double sum = 0;
  for (int k = 0; k < ASYMPTOTIC_FROM || q < ASYMPTOTIC_FROM; k++) sum += pow(q++, -x);
  double last = pow(q, -x), factor = x * last / (2 * q);
  sum += pow(q, 1 - x) / (x - 1) + last / 2;
  for (int k = 1; k <= BERNOULLI_COUNT; k++) {
    sum += bernoulli[k - 1] * factor;
    factor *= (x + 2 * k - 1) * (x + 2 * k) / ((2 * k + 1) * (2 * k + 2) * q * q);
  }
  return sum;
}
