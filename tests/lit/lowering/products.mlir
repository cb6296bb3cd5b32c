// RUN: trestle opt %s -tf-einsum | FileCheck %s
// RUN: trestle opt %s -tf-einsum -tf-unroll-batch-matmul | FileCheck %s --check-prefix=UNROLLED

// CHECK-LABEL: @scores
// CHECK: %[[KEYS:.*]] = "tf.Transpose"(%arg1, {{.*}} -> tensor<2x8x5xf32>
// CHECK: "tf.BatchMatMulV2"(%arg0, %[[KEYS]]) {{.*}} -> tensor<2x3x5xf32>
// UNROLLED-LABEL: @scores
// UNROLLED-COUNT-2: "tf.MatMul"{{.*}} -> tensor<3x5xf32>
// UNROLLED-NEXT: "tf.Pack"
func.func @scores(%queries: tensor<2x3x8xf32>, %keys: tensor<2x5x8xf32>) -> tensor<2x3x5xf32> {
  %0 = "tf.Einsum"(%queries, %keys) {equation = "hqd,hkd->hqk"} : (tensor<2x3x8xf32>, tensor<2x5x8xf32>) -> tensor<2x3x5xf32>
  return %0 : tensor<2x3x5xf32>
}

// CHECK-LABEL: @diagonal
// CHECK-NEXT: "tf.Einsum"
func.func @diagonal(%x: tensor<4x4xf32>) -> tensor<4xf32> {
  %0 = "tf.Einsum"(%x) {equation = "ii->i"} : (tensor<4x4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
