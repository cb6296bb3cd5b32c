// Special functions that the C library lacks. Outside its domain each gives NaN.
#pragma once

double special_sigmoid(double x);
double special_softplus(double x);
double special_erfinv(double x);
double special_lgamma(double x);
double special_digamma(double x);
// The modified Bessel functions of the first kind, times exp(-|x|).
double special_bessel_i0e(double x);
double special_bessel_i1e(double x);
// Those of the second kind, times exp(x).
double special_bessel_k0e(double x);
double special_bessel_k1e(double x);
double special_dawson(double x);
// The exponential integral Ei, of a number that is not negative.
double special_expint(double x);
double special_fresnel_cos(double x);
double special_fresnel_sin(double x);
// The dilogarithm of 1 - x.
double special_spence(double x);
// How a sample `x` of the gamma distribution moves with its shape `a`, if its quantile stays.
double special_gamma_sample_grad(double a, double x);
// The regularised incomplete gamma functions, lower and upper, and the beta function.
double special_igamma(double a, double x);
double special_igammac(double a, double x);
double special_betainc(double a, double b, double x);
// Hurwitz's: the sum of (q + k)^-x over k from 0.
double special_zeta(double x, double q);
