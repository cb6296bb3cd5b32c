// RUN: trestle opt %s -split-input-file -pass-pipeline='tfl-mark-ieee-arithmetic,tfl-legalize-tf{exact},tfl-keep-nonfinite' | FileCheck %s --implicit-check-not=ieee
!t = tensor<4xf32>

// CHECK-LABEL: @only_the_tested_product_is_repaired
// CHECK: %[[PRODUCT:.*]] = tfl.mul
// CHECK: %[[LOW:.*]] = "tfl.select_v2"({{.*}}, %[[PRODUCT]])
// CHECK: %[[BOTH:.*]] = "tfl.select_v2"({{.*}}, %[[LOW]])
// CHECK: tfl.not_equal{{.*}}%[[BOTH]], %[[BOTH]]
// CHECK-NEXT: %[[SUM:.*]] = tfl.add
// CHECK-NEXT: return {{.*}}%[[SUM]]
func.func @only_the_tested_product_is_repaired(%x: !t) -> (tensor<4xi1>, !t) {
  %k = "tf.Const"() {value = dense<3.0> : !t} : () -> !t
  %0 = "tf.Mul"(%x, %k) : (!t, !t) -> !t
  %1 = "tf.IsNan"(%0) : (!t) -> tensor<4xi1>
  %2 = "tf.AddV2"(%x, %x) : (!t, !t) -> !t
  return %1, %2 : tensor<4xi1>, !t
}

// -----
!t = tensor<4xf32>

// CHECK-LABEL: @tfl_ops_of_the_source_keep_their_meaning
// CHECK-NOT: select
func.func @tfl_ops_of_the_source_keep_their_meaning(%x: !t) -> tensor<4xi1> {
  %0 = tfl.mul %x, %x {fused_activation_function = "NONE"} : !t
  %1 = "tfl.not_equal"(%0, %0) : (!t, !t) -> tensor<4xi1>
  return %1 : tensor<4xi1>
}
