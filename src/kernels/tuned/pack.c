// Packs weights, at about the speed of a copy.
//
// A panel holds one vector of outputs for each step of K, so that the GEMM reads it in order:
// [group][outputs / LANES][window][inputs][LANES], padded with zeros. Depthwise weights are
// [window][channels]. A scale for each output, as of a batch normalisation, is multiplied in.
#include "kernels/tuned/conv.h"
#include "kernels/tuned/transpose.h"

// A block of this many inputs is read in order and written to each panel in one piece.
enum { INPUT_BLOCK = 16, PANELS_PER_TASK = 16 };

size_t LEVEL(filter_size)(FilterShape shape, FilterForm form) {
  int64_t count = shape.groups * panels_size(packed_depth(shape, form), group_outputs(shape));
  if (is_depthwise(shape) || has_small_groups(shape)) count = filter_depth(shape) * shape.outputs;
  if (is_winograd(form)) count = winograd_points(form) * panels_size(shape.inputs, shape.outputs);
  if (form == FILTER_BY_COLUMNS)
    count = panels_size(shape.height * shape.inputs, shape.width * shape.outputs);
  return count * sizeof(float);
}

static void pack_block(const FilterSource *source, int64_t offset, int64_t inputs, int64_t output,
                       int64_t left, float *to) {
  if (source->input_stride != 1 || source->output_stride == 1) {
    for (int64_t i = 0; i < inputs; i++)
      v_store(to + i * LANES,
              load_weights(source, offset + i * source->input_stride, output, left));
    return;
  }
  LEVEL(transpose)
  (source->data + offset + output * source->output_stride, source->output_stride,
   min_int(left, LANES), inputs, to, LANES);
  if (!source->scale && left >= LANES) return;
  Floats scale = source->scale ? v_load_part(source->scale + output, left) : v_splat(1);
  for (int64_t i = 0; i < inputs; i++)
    v_store(to + i * LANES, v_load_part(to + i * LANES, left) * scale);
}

void LEVEL(pack_panels)(const FilterSource *source, Span columns, float *packed) {
  FilterShape shape = source->shape;
  int64_t depth = filter_depth(shape), block = source->output_stride == 1 ? INPUT_BLOCK : depth;
  for (int64_t tap = 0; tap < shape.height * shape.width; tap++)
    for (int64_t input = 0; input < shape.inputs; input += block) {
      int64_t offset = tap_offset(source, tap) + input * source->input_stride;
      float *to = packed + (tap * shape.inputs + input) * LANES;
      for (int64_t output = columns.start; output < columns.end; output += LANES)
        pack_block(source, offset, min_int(block, shape.inputs - input), output,
                   columns.end - output, to + (output - columns.start) * depth);
    }
}

void LEVEL(pack_halves)(const FilterSource *source, Span columns, float *packed) {
  FilterShape shape = source->shape;
  int64_t depth = packed_depth(shape, FILTER_F16);
  _Alignas(64) float block[INPUT_BLOCK * LANES];
  for (int64_t tap = 0; tap < shape.height * shape.width; tap++)
    for (int64_t input = 0; input < shape.inputs; input += INPUT_BLOCK)
      for (int64_t output = columns.start; output < columns.end; output += LANES) {
        int64_t count = min_int(INPUT_BLOCK, shape.inputs - input);
        pack_block(source, tap_offset(source, tap) + input * source->input_stride, count, output,
                   columns.end - output, block);
        float *to =
            packed + (output - columns.start) * depth + (tap * shape.inputs + input) * LANES / 2;
        for (int64_t i = 0; i < count; i++)
          v_store_f16(to + i * LANES / 2, v_load(block + i * LANES));
      }
}

static void pack_depthwise(const FilterSource *source, float *packed) {
  FilterShape shape = source->shape;
  for (int64_t tap = 0; tap < filter_depth(shape); tap++)
    for (int64_t i = 0, left = shape.outputs; left > 0; i += LANES, left -= LANES)
      v_store_part(packed + tap * shape.outputs + i,
                   load_weights(source, tap_offset(source, tap), i, left), left);
}

typedef struct {
  const FilterSource *source;
  float *packed;
  int64_t parts; // Of each group.
} Packing;

static void pack_parts(void *context, int64_t start, int64_t end, int slot) {
  (void)slot;
  const Packing *packing = context;
  int64_t depth = packed_depth(packing->source->shape, packing->source->form);
  FilterForm form = packing->source->form;
  int64_t outputs = group_outputs(packing->source->shape), step = PANELS_PER_TASK * LANES;
  for (int64_t part = start; part < end; part++) {
    int64_t group = part / packing->parts, first = part % packing->parts * step;
    (HAS_BF16 && form == FILTER_BF16 ? LEVEL(pack_pairs)
     : form == FILTER_F16            ? LEVEL(pack_halves)
                                     : LEVEL(pack_panels))(
        packing->source, span_at(group * outputs + first, step, (group + 1) * outputs),
        packing->packed + group * panels_size(depth, outputs) + first * depth);
  }
}

void LEVEL(filter_pack)(const Cpu *cpu, const FilterSource *source, float *packed) {
  FilterShape shape = source->shape;
  if (is_winograd(source->form)) {
    LEVEL(winograd_pack)(cpu, source, packed);
  } else if (source->form == FILTER_BY_COLUMNS) {
    LEVEL(pack_by_columns)(source, packed);
  } else if (is_depthwise(shape)) {
    pack_depthwise(source, packed);
  } else if (has_small_groups(shape)) {
    LEVEL(pack_small_groups)(source, packed);
  } else {
    Packing packing = {source, packed, divide_up(group_outputs(shape), PANELS_PER_TASK * LANES)};
    parallel_ranges(cpu->pool, shape.groups * packing.parts,
                    filter_depth(shape) * PANELS_PER_TASK * LANES, pack_parts, &packing);
  }
}
