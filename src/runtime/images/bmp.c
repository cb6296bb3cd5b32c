// BMP files of 8, 24 or 32 bits, without compression. As in TensorFlow, 8 bits are a grey level,
// whatever the palette says.
#include <stdlib.h>

#include "runtime/images/images.h"

enum { PIXELS_AT = 10, WIDTH_AT = 18, HEIGHT_AT = 22, BITS_AT = 28, COMPRESSION_AT = 30 };
enum { HEADER_SIZE = 34, UNCOMPRESSED = 0, BIT_FIELDS = 3 };

static int64_t int32_at(Str file, size_t position) {
  int32_t value;
  memcpy(&value, file.data + position, sizeof value);
  return value;
}

// From grey, BGR or BGRA.
static void convert_row(const uint8_t *from, int own, int64_t width, int64_t channels,
                        uint8_t *to) {
  for (int64_t x = 0; x < width; x++, from += own) {
    for (int k = 0; k < min_int(channels, 3); k++) *to++ = from[own == 1 ? 0 : 2 - k];
    if (channels == 4) *to++ = own == 4 ? from[3] : UINT8_MAX;
  }
}

Image decode_bmp(Call *call, Str file) {
  require(call, file.size >= HEADER_SIZE, "the BMP is truncated");
  int bits = (uint16_t)int32_at(file, BITS_AT), own = bits / 8;
  int64_t compression = int32_at(file, COMPRESSION_AT);
  require(call, bits == 8 || bits == 24 || bits == 32, "a BMP of %d bits is not supported", bits);
  require(call, compression == UNCOMPRESSED || compression == BIT_FIELDS,
          "a compressed BMP is not supported");
  // Rows go from the bottom up, unless the height is negative, and are padded to 4 bytes.
  int64_t start = int32_at(file, PIXELS_AT), height = int32_at(file, HEIGHT_AT);
  Image image = {1, llabs(height), int32_at(file, WIDTH_AT), wanted_channels(call, own),
                 .dtype = DT_U8};
  require(call, start >= 0 && image.width > 0 && height, "the BMP's header is damaged");
  require(call, image.channels > 1 || own == 1, "a BMP in colour gives 3 or 4 channels");
  int64_t row_size = round_up(image.width * own, 4);
  require(call, ((int64_t)file.size - start) / row_size >= image.height, "the BMP is truncated");
  allocate_image(call, &image);
  for (int64_t y = 0; y < image.height; y++)
    convert_row((const uint8_t *)file.data + start + (height < 0 ? y : height - 1 - y) * row_size,
                own, image.width, image.channels,
                (uint8_t *)image.pixels + y * image.width * image.channels);
  return image;
}
