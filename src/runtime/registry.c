// Finds the kernels of an op.
#include "runtime/devices/meeting.h"
#include "runtime/overlap/kernels.h"
#include "runtime/reference/arithmetic.h"
#include "runtime/reference/kernels.h"
#include "runtime/unicode/kernels.h"

static const Kernel *const plain_lists[] = {
#ifdef TRESTLE_TEXT
    case_kernels,    regex_kernels,
#endif
    shape_kernels,   elementwise_kernels, layout_kernels,   indexing_kernels, reduce_kernels,
    matmul_kernels,  conv_kernels,        pool_kernels,     resize_kernels,   order_kernels,
    control_kernels, variable_kernels,    list_kernels,     table_kernels,    string_kernels,
    random_kernels,  fft_kernels,         box_kernels,      linalg_kernels,   parallel_kernels,
    traffic_kernels, stream_kernels,      pipeline_kernels, fused_kernels,    expect_kernels,
    offload_kernels, perturb_kernels,
};

static const Kernel *find(const Kernel *list, OpId id) {
  for (; list->run; list++)
    if (list->op == id) return list;
  return NULL;
}

const Kernel *plain_kernel(OpId id) {
  if (binary_of(id)) return &binary_kernel;
  if (unary_of(id)) return &unary_kernel;
  const Kernel *kernel = NULL;
  for (int i = 0; i < COUNT_OF(plain_lists) && !kernel; i++) kernel = find(plain_lists[i], id);
  return kernel;
}

const Kernel *tuned_kernel(OpId id) { return find(tuned_kernels, id); }
