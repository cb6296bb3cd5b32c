// RUN: trestle opt %s -tfl-prepare-quantize-dynamic-range="exact min-elements-for-weights=4" | FileCheck %s
// RUN: trestle opt %s -tfl-prepare-quantize-dynamic-range="min-elements-for-weights=4" | FileCheck %s --check-prefix=UPSTREAM

// UPSTREAM-NOT: tfl.embedding_lookup

// A tied table and dense layer share one mark, with a scale for each row.
// CHECK-LABEL: @tied
// CHECK: %[[TABLE:.*]] = "tfl.dequantize"({{.*}}:f32:0, {
// CHECK-NOT: tfl.dequantize
// CHECK: %[[IDS:.*]] = "tfl.reshape"(%arg0, {{.*}} -> tensor<?xi32>
// CHECK: %[[ROWS:.*]] = "tfl.embedding_lookup"(%[[IDS]], %[[TABLE]]) {{.*}} -> tensor<?x64xf32>
// CHECK: %[[X:.*]] = "tfl.reshape"(%[[ROWS]], {{.*}} -> tensor<?x3x64xf32>
// CHECK: "tfl.fully_connected"(%[[X]], %[[TABLE]],
func.func @tied(%ids: tensor<?x3xi32>) -> tensor<?x3x2xf32> {
  %table = arith.constant dense<1.0> : tensor<2x64xf32>
  %bias = arith.constant dense<0.0> : tensor<2xf32>
  %0 = "tfl.gather"(%table, %ids) {axis = 0 : i32, batch_dims = 0 : i32} : (tensor<2x64xf32>, tensor<?x3xi32>) -> tensor<?x3x64xf32>
  %1 = "tfl.fully_connected"(%0, %table, %bias) {fused_activation_function = "NONE", keep_num_dims = true, weights_format = "DEFAULT"} : (tensor<?x3x64xf32>, tensor<2x64xf32>, tensor<2xf32>) -> tensor<?x3x2xf32>
  return %1 : tensor<?x3x2xf32>
}

// CHECK-LABEL: @short_rows_and_columns
// CHECK-NOT: tfl.embedding_lookup
// CHECK-COUNT-2: tfl.gather
func.func @short_rows_and_columns(%ids: tensor<3xi32>) -> (tensor<3x8xf32>, tensor<2x3xf32>) {
  %short = arith.constant dense<1.0> : tensor<2x8xf32>
  %long = arith.constant dense<1.0> : tensor<2x64xf32>
  %0 = "tfl.gather"(%short, %ids) {axis = 0 : i32, batch_dims = 0 : i32} : (tensor<2x8xf32>, tensor<3xi32>) -> tensor<3x8xf32>
  %1 = "tfl.gather"(%long, %ids) {axis = 1 : i32, batch_dims = 0 : i32} : (tensor<2x64xf32>, tensor<3xi32>) -> tensor<2x3xf32>
  return %0, %1 : tensor<3x8xf32>, tensor<2x3xf32>
}
