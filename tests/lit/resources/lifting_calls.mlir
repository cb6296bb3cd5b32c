// RUN: trestle opt %s -tf-resource-op-lifting-for-main-function | FileCheck %s

// CHECK-LABEL: @main
// CHECK: %[[OLD:.*]] = "tf.ReadVariableOp"(%arg0)
// CHECK: %[[NEW:.*]] = "tf.StatefulPartitionedCall"(%[[OLD]]) {{.*}} : (tensor<f32>) -> tensor<f32>
// CHECK: "tf.AssignVariableOp"(%arg0, %[[NEW]])
func.func @main(%v: tensor<!tf_type.resource<tensor<f32>>>) {
  "tf.StatefulPartitionedCall"(%v) {f = @negate, config = "", config_proto = "", executor_type = ""} : (tensor<!tf_type.resource<tensor<f32>>>) -> ()
  return
}

func.func private @negate(%v: tensor<!tf_type.resource<tensor<f32>>>) {
  %old = "tf.ReadVariableOp"(%v) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
  %new = "tf.Neg"(%old) : (tensor<f32>) -> tensor<f32>
  "tf.AssignVariableOp"(%v, %new) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
  return
}
