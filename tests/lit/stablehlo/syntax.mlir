// RUN: trestle opt %s | trestle opt | FileCheck %s
// RUN: trestle opt %s -mlir-print-op-generic | trestle opt | FileCheck %s

// CHECK-LABEL: @elementwise
func.func @elementwise(%x: tensor<3xf32>) -> tensor<3xcomplex<f32>> {
  // CHECK: %cst = stablehlo.constant dense<1.500000e+00> : tensor<3xf32>
  %k = stablehlo.constant dense<1.5> : tensor<3xf32>
  // CHECK: stablehlo.compare LT, %arg0, %cst, FLOAT : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xi1>
  %p = stablehlo.compare LT, %x, %k, FLOAT : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xi1>
  // CHECK: stablehlo.select %0, %arg0, %cst : tensor<3xi1>, tensor<3xf32>
  %s = "stablehlo.select"(%p, %x, %k) : (tensor<3xi1>, tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  // CHECK: stablehlo.reduce_precision %1, format = e5m10 : tensor<3xf32>
  %r = stablehlo.reduce_precision %s, format = e5m10 : tensor<3xf32>
  // CHECK: chlo.erf %2 : tensor<3xf32> -> tensor<3xf32>
  %e = chlo.erf %r : tensor<3xf32> -> tensor<3xf32>
  // CHECK: stablehlo.complex %3, %cst : tensor<3xcomplex<f32>>
  %c = stablehlo.complex %e, %k : tensor<3xcomplex<f32>>
  // CHECK: check.expect_almost_eq %3, %cst {tolerance = 5.000000e-01 : f64} : tensor<3xf32>
  check.expect_almost_eq %e, %k, tolerance = 0.5 : tensor<3xf32>
  return %c : tensor<3xcomplex<f32>>
}

// CHECK-LABEL: @products
func.func @products(%x: tensor<1x2x9xf32>, %w: tensor<4x2x3xf32>) -> tensor<4x4xf32> {
  // CHECK: dim_numbers = [b, f, 0]x[o, i, 0]->[b, 0, f], window = {stride = [2], pad = {{\[\[}}0, 1]], reverse = [true]}
  %y = stablehlo.convolution(%x, %w) dim_numbers = [b, f, 0]x[o, i, 0]->[b, 0, f],
    window = {stride = [2], pad = [[0, 1]], reverse = [1]}
    {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
    : (tensor<1x2x9xf32>, tensor<4x2x3xf32>) -> tensor<1x4x4xf32>
  // CHECK: stablehlo.dot_general %0, %0, contracting_dims = [0, 1] x [0, 2], precision = [HIGH, DEFAULT] :
  %z = stablehlo.dot_general %y, %y, contracting_dims = [0, 1] x [0, 2], precision = [HIGH, DEFAULT]
    : (tensor<1x4x4xf32>, tensor<1x4x4xf32>) -> tensor<4x4xf32>
  return %z : tensor<4x4xf32>
}

// CHECK-LABEL: @regions
func.func @regions(%x: tensor<6xi32>, %n: tensor<i32>) -> tensor<i32> {
  // CHECK: stablehlo.slice %arg0 [1:6:2] :
  %odd = stablehlo.slice %x [1:6:2] : (tensor<6xi32>) -> tensor<3xi32>
  // CHECK: stablehlo.reduce(%0 init: %arg1) applies stablehlo.add across dimensions = [0]
  %sum = "stablehlo.reduce"(%odd, %n) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.add %a, %b : tensor<i32>
    stablehlo.return %c : tensor<i32>
  }) {dimensions = array<i64: 0>} : (tensor<3xi32>, tensor<i32>) -> tensor<i32>
  // CHECK: stablehlo.while(%arg2 = %1) : tensor<i32>
  // CHECK-NEXT: cond {
  // CHECK: } do {
  // CHECK-NEXT: stablehlo.add %arg2, %arg2
  %end = stablehlo.while(%i = %sum) : tensor<i32> cond {
    %more = stablehlo.compare LT, %i, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %next = stablehlo.add %i, %i : tensor<i32>
    stablehlo.return %next : tensor<i32>
  }
  return %end : tensor<i32>
}

// CHECK-LABEL: @older_name
func.func @older_name(%x: tensor<5x2xf32>, %i: tensor<3x1xi32>) -> tensor<2x3xf32> {
  // CHECK: #mhlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>
  %rows = "mhlo.gather"(%x, %i) {slice_sizes = dense<[1, 2]> : tensor<2xi64>, dimension_numbers =
    #mhlo.gather<index_vector_dim = 1, start_index_map = [0], offset_dims = [1], collapsed_slice_dims = [0],>}
    : (tensor<5x2xf32>, tensor<3x1xi32>) -> tensor<3x2xf32>
  // CHECK: mhlo.negate %0 : tensor<3x2xf32>
  %n = mhlo.negate %rows : tensor<3x2xf32>
  // CHECK: "mhlo.transpose"(%1) <{permutation = dense<[1, 0]> : tensor<2xi64>}>
  %t = "mhlo.transpose"(%n) {permutation = dense<[1, 0]> : tensor<2xi64>} : (tensor<3x2xf32>) -> tensor<2x3xf32>
  return %t : tensor<2x3xf32>
}
