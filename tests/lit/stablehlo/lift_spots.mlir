// RUN: trestle opt %s -tf-stablehlo-lift-quantizable-spots-as-functions --verify-numerics 2>&1 | FileCheck %s --implicit-check-not=unverified

// CHECK-LABEL: func.func @main
// CHECK: %[[HIDDEN:.*]] = "tf.XlaCallModule"(%arg0, %{{[a-z_0-9]*}}, %{{[a-z_0-9]*}})
// CHECK-SAME: _entry_function = @composite_dot_general_with_bias_and_relu_fn_1
// CHECK: %[[PLAIN:.*]] = "tf.XlaCallModule"(%[[HIDDEN]], %{{[a-z_0-9]*}})
// CHECK-SAME: _entry_function = @composite_dot_general_fn_1
// A term that is no constant is no bias.
// CHECK: stablehlo.add %[[PLAIN]], %arg0

// CHECK-LABEL: func.func private @composite_dot_general_with_bias_and_relu_fn_1
// CHECK-SAME: tf_quant.composite_function
// CHECK-DAG: %[[PRODUCT:.*]] = stablehlo.dot_general %arg0, %arg1
// CHECK-DAG: %[[BIAS:.*]] = stablehlo.broadcast_in_dim %arg2
// CHECK: %[[SUM:.*]] = stablehlo.add %[[PRODUCT]], %[[BIAS]]
// CHECK: stablehlo.maximum %[[SUM]]
func.func @main(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %w = stablehlo.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %b = stablehlo.constant dense<[5.0, 6.0]> : tensor<2xf32>
  %zero = stablehlo.constant dense<0.0> : tensor<3x2xf32>
  %0 = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
      : (tensor<3x2xf32>, tensor<2x2xf32>) -> tensor<3x2xf32>
  %1 = stablehlo.broadcast_in_dim %b, dims = [1] : (tensor<2xf32>) -> tensor<3x2xf32>
  %2 = stablehlo.add %0, %1 : tensor<3x2xf32>
  %3 = stablehlo.maximum %2, %zero : tensor<3x2xf32>
  %4 = stablehlo.dot_general %3, %w, contracting_dims = [1] x [0]
      : (tensor<3x2xf32>, tensor<2x2xf32>) -> tensor<3x2xf32>
  %5 = stablehlo.add %4, %x : tensor<3x2xf32>
  return %5 : tensor<3x2xf32>
}
