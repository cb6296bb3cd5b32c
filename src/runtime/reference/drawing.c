// Draws the outlines of boxes into images.
#include <math.h>

#include "runtime/reference/numbers.h"

// TensorFlow's, as RGBA. A grey image takes only the first.
static const float default_colors[][4] = {
    {1, 1, 0, 1},     {0, 0, 1, 1},   {1, 0, 0, 1},   {0, 1, 0, 1}, {.5F, 0, .5F, 1},
    {.5F, .5F, 0, 1}, {.5F, 0, 0, 1}, {0, 0, .5F, 1}, {0, 1, 1, 1}, {1, 0, 1, 1}};

static void draw_shape(Call *call) {
  Ints images = call_ranked(call, 0, 4), boxes = call_ranked(call, 1, 3),
       colors = call_ranked(call, 2, 2);
  call_expect_dtype(call, 1, DT_F32);
  call_expect_dtype(call, 2, DT_F32);
  require(call,
          dims_compatible(images.items[0], boxes.items[0]) && dims_compatible(boxes.items[2], 4),
          "the boxes must be of shape [batch, count, 4]");
  require(call,
          images.items[3] <= 4 &&
              (colors.items[1] == DYNAMIC || colors.items[1] >= images.items[3]),
          "an image has more channels than the colours, or than 4");
  call_result(call, 0, call_real_dtype(call, 0), images);
}

// `edges` are the first and last rows and columns, which may lie outside the image.
static void paint(Tensor *images, int64_t image, const int64_t *edges, const float *color) {
  const int64_t *dims = images->shape.dims;
  for (int64_t y = max_int(edges[0], 0); y <= min_int(edges[2], dims[1] - 1); y++)
    for (int64_t x = max_int(edges[1], 0); x <= min_int(edges[3], dims[2] - 1); x++)
      for (int64_t channel = 0; channel < dims[3]; channel++)
        store_number(images, ((image * dims[1] + y) * dims[2] + x) * dims[3] + channel,
                     (Number){.f = color[channel]});
}

static void draw(Call *call) {
  Tensor *images = call->out[0];
  const Tensor *colors = call->in[2];
  const int64_t *dims = images->shape.dims, count = call->in[1]->shape.dims[1];
  const float *box = call->in[1]->data;
  memcpy(images->data, call->in[0]->data, tensor_size(images));
  for (int64_t i = 0; i < dims[0] * count; i++, box += 4) {
    const float *color = default_colors[dims[3] == 1 ? 0 : i % count % COUNT_OF(default_colors)];
    if (tensor_count(colors))
      color = element_at(colors, i % count % colors->shape.dims[0] * colors->shape.dims[1]);
    int64_t edges[4];
    for (int k = 0; k < 4; k++)
      edges[k] = (int64_t)fmaxf(fminf(box[k] * (float)(dims[1 + k % 2] - 1), 0x1p62F), -0x1p62F);
    if (edges[0] > edges[2] || edges[1] > edges[3]) continue;
    for (int side = 0; side < 4; side++) {
      int64_t line[4] = {edges[0], edges[1], edges[2], edges[3]};
      line[side ^ 2] = edges[side];
      paint(images, i / count, line, color);
    }
  }
}

const Kernel drawing_kernels[] = {
    {"exec.draw_boxes", draw_shape, draw, .takes_unranked = true},
    {0},
};
