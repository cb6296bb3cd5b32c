// The values that a tensor has taken on the calibration samples.
#pragma once

#include "passes/quantize/quantize.h"

// One index along the last axis.
typedef struct {
  Range range; // Holds 0.
  Range peaks; // The sums of the fourth powers of each sample's least and largest value.
  double sum;
} Channel;

typedef struct {
  float value, channel;
} Drawn;
typedef Vec(Drawn) Draws;

// Starts as all zeros.
typedef struct {
  int64_t count, samples;
  Range range; // Holds 0. Not finite if some value was not.
  // There is just one if the last axis is very long or has changed its size.
  int64_t channel_count;
  Channel *channels;
  Draws drawn; // Some of the values, which stand for all.
} Distribution;

// The two results of an exec.summarize.
void distribution_add_columns(Arena *arena, Distribution *distribution, const Tensor *columns);
void distribution_add_drawn(Arena *arena, Distribution *distribution, const Tensor *drawn,
                            int sample_count);

static inline double channel_mean(const Distribution *distribution, int64_t channel) {
  return distribution->channels[channel].sum * (double)distribution->channel_count /
         (double)distribution->count;
}
// How far a channel reaches in a sample, leaning towards the samples in which it reaches far.
Range channel_reach(const Distribution *distribution, int64_t channel);

// That of the same tensor with a positive factor on each channel.
Distribution *scaled_distribution(Arena *arena, const Distribution *distribution,
                                  const double *factors);

// The values in narrow bins (histogram.c).

typedef struct {
  double value, count;
} Bin;
typedef struct {
  Range range;
  Vec(Bin) bins;
} Histogram;

// `factors` has one for each channel, or is NULL.
Histogram histogram_of(Arena *arena, const Distribution *distribution, const double *factors);
// For a tensor whose users treat all values beyond the limits alike.
void clamp_histogram(Histogram *histogram, Range limits);
// Clips rare values where the finer steps for all others more than make up for it.
Range least_error_range(const Histogram *histogram, int bits);
// The relative L2 error of storing the values in a quantized type with one scale.
double storage_error(const Histogram *histogram, Type element);

// Whether a factor before the op's fused activation gives the same factor after it.
static inline bool has_linear_activation(const Op *op) {
  return tfl_is_unfused(op) || attr_is_string(op_attr(op, ACTIVATION), "RELU");
}
// The weights of a quantizable layer that can take a factor for each channel, or NULL
// (channel_factors.c).
Attr scalable_weights(const Op *op);
// Adapts such a layer to an input whose channels are multiplied by factors, and multiplies those of
// its result. Either may be NULL.
void scale_channels(Op *op, const double *input_factors, const double *result_factors);

// Outlier channels (smooth.c).

// The size beyond which a channel is an outlier among channels of those sizes.
double outlier_bound(Arena *arena, const double *sizes, int64_t count);
// Whether the op that makes a value, or all that use it, keep float. Both look through the ops that
// only move it.
bool is_made_in_float(Value *value);
bool is_used_in_float(const Value *value);
// Shrinks the outliers of the tensors between `layers` and the ops that keep float, and may make
// more ops keep float. `distributions` maps each activation to its own, and gets the new ones.
void smooth_outliers(Arena *arena, Ops layers, PtrMap *distributions);

// Changes the weights around the `activations`, so that their channels fill a common range and the
// function stays the same. Gives the factor of each channel, or NULL, for each (equalize.c).
double **equalize_channels(Arena *arena, Op *module, Values activations,
                           const Distribution *distributions);

// Rounds a marked layer's weights with care, and corrects its bias. `factors` are those of its
// input (rounding.c).
void round_weights(Op *layer, const Distribution *input, const double *factors);
