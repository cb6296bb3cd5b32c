// Folding makes the weights.
// RUN: trestle opt %s -canonicalize -share-weights -tf-region-control-flow-to-functional=pass-weights | FileCheck %s

// CHECK-LABEL: func @tied
func.func @tied() -> (tensor<32x64xi32>, tensor<1x32x64xi32>, tensor<64x32xi32>, tensor<32x64xi32>) {
  // CHECK-NOT: "tf.Const"{{.*}}tensor<64x32xi32>
  // CHECK-DAG: "tf.Reshape"
  // CHECK-DAG: "tf.Transpose"({{.*}} -> tensor<64x32xi32>
  // CHECK-NOT: "tf.Const"{{.*}}tensor<64x32xi32>
  // CHECK: return
  %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %count = "tf.Const"() {value = dense<2048> : tensor<i32>} : () -> tensor<i32>
  %matrix = "tf.Const"() {value = dense<[32, 64]> : tensor<2xi32>} : () -> tensor<2xi32>
  %swap = "tf.Const"() {value = dense<[1, 0]> : tensor<2xi32>} : () -> tensor<2xi32>
  %flat = "tf.Range"(%zero, %count, %one) : (tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<2048xi32>
  %table = "tf.Reshape"(%flat, %matrix) : (tensor<2048xi32>, tensor<2xi32>) -> tensor<32x64xi32>
  %batch = "tf.ExpandDims"(%table, %zero) : (tensor<32x64xi32>, tensor<i32>) -> tensor<1x32x64xi32>
  %head = "tf.Transpose"(%table, %swap) : (tensor<32x64xi32>, tensor<2xi32>) -> tensor<64x32xi32>
  %other = "tf.Neg"(%table) : (tensor<32x64xi32>) -> tensor<32x64xi32>
  return %table, %batch, %head, %other : tensor<32x64xi32>, tensor<1x32x64xi32>, tensor<64x32xi32>, tensor<32x64xi32>
}

// CHECK-LABEL: func @in_branches
func.func @in_branches(%c: tensor<i1>, %x: tensor<512xi32>) -> tensor<512xi32> {
  // CHECK: %[[WEIGHTS:.*]] = "tf.Const"{{.*}}tensor<512xi32>
  // CHECK: "tf.If"(%arg0, %arg1, %[[WEIGHTS]])
  %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %count = "tf.Const"() {value = dense<512> : tensor<i32>} : () -> tensor<i32>
  %weights = "tf.Range"(%zero, %count, %one) : (tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<512xi32>
  %0 = "tf.IfRegion"(%c) ({
    %1 = "tf.Mul"(%x, %weights) : (tensor<512xi32>, tensor<512xi32>) -> tensor<512xi32>
    "tf.Yield"(%1) : (tensor<512xi32>) -> ()
  }, {
    %1 = "tf.Sub"(%x, %weights) : (tensor<512xi32>, tensor<512xi32>) -> tensor<512xi32>
    %2 = "tf.AddV2"(%1, %one) : (tensor<512xi32>, tensor<i32>) -> tensor<512xi32>
    "tf.Yield"(%2) : (tensor<512xi32>) -> ()
  }) {is_stateless = true} : (tensor<i1>) -> tensor<512xi32>
  return %0 : tensor<512xi32>
}
