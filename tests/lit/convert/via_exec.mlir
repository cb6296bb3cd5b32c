// RUN: trestle opt %s -tfl-legalize-via-exec --verify-numerics -canonicalize=exact | FileCheck %s --implicit-check-not=exec.

// One expansion serves every source.
// CHECK-LABEL: @functions
// CHECK-COUNT-2: "tfl.exp"
// CHECK: "tfl.sin"
// CHECK: "tfl.cos"
// CHECK: tfl.div
func.func @functions(%x: tensor<3xf32>) -> tensor<3xf32> {
  %0 = "tf.Cosh"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  %1 = stablehlo.tan %0 : tensor<3xf32>
  return %1 : tensor<3xf32>
}

// The op is widened whole, and so keeps its builtin.
// CHECK-LABEL: @half
// CHECK-NEXT: "tfl.cast"
// CHECK-NEXT: "tfl.elu"
// CHECK-NEXT: "tfl.cast"
func.func @half(%x: tensor<3xf16>) -> tensor<3xf16> {
  %0 = "tf.Elu"(%x) : (tensor<3xf16>) -> tensor<3xf16>
  return %0 : tensor<3xf16>
}

// A tfl.sum of bytes would be 0.
// CHECK-LABEL: @bytes
// CHECK: "tfl.sum"{{.*}} -> tensor<i32>
func.func @bytes(%x: tensor<3xui8>) -> tensor<ui8> {
  %zero = stablehlo.constant dense<0> : tensor<ui8>
  %0 = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<3xui8>, tensor<ui8>) -> tensor<ui8>
  return %0 : tensor<ui8>
}

// What is computed from static shapes is folded, and the assertion goes with its condition.
// CHECK-LABEL: @folded
// CHECK-NOT: tfl.shape
// CHECK-NOT: tfl.less
// CHECK: "tfl.gather"
// CHECK-NEXT: return
func.func @folded(%x: tensor<4x4xf32>) -> tensor<4xf32> {
  %0 = "tf.CheckNumerics"(%x) {message = "x"} : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %1 = "tf.DiagPart"(%0) : (tensor<4x4xf32>) -> tensor<4xf32>
  return %1 : tensor<4xf32>
}

// CHECK-LABEL: @open_batch
// CHECK: "tfl.transpose"{{.*}} -> tensor<?x8x2x2xf32>
// CHECK: "tfl.reshape"{{.*}} -> tensor<?x2x2x2x2x2x1xf32>
func.func @open_batch(%x: tensor<?x2x2x2x2x2x1xf32>) -> tensor<?x2x2x2x2x2x1xf32> {
  %order = arith.constant dense<[0, 2, 3, 4, 1, 5, 6]> : tensor<7xi32>
  %0 = "tf.Transpose"(%x, %order) : (tensor<?x2x2x2x2x2x1xf32>, tensor<7xi32>) -> tensor<?x2x2x2x2x2x1xf32>
  return %0 : tensor<?x2x2x2x2x2x1xf32>
}

// Five items take three doublings.
// CHECK-LABEL: @running_product
// CHECK-COUNT-3: tfl.mul
// CHECK-NOT: tfl.mul
func.func @running_product(%x: tensor<5xf32>) -> tensor<5xf32> {
  %axis = arith.constant dense<0> : tensor<i32>
  %0 = "tf.Cumprod"(%x, %axis) : (tensor<5xf32>, tensor<i32>) -> tensor<5xf32>
  return %0 : tensor<5xf32>
}

// LiteRT has no kernel for this activation.
// CHECK-LABEL: @unsupported_builtin
// CHECK-NEXT: tfl.add {{.*}}"NONE"
// CHECK-NEXT: "tfl.tanh"
func.func @unsupported_builtin(%x: tensor<3xf32>) -> tensor<3xf32> {
  %0 = tfl.add %x, %x {fused_activation_function = "TANH"} : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// The factor exp(|x|) could be written, but the scaled function cannot. Nothing of the attempt stays.
// CHECK-LABEL: @rolled_back
// CHECK-NEXT: "tf.BesselI0"
// CHECK-NEXT: chlo.lgamma
// CHECK-NEXT: return
func.func @rolled_back(%x: tensor<3xf32>) -> tensor<3xf32> {
  %0 = "tf.BesselI0"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  %1 = chlo.lgamma %0 : tensor<3xf32> -> tensor<3xf32>
  return %1 : tensor<3xf32>
}
