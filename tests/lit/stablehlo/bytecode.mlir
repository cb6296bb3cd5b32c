// A module comes back from a portable artifact as it was.
// RUN: trestle opt %s -o %t.mlir
// RUN: trestle opt %s -emit-bytecode -o %t.mlirbc
// RUN: trestle opt %t.mlirbc | diff - %t.mlir
// RUN: head -c 30 %t.mlirbc | grep -a StableHLO_v1.11.0
// RUN: head -c 200 %t.mlirbc | not trestle opt 2>&1 | FileCheck %s --check-prefix=CUT
// RUN: echo 'func.func @f(%%x: tensor<f32>) { "tf.Abs"(%%x) : (tensor<f32>) -> tensor<f32> return }' \
// RUN:   | not trestle opt -emit-bytecode 2>&1 | FileCheck %s --check-prefix=FOREIGN
// RUN: echo 'func.func @f() { return }' | trestle opt -emit-bytecode | grep -a StableHLO_v1.8.0

// CUT: the MLIR bytecode is damaged: it ends too soon
// FOREIGN: 'tf.Abs' op cannot be written as a portable artifact

!per_axis = tensor<2x!quant.uniform<u8<1:255>:f32:0, {0.5:3, 0.25}>>

module @kinds attributes {mhlo.num_replicas = 1 : i32, tf.flag} {
  func.func private @declared(tuple<tensor<*xf32>, !stablehlo.token>, tensor<?xf16, #stablehlo.bounds<4>>,
                              !per_axis, tensor<!quant.uniform<i8:f32, 0.1:-7>> {a.b = [1.5 : bf16, -1 : i8]})

  func.func @constants() {
    %0 = stablehlo.constant dense<[true, false, true, true, false, false, true, false, true]> : tensor<9xi1>
    %1 = stablehlo.constant dense<true> : tensor<20xi1>
    %2 = stablehlo.constant dense<[true, false]> : tensor<2xi1>
    %3 = stablehlo.constant dense<[-8, 7, -1]> : tensor<3xi4>
    %4 = stablehlo.constant dense<[(1.0, -2.0), (0.5, 0.0)]> : tensor<2xcomplex<f64>>
    %5 = stablehlo.constant dense<> : tensor<0x3xf8E4M3FN>
    %6 = stablehlo.constant dense<18446744073709551615> : tensor<1000000x1000000xui64>
    return
  }

  func.func @ops(%x: tensor<2x4x3xf32>, %k: tensor<2x3x3xf32>, %i: tensor<2x1xi32>) -> tensor<2x4x3xf32> {
    %0 = stablehlo.convolution(%x, %k) dim_numbers = [b, 0, f]x[0, o, i]->[f, b, 0],
        window = {stride = [1], pad = [[1, 0]]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
        : (tensor<2x4x3xf32>, tensor<2x3x3xf32>) -> tensor<3x2x4xf32>
    %1 = stablehlo.dot_general %x, %k, batching_dims = [0] x [0], contracting_dims = [2] x [1],
        algorithm = <lhs_precision_type = tf32, rhs_precision_type = tf32, accumulation_type = f32,
                     lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 3,
                     allow_imprecise_accumulation = false>
        : (tensor<2x4x3xf32>, tensor<2x3x3xf32>) -> tensor<2x4x3xf32>
    %2 = "stablehlo.gather"(%x, %i) {slice_sizes = array<i64: 1, 1, 3>, indices_are_sorted = false,
        dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [1],
            operand_batching_dims = [0], start_indices_batching_dims = [0], start_index_map = [1],
            index_vector_dim = 1>} : (tensor<2x4x3xf32>, tensor<2x1xi32>) -> tensor<2x3xf32>
    %3 = stablehlo.exponential %1 {result_accuracy = #stablehlo.result_accuracy<atol = 1.000000e-05, ulps = 2,
        mode = #stablehlo.result_accuracy_mode<TOLERANCE>>} : tensor<2x4x3xf32>
    %4 = chlo.erf %3 : tensor<2x4x3xf32> -> tensor<2x4x3xf32>
    %5 = "stablehlo.all_reduce"(%4) ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      stablehlo.return %a : tensor<f32>
    }) {replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>, use_global_device_ids,
        channel_handle = #stablehlo.channel_handle<handle = 1, type = 0>} : (tensor<2x4x3xf32>) -> tensor<2x4x3xf32>
    %6 = stablehlo.custom_call @target(%5) {api_version = 4 : i32, backend_config = {uplo = 76 : ui8},
        called_computations = [@constants], output_operand_aliases = [#stablehlo.output_operand_alias<
            output_tuple_indices = [], operand_index = 0, operand_tuple_indices = []>]}
        : (tensor<2x4x3xf32>) -> tensor<2x4x3xf32>
    %7 = stablehlo.while(%y = %6) : tensor<2x4x3xf32>
    cond {
      %stop = stablehlo.constant dense<false> : tensor<i1>
      stablehlo.return %stop : tensor<i1>
    } do {
      %sum = stablehlo.add %y, %4 : tensor<2x4x3xf32>
      stablehlo.return %sum : tensor<2x4x3xf32>
    }
    return %7 : tensor<2x4x3xf32>
  }
}
