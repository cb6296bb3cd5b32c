// RUN: trestle opt %s -tfl-legalize-via-exec | FileCheck %s --implicit-check-not='"tf.' --implicit-check-not='"exec.'

// The builtins for f64 do not broadcast.
// CHECK-LABEL: func @doubles
// CHECK: %[[NEGATED:.*]] = "tfl.stablehlo_multiply"(%arg1,
// CHECK: "tfl.broadcast_to"
// CHECK: "tfl.stablehlo_add"(%arg0, %{{.*}}) : (tensor<2x3xf64>, tensor<2x3xf64>)
func.func @doubles(%x: tensor<2x3xf64>, %y: tensor<3xf64>) -> tensor<2x3xf64> {
  %0 = "tf.Sub"(%x, %y) : (tensor<2x3xf64>, tensor<3xf64>) -> tensor<2x3xf64>
  return %0 : tensor<2x3xf64>
}

// One loop factorizes, and two substitute.
// CHECK-LABEL: func @inverse
// CHECK-COUNT-3: "tfl.while"
func.func @inverse(%x: tensor<?x3x3xf32>) -> tensor<?x3x3xf32> {
  %0 = "tf.MatrixInverse"(%x) : (tensor<?x3x3xf32>) -> tensor<?x3x3xf32>
  return %0 : tensor<?x3x3xf32>
}

// CHECK-LABEL: func @binary_search
// CHECK-COUNT-8: "tfl.gather"(%arg0,
// CHECK-NOT: "tfl.gather"
// CHECK: return
func.func @binary_search(%sorted: tensor<1x128xf32>, %x: tensor<1x5xf32>) -> tensor<1x5xi32> {
  %0 = "tf.LowerBound"(%sorted, %x) : (tensor<1x128xf32>, tensor<1x5xf32>) -> tensor<1x5xi32>
  return %0 : tensor<1x5xi32>
}
