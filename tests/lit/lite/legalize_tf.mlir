// RUN: trestle opt %s -tfl-legalize-tf | FileCheck %s --check-prefixes=CHECK,USUAL
// RUN: trestle opt %s -tfl-legalize-tf=exact | FileCheck %s --check-prefixes=CHECK,EXACT

// CHECK-LABEL: @equivalent
// CHECK: %[[AXES:.*]] = "tfl.cast"(%arg1) : (tensor<1xi64>) -> tensor<1xi32>
// CHECK: "tfl.reduce_prod"(%arg0, %[[AXES]]) <{keep_dims = true}>
func.func @equivalent(%x: tensor<2x3xf32>, %axes: tensor<1xi64>) -> tensor<?x?xf32> {
  %0 = "tf.Prod"(%x, %axes) {keep_dims = true} : (tensor<2x3xf32>, tensor<1xi64>) -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}

// What a failed attempt built is taken back.
// CHECK-LABEL: @no_kernel
// CHECK-NEXT: "tf.Sum"
// CHECK-NEXT: return
func.func @no_kernel(%x: tensor<2xf64>, %axes: tensor<1xi64>) -> tensor<f64> {
  %0 = "tf.Sum"(%x, %axes) : (tensor<2xf64>, tensor<1xi64>) -> tensor<f64>
  return %0 : tensor<f64>
}

// CHECK-LABEL: @high_rank
// CHECK: %[[WIDE:.*]] = "tfl.broadcast_to"(%arg1,
// CHECK-NEXT: tfl.pow %arg0, %[[WIDE]]
func.func @high_rank(%x: tensor<2x1x1x1x3xf32>, %y: tensor<3xf32>) -> tensor<2x1x1x1x3xf32> {
  %0 = "tf.Pow"(%x, %y) : (tensor<2x1x1x1x3xf32>, tensor<3xf32>) -> tensor<2x1x1x1x3xf32>
  return %0 : tensor<2x1x1x1x3xf32>
}

// CHECK-LABEL: @overflowing_form
// USUAL-NEXT: "tfl.exp"(%arg0)
// USUAL: "tfl.select{{.*}}, %arg0,
// EXACT-NEXT: "tf.Softplus"
func.func @overflowing_form(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "tf.Softplus"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}
