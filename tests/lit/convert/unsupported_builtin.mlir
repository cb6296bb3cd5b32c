// A builtin that LiteRT would fail on, and that has no other form, is not written.
// RUN: not trestle convert %s --no-verify -o %t.tflite 2>&1 | FileCheck %s

// CHECK: 'tfl.mul' op {{.*}}its activation function is a clamp
func.func @main(%x: tensor<2xcomplex<f32>>) -> tensor<2xcomplex<f32>> {
  %0 = tfl.mul %x, %x {fused_activation_function = "RELU"} : tensor<2xcomplex<f32>>
  return %0 : tensor<2xcomplex<f32>>
}
