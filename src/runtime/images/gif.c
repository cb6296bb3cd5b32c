// GIF, with giflib. The file is read twice: to count and measure its frames, and to draw them.
//
// As in TensorFlow, the image is as large as the largest frame, starts black, and has each frame
// drawn over the one before, whatever that one's disposal method.
#include <gif_lib.h>

#include "base/limits.h"
#include "runtime/images/images.h"
#include "wire/bytes.h"

enum { CHANNELS = 3 };

typedef struct {
  Call *call;
  Str rest;
  GifFileType *gif;
  int transparent; // The current frame's index that leaves a pixel as it is, or -1.
} Reader;

static int read_bytes(GifFileType *gif, GifByteType *to, int size) {
  Str bytes;
  if (size <= 0 || !bytes_read(&((Reader *)gif->UserData)->rest, size, &bytes)) return 0;
  memcpy(to, bytes.data, bytes.size);
  return size;
}

static void close_gif(void *gif) { DGifCloseFile(gif, NULL); }

static _Noreturn void raise_error(Call *call, int code) {
  const char *message = GifErrorString(code);
  call_fail(call, "invalid GIF: %s", message ? message : "it is damaged");
}

static void check(const Reader *reader, int status) {
  if (status == GIF_ERROR) raise_error(reader->call, reader->gif->Error);
}

static Reader *open_gif(Call *call, Str file) {
  Reader *reader = NEW(call->arena, Reader);
  *reader = (Reader){call, .rest = file};
  int code = 0;
  reader->gif = DGifOpen(reader, read_bytes, &code);
  if (!reader->gif) raise_error(call, code);
  arena_defer(call->arena, close_gif, reader->gif);
  return reader;
}

static void read_extension(Reader *reader) {
  int code;
  GifByteType *block;
  GraphicsControlBlock control;
  check(reader, DGifGetExtension(reader->gif, &code, &block));
  if (code == GRAPHICS_EXT_FUNC_CODE && block && DGifExtensionToGCB(*block, block + 1, &control))
    reader->transparent = control.TransparentColor;
  while (block) check(reader, DGifGetExtensionNext(reader->gif, &block));
}

// Moves to the pixels of the next frame. False at the end of the file.
static bool next_frame(Reader *reader) {
  reader->transparent = NO_TRANSPARENT_COLOR;
  while (true) {
    GifRecordType type;
    if (!reader->rest.size) return false; // Some writers leave the trailer out.
    check(reader, DGifGetRecordType(reader->gif, &type));
    if (type == TERMINATE_RECORD_TYPE) return false;
    if (type == IMAGE_DESC_RECORD_TYPE) break;
    read_extension(reader);
  }
  check(reader, DGifGetImageHeader(reader->gif));
  require(reader->call, reader->gif->Image.Width > 0 && reader->gif->Image.Height > 0,
          "a frame of the GIF is empty");
  return true;
}

static Image measure(Reader *reader) {
  Image image = {.channels = CHANNELS, .dtype = DT_U8, .is_animated = true};
  for (; next_frame(reader); image.frames++) {
    image.height = max_int(image.height, reader->gif->Image.Height);
    image.width = max_int(image.width, reader->gif->Image.Width);
    GifByteType *block;
    do check(reader, DGifGetCodeNext(reader->gif, &block));
    while (block);
  }
  return image;
}

static void draw_row(const Reader *reader, const GifPixelType *indices, int64_t count,
                     uint8_t *to) {
  const GifFileType *gif = reader->gif;
  const ColorMapObject *palette = gif->Image.ColorMap ? gif->Image.ColorMap : gif->SColorMap;
  require(reader->call, palette, "a frame of the GIF has no palette");
  for (int64_t x = 0; x < count; x++) {
    if (indices[x] == reader->transparent) continue;
    require(reader->call, indices[x] < palette->ColorCount, "the GIF's palette lacks a colour");
    memcpy(to + x * CHANNELS, &palette->Colors[indices[x]], CHANNELS);
  }
}

static void draw_frame(const Reader *reader, const Image *image, GifPixelType *indices,
                       uint8_t *pixels) {
  // The first row and the step of each pass: of a plain frame, and then of an interlaced one.
  static const int passes[][2] = {{0, 1}, {0, 8}, {4, 8}, {2, 4}, {1, 2}};
  const GifImageDesc *frame = &reader->gif->Image;
  int64_t count = min_int(frame->Width, image->width - frame->Left);
  for (int pass = frame->Interlace; pass < (frame->Interlace ? COUNT_OF(passes) : 1); pass++)
    for (int64_t row = passes[pass][0]; row < frame->Height; row += passes[pass][1]) {
      limits_check();
      check(reader, DGifGetLine(reader->gif, indices, frame->Width));
      int64_t y = frame->Top + row;
      if (y < image->height && count > 0)
        draw_row(reader, indices, count, pixels + (y * image->width + frame->Left) * CHANNELS);
    }
}

Image decode_gif(Call *call, Str file) {
  require(call, wanted_channels(call, CHANNELS) == CHANNELS, "a GIF gives 3 channels");
  Image image = measure(open_gif(call, file));
  allocate_image(call, &image);
  Reader *reader = open_gif(call, file);
  GifPixelType *indices = BUFFER(call, GifPixelType, image.width);
  size_t size = image.height * image.width * CHANNELS;
  uint8_t *pixels = memset(image.pixels, 0, size);
  for (int64_t i = 0; i < image.frames; i++, pixels += size) {
    if (i) memcpy(pixels, pixels - size, size);
    require(call, next_frame(reader) && reader->gif->Image.Width <= image.width,
            "the GIF is damaged");
    draw_frame(reader, &image, indices, pixels);
  }
  return image;
}
