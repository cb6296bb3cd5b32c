// Tables and pooling on 8-bit numbers, a whole vector of them at a time.
#include "kernels/bytes.h"
#include "kernels/geometry.h"
#include "kernels/tuned/bytes.h"

enum { BYTES = sizeof(Floats) };

static void map_vectors(void *context, int64_t start, int64_t end, int slot UNUSED) {
  const ByteMap map = *(const ByteMap *)context;
  _Alignas(Floats) uint8_t table[256];
  memcpy(table, map.table, sizeof table);
  for (int64_t i = start * BYTES; i < end * BYTES; i += BYTES) {
    int64_t count = min_int(map.count - i, BYTES);
    Floats mapped = v_map_bytes(table, v_load_byte_run(map.input + i, count));
    v_store_byte_run(map.output + i, mapped, count, BYTES);
  }
}

void LEVEL(byte_map)(const Cpu *cpu, const ByteMap *map) {
  parallel_ranges(cpu->pool, divide_up(map->count, BYTES), 8 * LANES, map_vectors, (void *)map);
}

static void pool_rows(void *context, int64_t start, int64_t end, int slot UNUSED) {
  const BytePooling pooling = *(const BytePooling *)context;
  const ImageShape in = pooling.input_shape, out = pooling.output_shape;
  const Lanes flip = (Lanes)v_splat_byte(pooling.is_unsigned ? 128 : 0);
  const int64_t row_step = pooling.y.dilation * in.width * in.channels,
                column_step = pooling.x.dilation * in.channels;
  for (int64_t row = start; row < end; row++) {
    int64_t y = row % out.height, image = row / out.height;
    Span ys = taps_inside(pooling.y, y, pooling.window_height, in.height);
    for (int64_t x = 0; x < out.width; x++) {
      Span xs = taps_inside(pooling.x, x, pooling.window_width, in.width);
      int64_t corner =
          pixel_offset(in, image, tap_position(pooling.y, y, 0), tap_position(pooling.x, x, 0));
      for (int64_t channel = 0; channel < in.channels; channel += BYTES) {
        int64_t count = min_int(in.channels - channel, BYTES);
        Floats largest = v_splat_byte(INT8_MIN);
        for (int64_t i = ys.start; i < ys.end; i++)
          for (int64_t j = xs.start; j < xs.end; j++) {
            int64_t at = corner + i * row_step + j * column_step + channel;
            Lanes bytes = (Lanes)v_load_byte_run((const char *)pooling.input + at, count);
            largest = v_max_bytes(largest, (Floats)(bytes ^ flip));
          }
        v_store_byte_run((char *)pooling.output + pixel_offset(out, image, y, x) + channel,
                         (Floats)((Lanes)largest ^ flip), count, BYTES);
      }
    }
  }
}

void LEVEL(byte_pooling)(const Cpu *cpu, const BytePooling *pooling) {
  ImageShape in = pooling->input_shape, out = pooling->output_shape;
  int64_t window =
      min_int(pooling->window_height, in.height) * min_int(pooling->window_width, in.width);
  parallel_ranges(cpu->pool, out.batch * out.height, out.width * out.channels * window / 2 + 1,
                  pool_rows, (void *)pooling);
}
