// Mel-frequency cepstral coefficients, in double precision as in TensorFlow.
//
// The magnitudes of a spectrum are summed into triangular bands that are evenly spaced on the mel
// scale. Neighbouring bands overlap by half, so each bin is shared between just two. The result is
// the start of the DCT-II of the sums' logarithms.
#include <math.h>

#include "runtime/kernel.h"

static const double SMALLEST_SUM = 1e-12;

typedef struct {
  int64_t band; // The one that peaks below the bin, counted from 1. The next gets the rest.
  double share;
} Bin;

typedef struct {
  const Call *call;
  int64_t band_count, coefficient_count;
  int64_t first_bin, last_bin;
  Bin *bins;
  double *cosines; // [coefficient][band]
  double *sums;    // For each thread: the bands, and a spare one at each end.
} Cepstrum;

static double mel(double hertz) { return 1127 * log1p(hertz / 700); }

static void mfcc_shape(Call *call) {
  call_expect_dtype(call, 0, DT_F32);
  call_single(call, 1);
  Ints dims = call_ranked(call, 0, 3);
  int64_t bands = param_int(call->params, "filterbank_channel_count");
  int64_t coefficients = param_int(call->params, "dct_coefficient_count");
  require(call, coefficients >= 1 && coefficients <= bands && bands <= MAX_LISTED_ELEMENTS,
          "filterbank_channel_count or dct_coefficient_count is out of range");
  double lower = param_float(call->params, "lower_frequency_limit");
  require(call, lower >= 0 && param_float(call->params, "upper_frequency_limit") > lower,
          "the limits on the frequency are out of range");
  require(call, dims.items[2] == DYNAMIC || dims.items[2] >= 2, "a spectrum needs two bins");
  call_result(call, 0, DT_F32, INTS(dims.items[0], dims.items[1], coefficients));
}

// False if the bands reach past the spectrum.
static bool place_bins(Call *call, Cepstrum *cepstrum) {
  int64_t count = call->in[0]->shape.dims[2], sample_rate = call_int(call, 1);
  require(call, sample_rate > 0, "the sample rate must be positive");
  double lower = param_float(call->params, "lower_frequency_limit");
  double upper = param_float(call->params, "upper_frequency_limit");
  double bin_hertz = 0.5 * (double)sample_rate / (double)(count - 1);
  if (upper / bin_hertz >= (double)count) return false;
  cepstrum->first_bin = (int64_t)(1.5 + lower / bin_hertz);
  cepstrum->last_bin = (int64_t)(upper / bin_hertz);
  cepstrum->bins = BUFFER(call, Bin, count);
  double start = mel(lower), spacing = (mel(upper) - start) / (double)(cepstrum->band_count + 1);
  for (int64_t i = cepstrum->first_bin; i <= cepstrum->last_bin; i++) {
    double position = (mel((double)i * bin_hertz) - start) / spacing;
    double band = fmin(fmax(floor(position), 0), (double)cepstrum->band_count);
    cepstrum->bins[i] = (Bin){(int64_t)band, band + 1 - position};
  }
  return true;
}

static void mfcc_rows(void *context, int64_t start, int64_t end, int slot) {
  const Cepstrum *cepstrum = context;
  const Tensor *spectra = cepstrum->call->in[0];
  int64_t bands = cepstrum->band_count;
  double *sums = cepstrum->sums + slot * (bands + 2);
  for (int64_t row = start; row < end; row++) {
    const float *powers = element_at(spectra, row * spectra->shape.dims[2]);
    float *results = element_at(cepstrum->call->out[0], row * cepstrum->coefficient_count);
    memset(sums, 0, (bands + 2) * sizeof *sums);
    for (int64_t i = cepstrum->first_bin; i <= cepstrum->last_bin; i++) {
      Bin bin = cepstrum->bins[i];
      double magnitude = sqrt((double)powers[i]), part = magnitude * bin.share;
      sums[bin.band] += part;
      sums[bin.band + 1] += magnitude - part;
    }
    for (int64_t i = 1; i <= bands; i++)
      sums[i] = log(sums[i] < SMALLEST_SUM ? SMALLEST_SUM : sums[i]);
    for (int64_t k = 0; k < cepstrum->coefficient_count; k++) {
      double sum = 0;
#pragma omp simd reduction(+ : sum)
      for (int64_t i = 0; i < bands; i++) sum += cepstrum->cosines[k * bands + i] * sums[i + 1];
      results[k] = (float)sum;
    }
  }
}

static void mfcc(Call *call) {
  int64_t bands = param_int(call->params, "filterbank_channel_count");
  Cepstrum cepstrum = {call, bands, .coefficient_count = call->out[0]->shape.dims[2]};
  if (!place_bins(call, &cepstrum)) { // TensorFlow and LiteRT then give zeros.
    memset(call->out[0]->data, 0, tensor_size(call->out[0]));
    return;
  }
  cepstrum.cosines = BUFFER(call, double, cepstrum.coefficient_count *bands);
  for (int64_t k = 0; k < cepstrum.coefficient_count; k++)
    for (int64_t i = 0; i < bands; i++)
      cepstrum.cosines[k * bands + i] =
          sqrt(2 / (double)bands) * cos(M_PI / (double)bands * (double)k * ((double)i + 0.5));
  cepstrum.sums = BUFFER(call, double, thread_pool_size(call->cpu->pool) * (bands + 2));
  parallel_ranges(call->cpu->pool, shape_product(&call->out[0]->shape, 0, 2),
                  64 * (cepstrum.last_bin + bands), mfcc_rows, &cepstrum);
}

const Kernel mfcc_kernels[] = {{"exec.mfcc", mfcc_shape, .run = mfcc}, {0}};
