// RUN: trestle opt %s -split-input-file -verify-diagnostics -tfl-runtime-verify

func.func @limits(%x: tensor<2xf64>, %y: tensor<1x1x1x2x1xf32>, %z: tensor<3xf32>, %w: tensor<1x6xf32>) {
  // expected-error @+1 {{operand #0 must be tensor of 32-bit float values, but got 'tensor<2xf64>'}}
  %0 = "tfl.ceil"(%x) : (tensor<2xf64>) -> tensor<2xf64>
  // expected-error @+1 {{broadcastable shapes within the rank 4}}
  %1 = tfl.pow(%y, %z) : (tensor<1x1x1x2x1xf32>, tensor<3xf32>) -> tensor<1x1x1x2x3xf32>
  %2 = tfl.pow %y, %y : tensor<1x1x1x2x1xf32>
  %lengths = arith.constant dense<[1, 6]> : tensor<2xi32>
  // expected-error @+1 {{its lengths are powers of two}}
  %3 = "tfl.rfft2d"(%w, %lengths) : (tensor<1x6xf32>, tensor<2xi32>) -> tensor<1x4xcomplex<f32>>
  return
}

// -----

func.func @joined_size(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{must be equal to the sum of dimension sizes of dimension #1, expected 6, got 5}}
  %0 = "tfl.concatenation"(%x, %x) {axis = -1 : i32, fused_activation_function = "NONE"} : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x5xf32>
  return
}
