// WebP, with libwebp. As in TensorFlow, an animation has four channels, and a still image its own.
#include <webp/decode.h>
#include <webp/demux.h>

#include "base/limits.h"
#include "runtime/images/images.h"

// Beside the result, the library holds up to this much for each pixel of a frame.
enum { LIBRARY_BYTES = 12 };

static void allocate(Call *call, Image *image) {
  require(call, wanted_channels(call, image->channels) == image->channels,
          "this WebP gives %d channels", (int)image->channels);
  allocate_image(call, image);
  limits_check_size(tensor_size(call->out[0]) + LIBRARY_BYTES * image->height * image->width);
}

static void delete_demuxer(void *demuxer) { WebPDemuxDelete(demuxer); }
static void delete_decoder(void *decoder) { WebPAnimDecoderDelete(decoder); }

static void decode_animation(Call *call, WebPData file, Image *image) {
  WebPDemuxer *demuxer = WebPDemux(&file);
  require(call, demuxer, "the WebP is truncated or damaged");
  arena_defer(call->arena, delete_demuxer, demuxer);
  image->frames = WebPDemuxGetI(demuxer, WEBP_FF_FRAME_COUNT);
  image->channels = 4;
  allocate(call, image);
  WebPAnimDecoder *decoder = WebPAnimDecoderNew(&file, NULL);
  require(call, decoder, "the WebP is truncated or damaged");
  arena_defer(call->arena, delete_decoder, decoder);
  size_t size = image->height * image->width * image->channels;
  for (int64_t i = 0; i < image->frames; i++) {
    uint8_t *canvas;
    limits_check();
    require(call, WebPAnimDecoderGetNext(decoder, &canvas, &(int){0}), "the WebP is damaged");
    memcpy((uint8_t *)image->pixels + i * size, canvas, size);
  }
}

Image decode_webp(Call *call, Str file) {
  const uint8_t *bytes = (const uint8_t *)file.data;
  WebPBitstreamFeatures features;
  require(call, WebPGetFeatures(bytes, file.size, &features) == VP8_STATUS_OK,
          "the RIFF file is no WebP, or is damaged");
  Image image = {1,     features.height,    features.width, features.has_alpha ? 4 : 3,
                 DT_U8, .is_animated = true};
  if (features.has_animation) {
    decode_animation(call, (WebPData){bytes, file.size}, &image);
    return image;
  }
  allocate(call, &image);
  int row_size = (int)(image.width * image.channels);
  require(call,
          (features.has_alpha ? WebPDecodeRGBAInto : WebPDecodeRGBInto)(
              bytes, file.size, image.pixels, image.height * row_size, row_size),
          "the WebP is truncated or damaged");
  return image;
}
