// What the codecs of images share. Each decoder reads the header, asks `allocate_image` for the
// pixels, and fills them. A library's errors fail the call, and its memory goes with `call->arena`.
#pragma once

#include "runtime/kernel.h"

typedef struct {
  int64_t frames, height, width, channels;
  DType dtype;      // Of the samples that the decoder writes: u8 or u16.
  bool is_animated; // Its format can have several frames.
  void *pixels;
} Image;

// Checks the sizes against the limits, and sets `pixels`. Of an animation the op may want only the
// first frame, so this may also change `frames`.
void allocate_image(Call *call, Image *image);
// The number of channels that the op asks for, or else the file's own.
int64_t wanted_channels(const Call *call, int64_t own);

Image decode_bmp(Call *call, Str file);
Image decode_gif(Call *call, Str file);
Image decode_jpeg(Call *call, Str file);
Image decode_png(Call *call, Str file);
Image decode_webp(Call *call, Str file);
