// The strides of the usual layouts of weights.
#include "kernels/filter.h"

FilterSource filter_hwio(FilterShape shape, const float *data) {
  int64_t tap = shape.inputs * shape.outputs;
  return (FilterSource){shape, data, shape.width * tap, tap, shape.outputs, 1, NULL, FILTER_DIRECT};
}

FilterSource filter_hwoi(FilterShape shape, const float *data) {
  int64_t tap = shape.inputs * shape.outputs;
  return (FilterSource){shape, data, shape.width * tap, tap, 1, shape.inputs, NULL, FILTER_DIRECT};
}

FilterSource filter_ohwi(FilterShape shape, const float *data) {
  int64_t row = shape.width * shape.inputs;
  return (FilterSource){shape, data, row, shape.inputs, 1, shape.height * row, NULL, FILTER_DIRECT};
}

FilterSource filter_matrix(int64_t depth, int64_t columns, bool transposed, const float *data) {
  FilterShape shape = {1, 1, depth, columns, 1};
  return transposed ? filter_ohwi(shape, data) : filter_hwio(shape, data);
}
