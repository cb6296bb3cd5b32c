// RUN: trestle opt %s -tf-tensor-list-ops-decomposition | FileCheck %s --implicit-check-not=TensorList
// RUN: trestle opt %s -tfl-lower-static-tensor-list=enable-dynamic-update-slice | FileCheck %s --implicit-check-not=TensorList

// The list crosses the loop as one tensor.
// CHECK: "tf.WhileRegion"
// CHECK: "tf.XlaDynamicUpdateSlice"
// CHECK-NOT: variant
// CHECK: return {{.*}} : tensor<4x2xf32>
func.func @main(%x: tensor<2xf32>, %go: tensor<i1>, %i: tensor<i32>) -> tensor<4x2xf32> {
  %size = "tf.Const"() {value = dense<4> : tensor<i32>} : () -> tensor<i32>
  %shape = "tf.Const"() {value = dense<2> : tensor<1xi32>} : () -> tensor<1xi32>
  %empty = "tf.TensorListReserve"(%shape, %size) : (tensor<1xi32>, tensor<i32>) -> tensor<!tf_type.variant<tensor<2xf32>>>
  %full = "tf.WhileRegion"(%empty) ({
  ^bb0(%list: tensor<!tf_type.variant<tensor<2xf32>>>):
    "tf.Yield"(%go) : (tensor<i1>) -> ()
  }, {
  ^bb0(%list: tensor<!tf_type.variant<tensor<2xf32>>>):
    %next = "tf.TensorListSetItem"(%list, %i, %x) : (tensor<!tf_type.variant<tensor<2xf32>>>, tensor<i32>, tensor<2xf32>) -> tensor<!tf_type.variant<tensor<2xf32>>>
    "tf.Yield"(%next) : (tensor<!tf_type.variant<tensor<2xf32>>>) -> ()
  }) {is_stateless = true} : (tensor<!tf_type.variant<tensor<2xf32>>>) -> tensor<!tf_type.variant<tensor<2xf32>>>
  %y = "tf.TensorListStack"(%full, %shape) : (tensor<!tf_type.variant<tensor<2xf32>>>, tensor<1xi32>) -> tensor<4x2xf32>
  return %y : tensor<4x2xf32>
}
