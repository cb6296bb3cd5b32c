// The plain kernels, which define what each `exec` op means for every element type.
#pragma once

#include "runtime/kernel.h"

extern const Kernel control_kernels[], conv_kernels[], elementwise_kernels[], indexing_kernels[],
    layout_kernels[], list_kernels[], matmul_kernels[], order_kernels[], pool_kernels[],
    reduce_kernels[], resize_kernels[], shape_kernels[], variable_kernels[], box_kernels[],
    fft_kernels[], linalg_kernels[], random_kernels[], string_kernels[], table_kernels[],
    expect_kernels[], offload_kernels[], perturb_kernels[];

// These serve all the ops in the tables of arithmetic.c.
extern const Kernel unary_kernel, binary_kernel;
