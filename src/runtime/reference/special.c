#include "runtime/reference/special.h"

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
