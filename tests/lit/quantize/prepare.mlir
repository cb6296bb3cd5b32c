// RUN: trestle opt %s -tfl-prepare-quantize="quantize-signed post-training-quantize" | FileCheck %s
// RUN: trestle opt %s -tfl-prepare-quantize="quantize-signed post-training-quantize exact activation-number-of-bits=16" | FileCheck %s --check-prefix=WIDE
// RUN: not trestle opt %s -tfl-prepare-quantize="activation-number-of-bits=12" 2>&1 | FileCheck %s --check-prefix=BITS
// BITS: activations have 8 or 16 bits, not 12

// Each output channel has a scale, and the bias has its product with that of the input.
// CHECK-LABEL: @dense
// CHECK-DAG: "tfl.quantize"{{.*}} -> tensor<2x2x!quant.uniform<i8<-127:127>:f32:0, {1.000000e+00,2.000000e+00}>>
// CHECK-DAG: "tfl.quantize"{{.*}} -> tensor<2x!quant.uniform<i32:f32:0, {5.000000e-01,1.000000e+00}>>
// CHECK-DAG: "tfl.quantize"(%arg0){{.*}} -> tensor<1x2x!quant.uniform<i8:f32, 5.000000e-01:-128>>
// CHECK-NOT: quantfork.stats
// WIDE-LABEL: @dense
// WIDE-DAG: "tfl.quantize"{{.*}} -> tensor<2x!quant.uniform<i64:f32:0,
// WIDE-DAG: "tfl.quantize"(%arg0){{.*}} -> tensor<1x2x!quant.uniform<i16:f32, 0.00389{{[0-9]*}}>>
func.func @dense(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %w = arith.constant dense<[[127.0, 3.3], [-254.0, 7.7]]> : tensor<2x2xf32>
  %b = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %0 = "quantfork.stats"(%x) {layerStats = dense<[0.0, 127.5]> : tensor<2xf32>} : (tensor<1x2xf32>) -> tensor<1x2xf32>
  %1 = "tfl.fully_connected"(%0, %w, %b) {fused_activation_function = "NONE", keep_num_dims = false, weights_format = "DEFAULT"} : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  return %1 : tensor<1x2xf32>
}

// Whatever was measured, the reshape has its input's scale, and the tanh its kernel's.
// CHECK-LABEL: @fixed
// CHECK: %[[FLAT:.*]] = "tfl.reshape"
// CHECK-NEXT: "tfl.quantize"(%[[FLAT]]){{.*}} -> tensor<2x!quant.uniform<i8:f32, 1.000000e+00:-28>>
// CHECK: %[[TANH:.*]] = "tfl.tanh"
// CHECK-NEXT: "tfl.quantize"(%[[TANH]]){{.*}} -> tensor<2x!quant.uniform<i8:f32, 7.812500e-03>>
func.func @fixed(%x: tensor<1x2xf32>) -> tensor<2xf32> {
  %shape = arith.constant dense<2> : tensor<1xi32>
  %0 = "quantfork.stats"(%x) {layerStats = dense<[-100.0, 155.0]> : tensor<2xf32>} : (tensor<1x2xf32>) -> tensor<1x2xf32>
  %1 = "tfl.reshape"(%0, %shape) : (tensor<1x2xf32>, tensor<1xi32>) -> tensor<2xf32>
  %2 = "quantfork.stats"(%1) {layerStats = dense<[-1.0, 1.0]> : tensor<2xf32>} : (tensor<2xf32>) -> tensor<2xf32>
  %3 = "tfl.tanh"(%2) : (tensor<2xf32>) -> tensor<2xf32>
  %4 = "quantfork.stats"(%3) {layerStats = dense<[0.0, 0.5]> : tensor<2xf32>} : (tensor<2xf32>) -> tensor<2xf32>
  return %4 : tensor<2xf32>
}

// With `exact`, weights that lie on a grid keep it, though they do not reach its end.
// WIDE-LABEL: @grid
// WIDE: "tfl.quantize"{{.*}} -> tensor<1x3x!quant.uniform<i8<-127:127>:f32:0, {2.500000e-01}>>
func.func @grid(%x: tensor<1x3xf32>) -> tensor<1x1xf32> {
  %w = arith.constant dense<[[25.0, 0.25, -3.0]]> : tensor<1x3xf32>
  %b = "tfl.no_value"() {value} : () -> none
  %0 = "tfl.fully_connected"(%x, %w, %b) {fused_activation_function = "NONE", keep_num_dims = false, weights_format = "DEFAULT"} : (tensor<1x3xf32>, tensor<1x3xf32>, none) -> tensor<1x1xf32>
  return %0 : tensor<1x1xf32>
}
