// RUN: trestle opt %s -tf-tensor-array-ops-decomposition | FileCheck %s

// The element's shape comes from the write.
// CHECK: "tf.MlirLocalVarOp"() : () -> tensor<!tf_type.resource<tensor<4x2xf32>>>
// CHECK-NOT: tf.TensorArray
// CHECK: "tf.XlaDynamicUpdateSlice"
// CHECK: "tf.Slice"
// CHECK-NOT: tf.TensorArray
func.func @main(%x: tensor<2xf32>, %i: tensor<i32>) -> tensor<2xf32> {
  %size = "tf.Const"() {value = dense<4> : tensor<i32>} : () -> tensor<i32>
  %array, %flow = "tf.TensorArrayV3"(%size) {dtype = f32, element_shape = #tf_type.shape<*>} : (tensor<i32>) -> (tensor<!tf_type.resource>, tensor<f32>)
  %written = "tf.TensorArrayWriteV3"(%array, %i, %x, %flow) : (tensor<!tf_type.resource>, tensor<i32>, tensor<2xf32>, tensor<f32>) -> tensor<f32>
  %y = "tf.TensorArrayReadV3"(%array, %i, %written) : (tensor<!tf_type.resource>, tensor<i32>, tensor<f32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}
