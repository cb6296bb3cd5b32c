// RUN: trestle opt %s -test-tf-lower-tf -verify-diagnostics

// The indices are constant only once they are folded. The op then stays, for the verifier.
func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {
  %negated = "tf.Const"() {value = dense<[0, -2, -2]> : tensor<3xi32>} : () -> tensor<3xi32>
  %indices = "tf.Neg"(%negated) : (tensor<3xi32>) -> tensor<3xi32>
  // expected-error @+1 {{missing index 1}}
  %0 = "tf.DynamicStitch"(%indices, %x) : (tensor<3xi32>, tensor<3xf32>) -> tensor<3xf32>
  return %0 : tensor<3xf32>
}
