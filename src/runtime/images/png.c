// PNG, with libpng under TensorFlow's settings: no gamma, colour profile or background is applied.
#include <png.h>

#include "base/limits.h"
#include "runtime/images/images.h"
#include "runtime/reference/text.h"
#include "wire/bytes.h"

static void raise_error(png_structp png, const char *message) {
  call_fail(png_get_error_ptr(png), "invalid PNG: %s", message);
}

static void ignore_warning(png_structp png UNUSED, const char *message UNUSED) {}

// The library's memory comes from an arena, so it counts against the limit and needs no cleanup.
static void *allocate(png_structp png, png_alloc_size_t size) {
  return arena_alloc_data(png_get_mem_ptr(png), size);
}

static void keep(png_structp png UNUSED, void *memory UNUSED) {}

// Decoding.

static void read_bytes(png_structp png, png_bytep to, size_t size) {
  Str bytes;
  if (!bytes_read(png_get_io_ptr(png), size, &bytes)) png_error(png, "it is truncated");
  if (size) memcpy(to, bytes.data, size);
}

static int own_channels(png_structp png, png_infop info) {
  if (png_get_color_type(png, info) != PNG_COLOR_TYPE_PALETTE) return png_get_channels(png, info);
  return png_get_valid(png, info, PNG_INFO_tRNS) ? 4 : 3;
}

static void choose_output(png_structp png, png_infop info, const Image *image) {
  int type = png_get_color_type(png, info), bits = png_get_bit_depth(png, info);
  bool has_alpha = (type & PNG_COLOR_MASK_ALPHA) || png_get_valid(png, info, PNG_INFO_tRNS);
  bool wants_alpha = image->channels % 2 == 0, is_grey = !(type & PNG_COLOR_MASK_COLOR);
  png_set_expand(png); // Palettes, samples below a byte, and a transparent colour.
  // TensorFlow makes the added alpha no wider than the file's samples.
  if (wants_alpha && !has_alpha) png_set_add_alpha(png, (1U << bits) - 1, PNG_FILLER_AFTER);
  if (!wants_alpha && has_alpha) png_set_strip_alpha(png);
  if (image->dtype == DT_U8) png_set_strip_16(png);
  if (image->dtype == DT_U16) png_set_swap(png);
  if (image->channels < 3 && !is_grey)
    png_set_rgb_to_gray(png, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
  if (image->channels >= 3 && is_grey) png_set_gray_to_rgb(png);
}

// Doubles each byte of the row's first half, so that 255 becomes 65535.
static void widen_row(uint8_t *row, size_t count) {
  while (count--) row[2 * count] = row[2 * count + 1] = row[count];
}

Image decode_png(Call *call, Str file) {
  png_structp png = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, call, raise_error,
                                             ignore_warning, call->arena, allocate, keep);
  png_infop info = png_create_info_struct(png);
  require(call, info, "libpng is not of the version that Trestle was built with");
  png_set_read_fn(png, &file, read_bytes);
  // No pixel depends on these, and they may expand to any size.
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, (png_const_bytep) "zTXt\0iTXt\0tEXt", 3);
  png_read_info(png, info);
  Image image = {1, png_get_image_height(png, info), png_get_image_width(png, info),
                 wanted_channels(call, own_channels(png, info)),
                 .dtype = call->result_dtypes[0] == DT_U8 ? DT_U8 : DT_U16};
  allocate_image(call, &image);
  choose_output(png, info, &image);
  int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  size_t size = image.width * image.channels * dtype_size(image.dtype);
  size_t own_size = png_get_rowbytes(png, info);
  require(call, png_get_channels(png, info) == image.channels && own_size <= size,
          "the PNG cannot be given those channels");
  for (int pass = 1; pass <= passes; pass++)
    for (int64_t y = 0; y < image.height; y++) {
      uint8_t *row = (uint8_t *)image.pixels + y * size;
      limits_check();
      png_read_row(png, row, NULL);
      if (pass == passes && own_size < size) widen_row(row, own_size);
    }
  png_read_end(png, NULL);
  return image;
}

// Encoding.

static void write_bytes(png_structp png, png_bytep bytes, size_t size) {
  buffer_append(png_get_io_ptr(png), (Str){(const char *)bytes, size});
}

static void flush(png_structp png UNUSED) {}

static void encode_png_shape(Call *call) {
  DType dtype = call->in[0]->dtype;
  if (dtype != DT_U8 && dtype != DT_U16) call_refuse_dtype(call, dtype);
  Ints dims = call_min_rank(call, 0, 3);
  int64_t level = param_int(call->params, "compression");
  require(call, level >= -1 && level <= 9, "the compression must be from -1 to 9");
  require(call, vec_last(dims) <= 4 && !ints_contain(SUBLIST(dims, dims.count - 3, 3), 0),
          "an image of shape %s cannot be a PNG", dims_text(dims).text);
  call_result(call, 0, DT_STRING, SUBLIST(dims, 0, dims.count - 3));
}

static Str encode_one(Call *call, Arena *arena, int64_t index) {
  enum { MAX_MEMORY_LEVEL = 9 };
  static const int types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                              PNG_COLOR_TYPE_RGB_ALPHA};
  const Tensor *images = call->in[0];
  const int64_t *dims = images->shape.dims + images->shape.rank - 3;
  png_structp png = png_create_write_struct_2(PNG_LIBPNG_VER_STRING, call, raise_error,
                                              ignore_warning, arena, allocate, keep);
  png_infop info = png_create_info_struct(png);
  require(call, info, "libpng is not of the version that Trestle was built with");
  Buffer file = {.arena = arena};
  png_set_write_fn(png, &file, write_bytes, flush);
  png_set_compression_level(png, (int)param_int(call->params, "compression"));
  png_set_compression_mem_level(png, MAX_MEMORY_LEVEL);
  png_set_IHDR(png, info, (png_uint_32)min_int(dims[1], INT32_MAX),
               (png_uint_32)min_int(dims[0], INT32_MAX), dtype_bits(images->dtype),
               types[dims[2] - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
               PNG_FILTER_TYPE_DEFAULT);
  png_write_info(png, info);
  png_set_swap(png);
  for (int64_t y = 0; y < dims[0]; y++) {
    limits_check();
    png_write_row(png, element_at(images, (index * dims[0] + y) * dims[1] * dims[2]));
  }
  png_write_end(png, NULL);
  return call_keep_text(call, &file);
}

static void encode_png(Call *call) {
  const Tensor files = *call->out[0];
  call_allocate(call, 0, DT_STRING, dims_of(&files));
  Arena *arena = arena_create(call->arena);
  for (int64_t i = 0; i < tensor_count(&files); i++) {
    ((Str *)call->out[0]->data)[i] = encode_one(call, arena, i);
    arena_reset(arena);
  }
}

const Kernel png_kernels[] = {
    {"exec.encode_png", encode_png_shape, encode_png, .runs_alone = true},
    {0},
};
