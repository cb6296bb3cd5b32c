// Winograd's F(2, 3) and F(4, 3) along one axis: `size` outputs of a 3-tap filter come from the
// products of `size + 2` points. Each function works in place on values that lie `step` apart.
//
// F(2, 3) evaluates at 0, 1, -1 and infinity. F(4, 3) evaluates at 0, ±a, ±b and infinity with
// a = sqrt(1/2) and b = sqrt(2), which lose fewer digits than the usual 1 and 2.
#pragma once

#include "kernels/tuned/vector.h"

enum { MAX_POINTS = 6 };
static const float POINT_A = (float)M_SQRT1_2, POINT_B = (float)M_SQRT2;

INLINE void transform_weights(int size, Floats *w, int step) {
  Floats first = w[0], middle = w[step], last = w[2 * step];
  w[(size + 1) * step] = last;
  if (size == 2) {
    w[step] = (first + last + middle) * 0.5F;
    w[2 * step] = (first + last - middle) * 0.5F;
    return;
  }
  Floats even_a = first + last * 0.5F, even_b = first + last * 2;
  w[step] = (even_a + middle * POINT_A) * (-2.0F / 3);
  w[2 * step] = (even_a - middle * POINT_A) * (-2.0F / 3);
  w[3 * step] = (even_b + middle * POINT_B) * (1.0F / 6);
  w[4 * step] = (even_b - middle * POINT_B) * (1.0F / 6);
}

INLINE void transform_inputs(int size, Floats *d, int step) {
  Floats d0 = d[0], d1 = d[step], d2 = d[2 * step], d3 = d[3 * step];
  if (size == 2) {
    d[0] = d0 - d2, d[step] = d1 + d2, d[2 * step] = d2 - d1, d[3 * step] = d3 - d1;
    return;
  }
  Floats d4 = d[4 * step], d5 = d[5 * step];
  Floats even_a = d4 - d2 * 2, odd_a = d3 - d1 * 2;
  Floats even_b = d4 - d2 * 0.5F, odd_b = d3 - d1 * 0.5F;
  d[0] = d0 + d4 - d2 * 2.5F;
  d[step] = even_a + odd_a * POINT_A;
  d[2 * step] = even_a - odd_a * POINT_A;
  d[3 * step] = even_b + odd_b * POINT_B;
  d[4 * step] = even_b - odd_b * POINT_B;
  d[5 * step] = d1 + d5 - d3 * 2.5F;
}

INLINE void transform_products(int size, Floats *m, int step) {
  Floats even_a = m[step] + m[2 * step], odd_a = m[step] - m[2 * step];
  if (size == 2) {
    m[0] += even_a, m[step] = odd_a + m[3 * step];
    return;
  }
  Floats even_b = m[3 * step] + m[4 * step], odd_b = m[3 * step] - m[4 * step];
  m[0] += even_a + even_b;
  m[step] = odd_a * POINT_A + odd_b * POINT_B;
  m[2 * step] = even_a * 0.5F + even_b * 2;
  m[3 * step] = m[5 * step] + odd_a * (POINT_A / 2) + odd_b * (POINT_B * 2);
}
