// RUN: trestle opt %s -tfl-narrow-biases | FileCheck %s
!x = tensor<2x1024x!quant.uniform<i16:f32, 1.0>>
!w = tensor<1x1024x!quant.uniform<i8:f32, 1.0>>
!b = tensor<1x!quant.uniform<i64:f32, 1.0>>
!fine = tensor<2x1x!quant.uniform<i16:f32, 1024.0>>
!coarse = tensor<2x1x!quant.uniform<i16:f32, 131072.0>>

// The result saturates long before the sum overflows.
// CHECK-LABEL: @saturates_first
// CHECK: "tfl.fully_connected"{{.*}} tensor<1x!quant.uniform<i32:f32
func.func @saturates_first(%x: !x) -> !fine {
  %w = "tfl.pseudo_qconst"() {qtype = !w, value = dense<127> : tensor<1x1024xi8>} : () -> !w
  %b = "tfl.pseudo_qconst"() {qtype = !b, value = dense<-5> : tensor<1xi64>} : () -> !b
  %y = "tfl.fully_connected"(%x, %w, %b) {fused_activation_function = "NONE", keep_num_dims = false, weights_format = "DEFAULT"} : (!x, !w, !b) -> !fine
  return %y : !fine
}

// No input makes the sum overflow.
// CHECK-LABEL: @small_weights
// CHECK: "tfl.fully_connected"{{.*}} tensor<1x!quant.uniform<i32:f32
func.func @small_weights(%x: !x) -> !coarse {
  %w = "tfl.pseudo_qconst"() {qtype = !w, value = dense<-63> : tensor<1x1024xi8>} : () -> !w
  %b = "tfl.pseudo_qconst"() {qtype = !b, value = dense<-5> : tensor<1xi64>} : () -> !b
  %y = "tfl.fully_connected"(%x, %w, %b) {fused_activation_function = "NONE", keep_num_dims = false, weights_format = "DEFAULT"} : (!x, !w, !b) -> !coarse
  return %y : !coarse
}

// A result within its range can have a sum beyond 32 bits.
// CHECK-LABEL: @large_sums
// CHECK: "tfl.fully_connected"{{.*}} tensor<1x!quant.uniform<i64:f32
func.func @large_sums(%x: !x) -> !coarse {
  %w = "tfl.pseudo_qconst"() {qtype = !w, value = dense<-64> : tensor<1x1024xi8>} : () -> !w
  %b = "tfl.pseudo_qconst"() {qtype = !b, value = dense<-5> : tensor<1xi64>} : () -> !b
  %y = "tfl.fully_connected"(%x, %w, %b) {fused_activation_function = "NONE", keep_num_dims = false, weights_format = "DEFAULT"} : (!x, !w, !b) -> !coarse
  return %y : !coarse
}

// The bias leaves no room.
// CHECK-LABEL: @large_bias
// CHECK: "tfl.fully_connected"{{.*}} tensor<1x!quant.uniform<i64:f32
func.func @large_bias(%x: !x) -> !fine {
  %w = "tfl.pseudo_qconst"() {qtype = !w, value = dense<1> : tensor<1x1024xi8>} : () -> !w
  %b = "tfl.pseudo_qconst"() {qtype = !b, value = dense<2000000000> : tensor<1xi64>} : () -> !b
  %y = "tfl.fully_connected"(%x, %w, %b) {fused_activation_function = "NONE", keep_num_dims = false, weights_format = "DEFAULT"} : (!x, !w, !b) -> !fine
  return %y : !fine
}
