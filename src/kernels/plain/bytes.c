// Plain tables and pooling on 8-bit numbers.
#include "kernels/geometry.h"
#include "kernels/level.h"

void LEVEL(byte_map)(const Cpu *cpu UNUSED, const ByteMap *map) {
  for (int64_t i = 0; i < map->count; i++) map->output[i] = map->table[map->input[i]];
}

void LEVEL(byte_pooling)(const Cpu *cpu UNUSED, const BytePooling *pooling) {
  ImageShape in = pooling->input_shape, out = pooling->output_shape;
  for (int64_t i = 0; i < image_count(out); i++) {
    int64_t pixel = i / out.channels, x = pixel % out.width, y = pixel / out.width % out.height;
    Span ys = taps_inside(pooling->y, y, pooling->window_height, in.height);
    Span xs = taps_inside(pooling->x, x, pooling->window_width, in.width);
    int64_t largest = pooling->is_unsigned ? 0 : INT8_MIN;
    for (int64_t row = ys.start; row < ys.end; row++)
      for (int64_t column = xs.start; column < xs.end; column++) {
        int64_t at =
            pixel_offset(in, pixel / out.width / out.height, tap_position(pooling->y, y, row),
                         tap_position(pooling->x, x, column));
        largest =
            max_int(largest, byte_at(pooling->input, at + i % out.channels, pooling->is_unsigned));
      }
    ((uint8_t *)pooling->output)[i] = (uint8_t)largest;
  }
}
