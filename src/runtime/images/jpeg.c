// JPEG, with libjpeg-turbo under TensorFlow's settings.
#include <inttypes.h>
#include <stdio.h> // jpeglib.h needs it.

#include <jpeglib.h>

#include "base/limits.h"
#include "runtime/images/images.h"
#include "runtime/reference/text.h"

// Each scan of a progressive file goes over the whole image, and may take only a few bytes.
enum { MAX_SCANS = 500 };
enum { ROWS_AT_ONCE = 16 };

static void raise_error(j_common_ptr jpeg) {
  char message[JMSG_LENGTH_MAX];
  jpeg->err->format_message(jpeg, message);
  call_fail(jpeg->client_data, "invalid JPEG: %s", message);
}

// The library warns of damage that it can decode past, as TensorFlow lets it.
static void ignore_warning(j_common_ptr jpeg UNUSED, int level UNUSED) {}

static void check_progress(j_common_ptr jpeg) {
  limits_check();
  require(jpeg->client_data,
          !jpeg->is_decompressor || ((j_decompress_ptr)jpeg)->input_scan_number <= MAX_SCANS,
          "the JPEG has more scans than the limit of %d", MAX_SCANS);
}

static void destroy(void *jpeg) { jpeg_destroy(jpeg); }

// Before the library creates the object, which keeps these two fields.
static void handle_errors(Call *call, j_common_ptr jpeg) {
  jpeg->err = jpeg_std_error(NEW(call->arena, struct jpeg_error_mgr));
  jpeg->err->error_exit = raise_error;
  jpeg->err->emit_message = ignore_warning;
  jpeg->client_data = call;
  arena_defer(call->arena, destroy, jpeg);
}

static struct jpeg_progress_mgr progress = {.progress_monitor = check_progress};

// Decoding.

// At the end of the data the library suspends, unless the op asks it to make up the rest.
static boolean end_input(j_decompress_ptr jpeg) {
  static const JOCTET end_marker[] = {0xff, JPEG_EOI};
  if (!param_bool(((const Call *)jpeg->client_data)->params, "try_recover_truncated")) return FALSE;
  jpeg->src->next_input_byte = end_marker;
  jpeg->src->bytes_in_buffer = sizeof end_marker;
  return TRUE;
}

static void skip_input(j_decompress_ptr jpeg, long count) {
  size_t skipped = (size_t)min_int(max_int(count, 0), (int64_t)jpeg->src->bytes_in_buffer);
  jpeg->src->next_input_byte += skipped;
  jpeg->src->bytes_in_buffer -= skipped;
}

static j_decompress_ptr read_header(Call *call, Str file) {
  j_decompress_ptr jpeg = NEW(call->arena, struct jpeg_decompress_struct);
  handle_errors(call, (j_common_ptr)jpeg);
  jpeg_create_decompress(jpeg);
  jpeg->progress = KEEP(call, progress);
  jpeg_mem_src(jpeg, (const uint8_t *)file.data, file.size);
  jpeg->src->fill_input_buffer = end_input;
  jpeg->src->skip_input_data = skip_input;
  require(call, jpeg_read_header(jpeg, TRUE) == JPEG_HEADER_OK, "the JPEG is truncated");
  return jpeg;
}

static void choose_output(Call *call, j_decompress_ptr jpeg, int64_t channels) {
  require(call, channels == 1 || channels == 3, "a JPEG gives 1 or 3 channels, not %" PRId64,
          channels);
  bool has_inks = jpeg->jpeg_color_space == JCS_CMYK || jpeg->jpeg_color_space == JCS_YCCK;
  jpeg->out_color_space = channels == 1 ? JCS_GRAYSCALE : has_inks ? JCS_CMYK : JCS_RGB;
  int64_t ratio = param_int(call->params, "ratio");
  require(call, ints_contain(INTS(1, 2, 4, 8), ratio), "the ratio must be 1, 2, 4 or 8");
  jpeg->scale_num = 1;
  jpeg->scale_denom = (unsigned)ratio;
  jpeg->do_fancy_upsampling = param_bool(call->params, "fancy_upscaling");
  Str method = param_string(call->params, "dct_method");
  bool is_fast = !method.size || str_is(method, "INTEGER_FAST");
  require(call, is_fast || str_is(method, "INTEGER_ACCURATE"), "the dct_method '%.*s' is unknown",
          STR_ARG(method));
  jpeg->dct_method = is_fast ? JDCT_IFAST : JDCT_ISLOW;
  jpeg_calc_output_dimensions(jpeg);
}

typedef struct {
  int64_t y, x, height, width;
} Window;

static Window read_window(Call *call, j_decompress_ptr jpeg) {
  int64_t height = jpeg->output_height, width = jpeg->output_width;
  if (call->in_count == 1) return (Window){0, 0, height, width};
  Ints given = call_ints(call, 1);
  Window window = {given.items[0], given.items[1], given.items[2], given.items[3]};
  require(call,
          window.y >= 0 && window.x >= 0 && window.height > 0 && window.width > 0 &&
              window.height <= height - window.y && window.width <= width - window.x,
          "the window is empty, or leaves an image of %" PRId64 " by %" PRId64, height, width);
  return window;
}

// A file with several scans is held whole, as coefficients, in memory that the library allocates.
static void check_coefficients(Call *call, j_decompress_ptr jpeg) {
  if (!jpeg_has_multiple_scans(jpeg)) return;
  size_t size = tensor_size(call->out[0]);
  for (int i = 0; i < jpeg->num_components; i++)
    size +=
        sizeof(JBLOCK) * jpeg->comp_info[i].width_in_blocks * jpeg->comp_info[i].height_in_blocks;
  limits_check_size(size);
}

// Adobe's files have their inks inverted.
static void inks_to_colours(const uint8_t *inks, int64_t count, bool is_inverted, uint8_t *to) {
  int flip = is_inverted ? 0 : UINT8_MAX;
  for (int64_t i = 0; i < count; i++, inks += 4)
    for (int k = 0; k < 3; k++) *to++ = (uint8_t)((inks[k] ^ flip) * (inks[3] ^ flip) / UINT8_MAX);
}

// Rows go straight into the image, unless they are wider than the window or hold inks. Returns
// how many the file has.
static int64_t read_rows(Call *call, j_decompress_ptr jpeg, const Image *image, int64_t left) {
  int64_t size = image->width * image->channels;
  int64_t own_size = (int64_t)jpeg->output_width * jpeg->output_components;
  uint8_t *pixels = image->pixels, *rows[ROWS_AT_ONCE];
  uint8_t *staged = own_size == size ? NULL : BUFFER(call, uint8_t, ROWS_AT_ONCE * own_size);
  for (int64_t y = 0, count; y < image->height; y += count) {
    count = min_int(ROWS_AT_ONCE, image->height - y);
    for (int i = 0; i < count; i++)
      rows[i] = staged ? staged + i * own_size : pixels + (y + i) * size;
    count = jpeg_read_scanlines(jpeg, rows, (JDIMENSION)count);
    if (!count) return y;
    for (int i = 0; staged && i < count; i++) {
      const uint8_t *from = rows[i] + left * jpeg->output_components;
      if (jpeg->out_color_space == JCS_CMYK)
        inks_to_colours(from, image->width, jpeg->saw_Adobe_marker, pixels + (y + i) * size);
      else
        memcpy(pixels + (y + i) * size, from, size);
    }
  }
  return image->height;
}

Image decode_jpeg(Call *call, Str file) {
  j_decompress_ptr jpeg = read_header(call, file);
  int64_t channels = wanted_channels(call, min_int(jpeg->num_components, 3));
  choose_output(call, jpeg, channels);
  Window window = read_window(call, jpeg);
  Image image = {1, window.height, window.width, channels, .dtype = DT_U8};
  allocate_image(call, &image);
  check_coefficients(call, jpeg);
  require(call, jpeg_start_decompress(jpeg), "the JPEG is truncated");
  // The library widens the columns to whole blocks.
  JDIMENSION left = (JDIMENSION)window.x, width = (JDIMENSION)window.width;
  if (call->in_count > 1) jpeg_crop_scanline(jpeg, &left, &width);
  if (window.y) jpeg_skip_scanlines(jpeg, (JDIMENSION)window.y);
  int64_t rows = read_rows(call, jpeg, &image, window.x - left), size = image.width * channels;
  if (rows == image.height) return image;
  require(call,
          (float)rows / (float)image.height >= param_float(call->params, "acceptable_fraction"),
          "the JPEG is truncated");
  memset((uint8_t *)image.pixels + rows * size, 0, (image.height - rows) * size);
  return image;
}

static void jpeg_shape_shape(Call *call) {
  call_expect_one_string(call, 0);
  call_result(call, 0, DT_I64, INTS(3));
}

static void jpeg_shape(Call *call) {
  j_decompress_ptr jpeg = read_header(call, *(const Str *)call->in[0]->data);
  int64_t shape[] = {jpeg->image_height, jpeg->image_width, jpeg->num_components};
  call_give(call, 0, DT_I64, INTS(3), shape);
}

// Encoding.

typedef struct {
  struct jpeg_destination_mgr base;
  Buffer bytes;
} Destination;

static boolean make_room(j_compress_ptr jpeg) {
  enum { STEP = 1 << 16 };
  Destination *destination = (Destination *)jpeg->dest;
  destination->base.next_output_byte = (JOCTET *)buffer_reserve(&destination->bytes, STEP);
  destination->base.free_in_buffer = STEP;
  destination->bytes.size += STEP;
  return TRUE;
}

static void start_output(j_compress_ptr jpeg) { make_room(jpeg); }

static void end_output(j_compress_ptr jpeg) {
  ((Destination *)jpeg->dest)->bytes.size -= jpeg->dest->free_in_buffer;
}

static void encode_jpeg_shape(Call *call) {
  call_expect_dtype(call, 0, DT_U8);
  call_single(call, 1);
  int64_t channels = call_ranked(call, 0, 3).items[2];
  Str format = param_string(call->params, "format");
  bool may_be_grey = !str_is(format, "rgb") && dims_compatible(channels, 1);
  require(call, may_be_grey || (!str_is(format, "grayscale") && dims_compatible(channels, 3)),
          "an image of %" PRId64 " channels cannot be a JPEG%s%.*s", channels,
          format.size ? " in " : "", STR_ARG(format));
  call_result(call, 0, DT_STRING, NO_INTS);
}

static void choose_settings(Call *call, j_compress_ptr jpeg) {
  const Param *params = call->params;
  int64_t quality = call_int(call, 1);
  require(call, quality >= 0 && quality <= 100, "the quality must be from 0 to 100");
  jpeg_set_defaults(jpeg);
  jpeg_set_quality(jpeg, (int)quality, TRUE);
  jpeg->optimize_coding = param_bool(params, "optimize_size");
  jpeg->density_unit = param_is(params, "density_unit", "cm") ? 2 : 1;
  jpeg->X_density = (UINT16)param_int(params, "x_density");
  jpeg->Y_density = (UINT16)param_int(params, "y_density");
  if (param_bool(params, "progressive")) jpeg_simple_progression(jpeg);
  if (!param_bool(params, "chroma_downsampling"))
    jpeg->comp_info[0].h_samp_factor = jpeg->comp_info[0].v_samp_factor = 1;
}

static void write_xmp(Call *call, j_compress_ptr jpeg) {
  Str metadata = param_string(call->params, "xmp_metadata");
  if (!metadata.size) return;
  Str parts[] = {str("http://ns.adobe.com/xap/1.0/"), metadata};
  Str marker = join_strings(call, parts, 2, (Str){"", 1});
  jpeg_write_marker(jpeg, JPEG_APP0 + 1, (const JOCTET *)marker.data,
                    (unsigned)min_int((int64_t)marker.size, INT32_MAX));
}

static void encode_jpeg(Call *call) {
  const Tensor *image = call->in[0];
  const int64_t *dims = image->shape.dims;
  require(call, tensor_count(image) && max_int(dims[0], dims[1]) <= JPEG_MAX_DIMENSION,
          "an image of shape %s is empty, or too large for a JPEG", shape_text(&image->shape).text);
  j_compress_ptr jpeg = NEW(call->arena, struct jpeg_compress_struct);
  handle_errors(call, (j_common_ptr)jpeg);
  jpeg_create_compress(jpeg);
  Destination destination = {{NULL, 0, start_output, make_room, end_output},
                             {.arena = call->arena}};
  jpeg->dest = &destination.base;
  jpeg->progress = KEEP(call, progress);
  jpeg->image_height = (JDIMENSION)dims[0];
  jpeg->image_width = (JDIMENSION)dims[1];
  jpeg->input_components = (int)dims[2];
  jpeg->in_color_space = dims[2] == 1 ? JCS_GRAYSCALE : JCS_RGB;
  choose_settings(call, jpeg);
  jpeg_start_compress(jpeg, TRUE);
  write_xmp(call, jpeg);
  for (int64_t y = 0; y < dims[0]; y++)
    jpeg_write_scanlines(jpeg, &(JSAMPROW){element_at(image, y * dims[1] * dims[2])}, 1);
  jpeg_finish_compress(jpeg);
  call_allocate(call, 0, DT_STRING, NO_INTS);
  *(Str *)call->out[0]->data = call_keep_text(call, &destination.bytes);
}

const Kernel jpeg_kernels[] = {
    {"exec.decode_jpeg_shape", jpeg_shape_shape, jpeg_shape, .runs_alone = true},
    {"exec.encode_jpeg", encode_jpeg_shape, encode_jpeg, .runs_alone = true},
    {0},
};
