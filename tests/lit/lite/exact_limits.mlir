// TensorFlow's converter accepts all of these.
// RUN: trestle opt %s -tfl-runtime-verify
// RUN: trestle opt %s -tfl-runtime-verify=exact -verify-diagnostics

!coarse = tensor<2x!quant.uniform<i8:f32, 2.0>>
!fine = tensor<2x!quant.uniform<i8:f32, 1.0e-6>>

func.func @main(%x: !coarse, %bytes: tensor<2xui8>, %axes: tensor<1xi32>) {
  // expected-error @+1 {{its result's scale is not too fine for its operands}}
  %0 = "tfl.add"(%x, %x) {fused_activation_function = "NONE"} : (!coarse, !coarse) -> !fine
  // expected-error @+1 {{its scales are from 1/256 to below 1}}
  %1 = "tfl.less"(%x, %x) : (!coarse, !coarse) -> tensor<2xi1>
  // expected-error @+1 {{its tensors have one scale and zero point}}
  %2 = "tfl.reverse_v2"(%x, %axes) : (!coarse, tensor<1xi32>) -> !fine
  // expected-error @+1 {{its bytes have a scale}}
  %3 = "tfl.mean"(%bytes, %axes) {keep_dims = false} : (tensor<2xui8>, tensor<1xi32>) -> tensor<ui8>
  // Just within the limits.
  %4 = "tfl.add"(%x, %x) {fused_activation_function = "NONE"} : (!coarse, !coarse) -> tensor<2x!quant.uniform<i8:f32, 0.02>>
  return
}
