// RUN: trestle opt %s -tf-resource-op-lifting | FileCheck %s

// The branch that does not write gives the old value back.
// CHECK-LABEL: @main
// CHECK: %[[OLD:.*]] = "tf.ReadVariableOp"
// CHECK: %[[NEW:.*]] = "tf_device.cluster"
// CHECK-NOT: VariableOp
// CHECK: "tf.Neg"(%[[OLD]])
// CHECK: "tf.Yield"(%[[OLD]])
// CHECK: tf_device.return
// CHECK: "tf.AssignVariableOp"(%arg0, %[[NEW]])
func.func @main(%v: tensor<!tf_type.resource<tensor<f32>>>, %p: tensor<i1>) {
  "tf_device.cluster"() ({
    "tf.IfRegion"(%p) ({
      %old = "tf.ReadVariableOp"(%v) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
      %new = "tf.Neg"(%old) : (tensor<f32>) -> tensor<f32>
      "tf.AssignVariableOp"(%v, %new) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
      "tf.Yield"() : () -> ()
    }, {
      "tf.Yield"() : () -> ()
    }) {is_stateless = false} : (tensor<i1>) -> ()
    tf_device.return
  }) : () -> ()
  return
}
