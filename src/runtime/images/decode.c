// Decodes an image of any format, which its first bytes tell.
#include <inttypes.h>

#include "runtime/images/images.h"
#include "runtime/reference/text.h"

// TensorFlow's limit on a JPEG or a PNG, which here holds for each frame of any format.
enum { MAX_FRAME_SAMPLES = 1 << 29 };

static const struct {
  const char *magic, *name;
  Image (*decode)(Call *call, Str file); // NULL if it is not supported.
} formats[] = {
    {"\xff\xd8\xff", "JPEG", decode_jpeg}, {"\x89PNG\r\n\x1a\n", "PNG", decode_png},
    {"GIF8", "GIF", decode_gif},           {"BM", "BMP", decode_bmp},
    {"RIFF", "WebP", decode_webp},         {"\xff\x0a", "JPEG XL", NULL},
};

int64_t wanted_channels(const Call *call, int64_t own) {
  int64_t channels = param_int(call->params, "channels");
  return channels ? channels : own;
}

void allocate_image(Call *call, Image *image) {
  Ints frame = INTS(image->height, image->width, image->channels);
  int64_t samples = dims_product(frame);
  require(call, samples > 0 && samples < MAX_FRAME_SAMPLES,
          "an image of shape %s is empty, or above the limit of 2^29 samples",
          dims_text(frame).text);
  bool has_frames = param_is(call->params, "frames", "all") ||
                    (image->is_animated && param_is(call->params, "frames", "animation"));
  require(call, image->frames == 1 || !param_is(call->params, "frames", "single"),
          "the file is an animation of %" PRId64 " frames, and the op gives one", image->frames);
  if (!has_frames) image->frames = 1;
  DType dtype = call->result_dtypes[0];
  call_allocate(call, 0, dtype,
                has_frames ? dims_concat(call->arena, INTS(image->frames), frame) : frame);
  image->pixels = dtype == image->dtype
                      ? call->out[0]->data
                      : call_buffer(call, image->frames * samples, dtype_size(image->dtype));
}

static void widen_samples(const Image *image, Tensor *result) {
  int64_t count = tensor_count(result);
  const uint8_t *bytes = image->pixels;
  const uint16_t *words = image->pixels;
  float *floats = result->data;
  if (result->dtype == DT_U16) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++) ((uint16_t *)floats)[i] = (uint16_t)(bytes[i] << 8);
  } else if (image->dtype == DT_U8) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++) floats[i] = (float)bytes[i] * (1.0F / UINT8_MAX);
  } else {
#pragma omp simd
    for (int64_t i = 0; i < count; i++) floats[i] = (float)words[i] * (1.0F / UINT16_MAX);
  }
}

static void decode_image_shape(Call *call) {
  call_expect_one_string(call, 0);
  DType dtype = call->result_dtypes[0];
  if (dtype != DT_U8 && dtype != DT_U16 && dtype != DT_F32) call_refuse_dtype(call, dtype);
  int64_t channels = wanted_channels(call, DYNAMIC);
  require(call, ints_contain(INTS(0, 1, 3, 4), param_int(call->params, "channels")),
          "channels must be 0, 1, 3 or 4");
  if (call->in_count > 1) call_same_dims(call, dims_of(call->in[1]), INTS(4));
  if (param_is(call->params, "frames", "all"))
    call_result(call, 0, dtype, INTS(DYNAMIC, DYNAMIC, DYNAMIC, channels));
  else if (!param_is(call->params, "frames", "animation"))
    call_result(call, 0, dtype, INTS(DYNAMIC, DYNAMIC, channels));
}

static void decode_image(Call *call) {
  Str file = *(const Str *)call->in[0]->data;
  for (int i = 0; i < COUNT_OF(formats); i++) {
    if (!str_starts_with(file, formats[i].magic)) continue;
    require(call, formats[i].decode, "%s images are not supported", formats[i].name);
    require(call, call->in_count == 1 || formats[i].decode == decode_jpeg,
            "only a JPEG can be cropped, and this is a %s", formats[i].name);
    Image image = formats[i].decode(call, file);
    if (image.dtype != call->out[0]->dtype) widen_samples(&image, call->out[0]);
    return;
  }
  call_fail(call, "the string is not a JPEG, PNG, GIF, BMP or WebP file");
}

const Kernel image_kernels[] = {
    {"exec.decode_image", decode_image_shape, decode_image, .runs_alone = true},
    {0},
};
