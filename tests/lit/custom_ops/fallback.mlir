// RUN: trestle opt %s -quant-raise-flex-fallback | FileCheck %s
// RUN: trestle opt %s -quant-raise-flex-fallback=mode=LEGACY_INTEGER | FileCheck %s --check-prefix=LEGACY

// CHECK: "tf.MatMul"
// CHECK-NEXT: "tf.AddV2"
// CHECK-NEXT: "tf.Maximum"
// CHECK-NEXT: "tf.Minimum"
// CHECK-NEXT: custom_code = "FlexMul"
// CHECK-NEXT: custom_code = "FlexErf"
// LEGACY: "tf.Mul"
// LEGACY-NEXT: custom_code = "FlexErf"
func.func @main(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %bias = "tf.Const"() {value = dense<[1.0, 2.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %low = "tf.Const"() {value = dense<-1.0> : tensor<f32>} : () -> tensor<f32>
  %high = "tf.Const"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %0 = "tf.MatMul"(%x, %x) : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %1 = "tf.AddV2"(%0, %bias) : (tensor<2x2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
  %2 = "tf.Maximum"(%1, %low) : (tensor<2x2xf32>, tensor<f32>) -> tensor<2x2xf32>
  %3 = "tf.Minimum"(%2, %high) : (tensor<2x2xf32>, tensor<f32>) -> tensor<2x2xf32>
  %4 = "tf.Mul"(%3, %x) : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %5 = "tf.Erf"(%4) : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return %5 : tensor<2x2xf32>
}
