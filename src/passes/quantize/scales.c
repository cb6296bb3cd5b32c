// Quantized element types for ranges and constants, and the constants' stored integers.
#include <math.h>

#include "ir/lazy.h"
#include "passes/quantize/quantize.h"

static Type with_scales(Context *context, Quantization storage, int count, const double *scales,
                        const int64_t *zero_points) {
  for (int i = 0; i < count; i++)
    if (!(scales[i] > 0 && isfinite(scales[i]))) return NULL;
  storage.expressed = type_of_dtype(context, DT_F32);
  storage.count = count;
  storage.scales = scales;
  storage.zero_points = zero_points;
  return quantized_type(context, &storage);
}

Type type_for_scale(Context *context, Quantization storage, double scale, int64_t zero_point) {
  return with_scales(context, storage, 1, &scale, &zero_point);
}

static double clamp_to(const Quantization *storage, double value) {
  static const double MOST = 0x1p62;
  double low = storage->bits < 64 ? (double)storage->min : -MOST,
         high = storage->bits < 64 ? (double)storage->max : MOST;
  return value > high ? high : value > low ? value : low;
}

Type type_for_ranges(Context *context, Quantization storage, const Range *ranges, int count,
                     bool float_scales) {
  Arena *scratch = arena_create(context->arena);
  double *scales = NEW_ARRAY(scratch, double, count);
  int64_t *zero_points = NEW_ARRAY(scratch, int64_t, count);
  for (int i = 0; i < count; i++) {
    Range range = ranges[i];
    quantization_fit(&storage, range.min, range.max, &scales[i], &zero_points[i]);
    if (!float_scales || range.min == range.max) continue;
    scales[i] = ((float)range.max - (float)range.min) / (float)(storage.max - storage.min);
    float from_min = (float)((double)storage.min - range.min / scales[i]);
    if (storage.min != -storage.max) zero_points[i] = llround(clamp_to(&storage, from_min));
  }
  Type type = with_scales(context, storage, count, scales, zero_points);
  arena_destroy(scratch);
  return type;
}

Type activation_type(Context *context, const Scheme *scheme, int axis, Range *ranges, int count) {
  static const double MARGIN = 1e-6;
  bool is_wide = scheme->bits == 16; // The kernels for 16 bits know no zero point.
  for (Range *range = ranges; range < ranges + count; range++) {
    if (!isfinite(range->max - range->min)) return NULL;
    *range = (Range){fmin(range->min, 0), fmax(range->max, 0)};
    if (is_wide) *range = symmetric(*range);
    if (range->max - range->min < MARGIN)
      *range = (Range){range->min - MARGIN, range->max + MARGIN};
    if (is_wide && scheme->exact) range->min *= 32768.0 / 32767;
  }
  Quantization storage = quantization_storage(scheme->is_signed, scheme->bits);
  storage.axis = axis;
  return type_for_ranges(context, storage, ranges, count, scheme->float_scales);
}

// How a constant's elements fall into channels: runs of `run` take the `count` channels in turn.
typedef struct {
  int64_t elements, run;
  int count;
} Channels;

// A splat has one element, unless its channels differ.
static Channels channels_of(Attr constant, int axis) {
  Type type = constant->type;
  if (axis == PER_TENSOR) {
    int64_t elements = constant->is_splat ? 1 : dense_count(constant);
    return (Channels){elements, elements, 1};
  }
  return (Channels){dense_count(constant),
                    dims_product(SUBLIST(type->dims, axis + 1, type->rank - axis - 1)),
                    (int)type_dim(type, axis)};
}

static bool has_channels(Attr constant, int axis) {
  return axis == PER_TENSOR ||
         (axis < constant->type->rank && dense_count(constant) > 0 &&
          type_dim(constant->type, axis) <= MAX_LISTED_ELEMENTS &&
          (!constant->is_splat || dense_count(constant) <= 256 * (int64_t)MAX_LISTED_ELEMENTS));
}

// Reads the runs of a constant a piece at a time, so that a lazy or mapped one is never in memory
// as a whole.
enum { PIECE = 16 << 10 };
typedef struct {
  Attr constant;
  Channels channels;
  int64_t start, count; // Of the present part of a run.
  int channel;
  const float *values;
  float piece[PIECE];
} RunReader;

static bool read_run(RunReader *reader) {
  Channels channels = reader->channels;
  int64_t start = reader->start += reader->count;
  if (start >= channels.elements) return false;
  if (start % PIECE == 0)
    dense_read(reader->constant, start, min_int(PIECE, channels.elements - start), reader->piece);
  reader->count = min_int(channels.run - start % channels.run, PIECE - start % PIECE);
  reader->channel = (int)(start / channels.run % channels.count);
  reader->values = reader->piece + start % PIECE;
  return true;
}

static void measure_channels(Attr constant, Channels channels, Range *ranges) {
  for (RunReader run = {.constant = constant, .channels = channels}; read_run(&run);) {
    float low = 0, high = 0;
    int has_nan = 0;
#pragma omp simd reduction(min : low) reduction(max : high) reduction(| : has_nan)
    for (int64_t i = 0; i < run.count; i++) {
      float value = run.values[i];
      low = value < low ? value : low;
      high = value > high ? value : high;
      has_nan |= isnan(value) != 0;
    }
    ranges[run.channel] =
        joined_ranges(ranges[run.channel], (Range){low, has_nan ? INFINITY : high});
  }
}

Range range_of_constant(Attr constant) {
  Range range = {0};
  measure_channels(constant, channels_of(constant, PER_TENSOR), &range);
  return range;
}

Type type_for_constant(Attr constant, Quantization storage, bool is_symmetric, bool float_scales) {
  if (!constant || dense_dtype(constant) != DT_F32 || !has_channels(constant, storage.axis))
    return NULL;
  Arena *scratch = arena_create(constant->context->arena);
  Channels channels = channels_of(constant, storage.axis);
  Range *ranges = NEW_ARRAY(scratch, Range, channels.count);
  measure_channels(constant, channels, ranges);
  for (int i = 0; is_symmetric && i < channels.count; i++) ranges[i] = symmetric(ranges[i]);
  Type type = type_for_ranges(constant->context, storage, ranges, channels.count, float_scales);
  arena_destroy(scratch);
  return type;
}

Type type_for_weights(Attr constant, int bits, int axis, bool float_scales) {
  Quantization storage = quantization_for_bits(true, bits, true);
  storage.axis = axis;
  if (!constant) return NULL;
  Context *context = constant->context;
  Attr *known = attr_derived_from(
      context,
      ATTR_LIST(constant, attr_int_vector(context, DT_I64, INTS(bits, axis, float_scales))));
  if (*known) return (*known)->type;
  Type type = type_for_constant(constant, storage, true, float_scales);
  if (type) *known = attr_type(type);
  return type;
}

// The first element of a channel that is no whole number of steps, looking from `start`; or -1.
static int64_t off_grid(const float *values, Channels channels, int channel, double step,
                        int64_t start) {
  int64_t size = channels.elements / channels.count;
  for (int64_t tried = 0, i = start; tried < size; tried++, i = (i + 1) % size) {
    int64_t run = i / channels.run * channels.count + channel;
    double steps = values[run * channels.run + i % channels.run] / step;
    if (fabs(steps - (double)round_half_away(steps)) > 1e-3) return i;
  }
  return -1;
}

Type with_trained_steps(Type element, Attr weights) {
  if (!element || weights->is_splat) return element;
  Quantization form = quantization_of(element);
  Channels channels = channels_of(weights, form.axis);
  Arena *scratch = arena_create(weights->context->arena);
  double *scales = arena_copy(scratch, form.scales, form.count * sizeof(double));
  for (int channel = 0; channel < form.count && channels.elements; channel++) {
    int64_t misfit = 0;
    for (int64_t steps = form.max; steps > 0 && misfit >= 0; steps--) {
      double step = form.scales[channel] * (double)form.max / (double)steps;
      misfit = off_grid(dense_data(weights), channels, channel, step, misfit);
      if (misfit < 0) scales[channel] = step;
    }
  }
  form.scales = scales;
  element = quantized_type(weights->context, &form);
  arena_destroy(scratch);
  return element;
}

Type type_for_bias(Type first, Type second, double factor, int rank, int bits) {
  Quantization a = quantization_of(first),
               b = second ? quantization_of(second)
                          : (Quantization){.count = 1, .scales = (double[]){1}};
  if (a.count > 1 && b.count > 1 && a.count != b.count) return NULL;
  int count = (int)max_int(a.count, b.count);
  Arena *scratch = arena_create(first->context->arena);
  double *scales = NEW_ARRAY(scratch, double, count);
  for (int i = 0; i < count; i++)
    scales[i] = a.scales[i % a.count] * b.scales[i % b.count] * factor;
  Quantization storage = quantization_storage(true, bits);
  if (count > 1) storage.axis = rank > 1 ? rank - 1 : 0;
  Type type =
      with_scales(first->context, storage, count, scales, NEW_ARRAY(scratch, int64_t, count));
  arena_destroy(scratch);
  return type;
}

Type with_signedness(Type element, bool is_signed) {
  Quantization old = quantization_of(element), new = old;
  int64_t shift = quantization_storage(is_signed, old.bits).min -
                  quantization_storage(old.is_signed, old.bits).min;
  Arena *scratch = arena_create(element->context->arena);
  int64_t *zero_points = NEW_ARRAY(scratch, int64_t, old.count);
  for (int i = 0; i < old.count; i++) zero_points[i] = old.zero_points[i] + shift;
  new.is_signed = is_signed;
  new.min += shift;
  new.max += shift;
  new.zero_points = zero_points;
  Type type = quantized_type(element->context, &new);
  arena_destroy(scratch);
  return type;
}

// A splat stays one if all channels are quantized alike.
static bool split_into_channels(Attr constant, const Quantization *form, Channels *channels) {
  bool is_alike = constant->is_splat;
  for (int i = 1; is_alike && i < form->count; i++)
    is_alike = form->zero_points[i] == form->zero_points[0] && form->scales[i] == form->scales[0];
  int axis = is_alike || form->count == 1 ? PER_TENSOR : form->axis;
  if (!has_channels(constant, axis)) return false;
  *channels = channels_of(constant, axis);
  return axis == PER_TENSOR || channels->count == form->count;
}

static Attr constant_of(Type type, Channels channels, const void *data) {
  return channels.elements == 1 ? attr_splat(type, data) : attr_dense(type, data);
}

// What the general loop gives for signed bytes with no zero point, in a form that is vectorised.
static void round_to_bytes(const Quantization *form, double scale, const RunReader *run,
                           int8_t *bytes) {
  const double low = (double)form->min, high = (double)form->max;
  const float *values = run->values;
#pragma omp simd
  for (int64_t i = 0; i < run->count; i++) {
    double steps = values[i] / scale;
    steps = steps > low ? steps : low;
    steps = steps < high ? steps : high;
    // Adding a whole half would round the number just below it up to 1.
    bytes[i] = (int8_t)(int)(steps + copysign(0x1.fffffffffffffp-2, steps));
  }
}

static void store_run(const Quantization *form, bool float_scales, DType dtype,
                      const RunReader *run, void *data) {
  double scale = form->scales[run->channel], zero = (double)form->zero_points[run->channel];
  if (form->bits == 8 && form->is_signed && zero == 0 && !float_scales) {
    round_to_bytes(form, scale, run, (int8_t *)data + run->start);
    return;
  }
  int64_t most = quantization_storage(true, form->bits).max;
  for (int64_t i = 0; i < run->count; i++) {
    float value = run->values[i];
    double steps = float_scales ? roundf(value / (float)scale) : value / scale;
    int64_t stored = round_half_away(clamp_to(form, steps + zero));
    store_int(dtype, data, run->start + i, stored > most ? stored - 2 * (most + 1) : stored);
  }
}

Attr quantize_constant(Attr reals, Type element, bool float_scales) {
  Context *context = reals->context;
  Quantization form = quantization_of(element);
  Channels channels;
  if (dense_dtype(reals) != DT_F32 || !split_into_channels(reals, &form, &channels)) return NULL;
  Attr *stored = attr_derived_from(
      context, ATTR_LIST(reals, attr_type(element), attr_bool(context, float_scales)));
  if (*stored) return *stored;
  Type integer = type_integer(context, form.bits, SIGNLESS);
  DType dtype = storage_dtype(integer);
  Arena *scratch = arena_create(context->arena);
  void *data = arena_alloc_data(scratch, (size_t)channels.elements * dtype_size(dtype));
  for (RunReader run = {.constant = reals, .channels = channels}; read_run(&run);)
    store_run(&form, float_scales, dtype, &run, data);
  *stored = constant_of(type_with_element(reals->type, integer), channels, data);
  arena_destroy(scratch);
  return *stored;
}

Attr dequantize_constant(Attr stored, Type element) {
  Quantization form = quantization_of(element);
  Channels channels;
  if (!attr_is(stored, ATTR_DENSE) || !dtype_is_integer(dense_dtype(stored)) ||
      !split_into_channels(stored, &form, &channels))
    return NULL;
  Arena *scratch = arena_create(stored->context->arena);
  float *values = NEW_ARRAY(scratch, float, channels.elements);
  for (int64_t i = 0; i < channels.elements; i++) {
    int64_t channel = i / channels.run % channels.count, integer = dense_int(stored, i);
    if (!form.is_signed && integer < 0) integer += (int64_t)1 << form.bits;
    values[i] = (float)(form.scales[channel] * (double)(integer - form.zero_points[channel]));
  }
  Type type = type_with_element(stored->type, type_of_dtype(stored->context, DT_F32));
  Attr result = constant_of(type, channels, values);
  arena_destroy(scratch);
  return result;
}
