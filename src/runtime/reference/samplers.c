// Rejection samplers. Each sample has its own stretch of the counter, and takes its numbers in
// TensorFlow's order, so equal seeds give its values.
#include "base/limits.h"
#include "base/map.h"
#include "runtime/reference/numbers.h"
#include "runtime/reference/philox.h"
#include "runtime/reference/special.h"

// A sampler whose parameters are valid accepts long before, and any other gives NaN.
enum { MAX_ATTEMPTS = 1000, MAX_PARAMETERS = 4 };

// Each block's numbers are used from the last to the first.
typedef struct {
  Philox philox;
  double uniforms[2], normals[2];
  int uniforms_left, normals_left;
} Source;

static double uniform(Source *source) {
  if (!source->uniforms_left)
    while (source->uniforms_left < 2)
      source->uniforms[source->uniforms_left++] = next_uniform(&source->philox, DT_F64);
  return source->uniforms[--source->uniforms_left];
}

static double normal(Source *source) {
  if (!source->normals_left) {
    next_normals(&source->philox, DT_F64, source->normals);
    source->normals_left = 2;
  }
  return source->normals[--source->normals_left];
}

static void skip_to(Source *source, int64_t index, int blocks) {
  source->philox.counter += (unsigned __int128)index * blocks;
}

// Marsaglia and Tsang's method (2000).
static double sample_gamma(Source *source, int64_t index, const double *parameters) {
  double alpha = parameters[0];
  skip_to(source, index, BLOCKS_PER_ELEMENT);
  if (alpha == 1) return -log(1 - uniform(source));
  double d = alpha + (alpha < 1 ? 2.0 / 3 : -1.0 / 3), c = 1.0 / 3 / sqrt(d);
  for (int attempt = 0; attempt < MAX_ATTEMPTS && d > 0; attempt++) {
    double x = normal(source), v = 1 + c * x;
    if (v <= 0) continue;
    v = v * v * v;
    double u = uniform(source);
    if (u < 1 - 0.0331 * (x * x) * (x * x) || log(u) < 0.5 * x * x + d * (1 - v + log(v)))
      return alpha < 1 ? d * v * pow(uniform(source), 1 / alpha) : d * v;
  }
  return NAN;
}

// The hat function of Hörmann's transformed rejection (1993), for a discrete distribution.
typedef struct {
  double a, b, centre, squeeze, height;
} Hat;

// A candidate, and the logarithm of a height under the hat; or -infinity within the squeeze.
static double propose(Source *source, const Hat *hat, double *log_height) {
  double u = uniform(source) - 0.5, v = uniform(source), edge = 0.5 - fabs(u);
  bool is_squeezed = edge >= 0.07 && v <= hat->squeeze;
  *log_height = is_squeezed ? -INFINITY : log(v * hat->height / (hat->a / (edge * edge) + hat->b));
  return floor((2 * hat->a / edge + hat->b) * u + hat->centre);
}

// Below a rate of 10, by Knuth's product of uniform numbers.
static double sample_poisson(Source *source, int64_t index, const double *parameters) {
  double rate = parameters[0], log_height;
  skip_to(source, index, BLOCKS_PER_ELEMENT);
  if (rate < 10) {
    int count = 0;
    for (double product = uniform(source), limit = exp(-rate); product > limit; count++)
      product *= uniform(source);
    return count;
  }
  double b = 0.931 + 2.53 * sqrt(rate);
  Hat hat = {-0.059 + 0.02483 * b, b, rate + 0.43, 0.9277 - 3.6224 / (b - 2),
             1.1239 + 1.1328 / (b - 3.4)};
  for (int attempt = 0; attempt < MAX_ATTEMPTS && isfinite(rate); attempt++) {
    double k = propose(source, &hat, &log_height);
    if (k < 0) continue;
    if (log_height == -INFINITY || log_height <= k * log(rate) - rate - special_lgamma(k + 1))
      return k;
  }
  return isinf(rate) ? rate : NAN;
}

// Below a mean of 10, by counting geometric waits.
static double sample_binomial(Source *source, int64_t index, const double *parameters) {
  double n = parameters[0], p = parameters[1], log_height;
  if (n <= 0 || p <= 0 || p >= 1) return n > 0 && p >= 1 ? n : 0;
  if (p > 0.5) return n - sample_binomial(source, index, (double[]){n, 1 - p});
  skip_to(source, index, n * p < 10 ? 42 : BLOCKS_PER_ELEMENT);
  if (n * p < 10) {
    int count = -1;
    for (double waited = 0; waited <= n && count < MAX_ATTEMPTS; count++)
      waited += ceil(log(uniform(source)) / log1p(-p));
    return count;
  }
  double deviation = sqrt(n * p * (1 - p)), b = 1.15 + 2.53 * deviation, mode = floor((n + 1) * p);
  Hat hat = {-0.0873 + 0.0248 * b + 0.01 * p, b, n * p + 0.5, 0.92 - 4.2 / b,
             (2.83 + 5.1 / b) * deviation};
  for (int attempt = 0; attempt < MAX_ATTEMPTS && isfinite(deviation); attempt++) {
    double k = propose(source, &hat, &log_height);
    if (k < 0 || k > n) continue;
    if (log_height == -INFINITY ||
        log_height <= (k - mode) * log(p / (1 - p)) + special_lgamma(mode + 1) +
                          special_lgamma(n - mode + 1) - special_lgamma(k + 1) -
                          special_lgamma(n - k + 1))
      return k;
  }
  return NAN;
}

// Robert's method (1995): proposals are uniform in a narrow range, normal in a wide one around the
// mean, and exponential in a tail. TensorFlow's own values depend on its number of threads.
static double sample_truncated_normal(Source *source, int64_t index, const double *parameters) {
  double mean = parameters[0], deviation = parameters[1];
  if (!(deviation > 0 && parameters[2] < parameters[3])) return NAN;
  bool is_mirrored = parameters[3] < mean;
  if (is_mirrored) deviation = -deviation;
  double low = (parameters[2 + is_mirrored] - mean) / deviation,
         high = (parameters[3 - is_mirrored] - mean) / deviation;
  double peak = fmax(low, 0), rate = (peak + sqrt(peak * peak + 4)) / 2;
  skip_to(source, index, BLOCKS_PER_ELEMENT);
  for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    double z, log_chance = 0;
    if ((high - low) * rate < 2) {
      z = low + (high - low) * uniform(source);
      log_chance = (peak - z) * (peak + z) / 2;
    } else if (low < 0) {
      z = normal(source);
    } else {
      z = low - log(1 - uniform(source)) / rate;
      log_chance = -(z - rate) * (z - rate) / 2;
    }
    if (z >= low && z <= high && log(uniform(source)) <= log_chance) return mean + z * deviation;
  }
  return NAN;
}

static const struct Distribution {
  const char *name;
  int parameter_count;
  double (*sample)(Source *source, int64_t index, const double *parameters);
} distributions[] = {{"gamma", 1, sample_gamma},
                     {"poisson", 1, sample_poisson},
                     {"binomial", 2, sample_binomial},
                     {"truncated_normal", 4, sample_truncated_normal}};

static const struct Distribution *distribution_of(Call *call) {
  for (int i = 0; i < COUNT_OF(distributions); i++)
    if (param_is(call->params, "distribution", distributions[i].name) &&
        call->in_count == 3 + distributions[i].parameter_count)
      return &distributions[i];
  call_fail(call, "the parameters do not fit the distribution");
}

static void sample_shape(Call *call) {
  distribution_of(call);
  Ints dims = open_dims(call, 1);
  for (int i = 3; i < call->in_count; i++) {
    if (!dtype_is_integer(call->in[i]->dtype)) call_real_dtype(call, i);
    dims = call_same_dims(call, dims, call_ranked(call, i, 1));
  }
  DType dtype = call->result_dtypes[0];
  if (!dtype_is_integer(dtype) && !dtype_is_float(dtype)) call_refuse_dtype(call, dtype);
  call_result(call, 0, dtype,
              INTS(call_knows(call, 0) ? call_int(call, 0) : DYNAMIC, dims.items[0]));
}

typedef struct {
  const struct Distribution *distribution;
  Source source;
  const double *parameters[MAX_PARAMETERS];
  Tensor samples; // Of f64.
} Sampling;

static void sample_range(void *context, int64_t start, int64_t end, int slot UNUSED) {
  const Sampling *sampling = context;
  int64_t count = sampling->samples.shape.dims[0], width = sampling->samples.shape.dims[1];
  for (int64_t at = start; at < end; at++) {
    double parameters[MAX_PARAMETERS];
    for (int i = 0; i < sampling->distribution->parameter_count; i++)
      parameters[i] = sampling->parameters[i][at % width];
    Source source = sampling->source;
    ((double *)sampling->samples.data)[at] =
        sampling->distribution->sample(&source, at % width * count + at / width, parameters);
  }
}

static void sample(Call *call) {
  Sampling sampling = {distribution_of(call),
                       {.philox = call_philox(call, 1)},
                       .samples = call_zeros(call, call->out[0], DT_F64)};
  for (int i = 3; i < call->in_count; i++)
    sampling.parameters[i - 3] = call_converted(call, call->in[i], DT_F64).data;
  parallel_ranges(call->cpu->pool, tensor_count(call->out[0]), 200, sample_range, &sampling);
  convert_elements(call->out[0], &sampling.samples);
}

// Classes.

// Below `limit`, without bias. `is_long` says whether each try takes two words.
static uint64_t uniform_below(Philox *philox, uint64_t limit, bool is_long) {
  uint64_t least = limit & (limit - 1) ? (is_long ? UINT64_MAX : UINT32_MAX) % limit + 1 : 0, bits;
  do bits = is_long ? next_long(philox) : next_word(philox);
  while (bits < least);
  return bits % limit;
}

// Walker's alias method: a slot gives its own class with that chance, and else its alias.
typedef struct {
  double chance;
  int64_t alias;
} AliasSlot;

static const void *alias_table(Call *call) {
  const Tensor *weights = call->in[2];
  if (!weights->data || !param_is(call->params, "distribution", "weighted")) return NULL;
  int64_t count = tensor_count(weights);
  AliasSlot *slots = NEW_ARRAY(call->arena, AliasSlot, count);
  double sum = 0;
  for (int64_t i = 0; i < count; i++) sum += load_float(weights->dtype, weights->data, i);
  Ints light = {0}, heavy = {0};
  for (int64_t i = 0; i < count; i++) {
    slots[i] =
        (AliasSlot){(float)load_float(weights->dtype, weights->data, i) * (float)count / sum, i};
    vec_push(call->arena, slots[i].chance < 1 ? &light : &heavy, i);
  }
  while (light.count && heavy.count) {
    int64_t small = vec_pop(&light), large = vec_pop(&heavy);
    slots[small].alias = large;
    slots[large].chance -= 1 - slots[small].chance;
    vec_push(call->arena, slots[large].chance < 1 ? &light : &heavy, large);
  }
  return slots;
}

static void classes_shape(Call *call) {
  int64_t range = param_int(call->params, "range"), count = param_int(call->params, "count");
  require(call, range > 0 && count >= 0 && (count <= range || !param_bool(call->params, "unique")),
          "there are too few classes to sample from");
  if (param_is(call->params, "distribution", "weighted")) {
    call_real_dtype(call, 2);
    require(call, range <= INT32_MAX && dims_compatible(call_ranked(call, 2, 1).items[0], range),
            "there must be a weight for each class");
  }
  call_result(call, 0, DT_I64, INTS(count));
  call_result(call, 1, DT_I64, NO_INTS);
}

static void sample_classes(Call *call) {
  Philox philox = call_philox(call, 0);
  const AliasSlot *slots = call->prepared ? call->prepared : alias_table(call);
  uint64_t range = (uint64_t)param_int(call->params, "range");
  bool is_uniform = param_is(call->params, "distribution", "uniform"),
       is_unique = param_bool(call->params, "unique");
  int64_t *classes = call->out[0]->data, count = tensor_count(call->out[0]), draws = 0;
  StrMap seen = {{.arena = call->arena}};
  for (int64_t at = 0; at < count; draws++) {
    if (draws % 4096 == 4095) limits_check();
    require(call, draws / MAX_ATTEMPTS / MAX_ATTEMPTS < count,
            "too few classes are likely enough to be sampled");
    if (slots) {
      float chance = next_float(&philox);
      int64_t slot = (int64_t)uniform_below(&philox, range, false);
      classes[at] = chance < (float)slots[slot].chance ? slot : slots[slot].alias;
    } else if (is_uniform) {
      classes[at] = (int64_t)uniform_below(&philox, range, true);
    } else {
      classes[at] =
          (int64_t)(((uint64_t)exp(next_uniform(&philox, DT_F64) * log1p((double)range)) - 1) %
                    range);
    }
    Str key = {(const char *)&classes[at], sizeof *classes};
    if (is_unique && strmap_get(&seen, key)) continue;
    if (is_unique) strmap_put(&seen, key, classes);
    at++;
  }
  *(int64_t *)call->out[1]->data = draws;
}

// Crops. The arithmetic is of single precision, like TensorFlow's.

typedef struct {
  int64_t top, left, height, width;
} Crop;

typedef struct {
  float low, high;
} Interval;

static Interval interval_of(Call *call, const char *name, double most) {
  const Param *list = param_entry(call->params, name);
  bool is_valid = list && list->count == 2;
  for (int i = 0; is_valid && i < 2; i++)
    is_valid = list->items[i].real > 0 && list->items[i].real <= most;
  require(call, is_valid, "%s must be two numbers above 0 and up to %g", name, most);
  return (Interval){(float)list->items[0].real, (float)list->items[1].real};
}

static int64_t width_for(int64_t height, float ratio) { return llrintf((float)height * ratio); }

static bool propose_crop(Philox *philox, Crop image, Interval area, float ratio, Crop *crop) {
  float least = area.low * (float)image.width * (float)image.height,
        most = area.high * (float)image.width * (float)image.height;
  int64_t tallest = llrintf(fminf(sqrtf(most / ratio), 0x1p40F));
  if (width_for(tallest, ratio) > image.width) {
    tallest = (int64_t)(((double)image.width + 0.5 - 1e-7F) / ratio);
    tallest -= width_for(tallest, ratio) > image.width;
  }
  tallest = min_int(tallest, image.height);
  int64_t height = min_int(llrintf(fminf(sqrtf(least / ratio), 0x1p40F)), tallest);
  if (height < tallest) height += (int64_t)uniform_below(philox, tallest - height + 1, false);
  height += (float)(height * width_for(height, ratio)) < least;
  height -= (float)(height * width_for(height, ratio)) > most;
  *crop = (Crop){0, 0, height, width_for(height, ratio)};
  float covered = (float)(height * crop->width);
  if (covered < least || covered > most || crop->width > image.width || height > image.height ||
      crop->width <= 0 || height <= 0)
    return false;
  if (height < image.height)
    crop->top = (int64_t)uniform_below(philox, image.height - height, false);
  if (crop->width < image.width)
    crop->left = (int64_t)uniform_below(philox, image.width - crop->width, false);
  return true;
}

static bool covers(Crop crop, Crop box, float share) {
  int64_t height =
      min_int(crop.top + crop.height, box.top + box.height) - max_int(crop.top, box.top);
  int64_t width =
      min_int(crop.left + crop.width, box.left + box.width) - max_int(crop.left, box.left);
  float area = (float)(box.height * box.width);
  return area >= 1 && (float)(max_int(height, 0) * max_int(width, 0)) / area >= share;
}

static Crop box_in(Call *call, Crop image, const float *edges) {
  int64_t pixels[4];
  for (int i = 0; i < 4; i++) {
    require(call, edges[i] >= 0 && edges[i] <= 1, "a box's edges must be from 0 to 1");
    pixels[i] = (int64_t)(edges[i] * (float)(i % 2 ? image.width : image.height));
  }
  return (Crop){pixels[0], pixels[1], pixels[2] - pixels[0], pixels[3] - pixels[1]};
}

static void crop_shape(Call *call) {
  call_expect_dtype(call, 3, DT_F32);
  require(call, dims_compatible(call_ranked(call, 3, 3).items[2], 4), "a box must have four edges");
  call_result(call, 0, DT_I64, INTS(4));
}

static void sample_crop(Call *call) {
  enum { MAX_SIDE = 1 << 24, MAX_RATIO = 1 << 12 };
  Philox philox = call_philox(call, 0);
  Ints size = call_ints(call, 2);
  require(call,
          size.count == 3 && min_int(size.items[0], size.items[1]) > 0 &&
              max_int(size.items[0], size.items[1]) <= MAX_SIDE,
          "the image's size must be a height and a width from 1 to %d, and a depth", MAX_SIDE);
  Crop image = {0, 0, size.items[0], size.items[1]}, crop = image;
  Interval ratios = interval_of(call, "aspect_ratio_range", MAX_RATIO),
           area = interval_of(call, "area_range", 1);
  int64_t count = tensor_count(call->in[3]) / 4;
  Crop *boxes = BUFFER(call, Crop, count + 1);
  boxes[0] = image;
  for (int64_t i = 0; i < count; i++)
    boxes[i] = box_in(call, image, element_at(call->in[3], 4 * i));
  float share = (float)call_float(call, 4);
  bool is_found = false;
  for (int64_t left = param_int(call->params, "max_attempts"); left > 0 && !is_found; left--) {
    limits_check();
    float ratio = next_float(&philox) * (ratios.high - ratios.low) + ratios.low;
    if (area.low > area.high || !(ratio > 0) || !propose_crop(&philox, image, area, ratio, &crop))
      continue;
    for (int64_t i = 0; i < max_int(count, 1); i++) is_found |= covers(crop, boxes[i], share);
  }
  memcpy(call->out[0]->data, is_found ? &crop : &image, sizeof crop);
}

const Kernel sampler_kernels[] = {
    {"exec.sample", sample_shape, sample, .takes_unranked = true},
    {"exec.sample_classes", classes_shape, sample_classes, .prepare = alias_table,
     .takes_unranked = true},
    {"exec.sample_crop", crop_shape, sample_crop, .takes_unranked = true},
    {0},
};
