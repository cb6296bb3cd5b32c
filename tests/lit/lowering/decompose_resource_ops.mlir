// RUN: trestle opt %s -tf-device-decompose-resource-ops | FileCheck %s --check-prefixes=CHECK,ALL
// RUN: trestle opt %s -tf-device-decompose-resource-ops-in-cluster | FileCheck %s --check-prefixes=CHECK,CLUSTER

!weights = tensor<!tf_type.resource<tensor<6xf32>>>

// CHECK-LABEL: func @outside
// ALL-NEXT: "tf.ReadVariableOp"
// CLUSTER-NEXT: "tf.AssignAddVariableOp"
func.func @outside(%w: !weights, %x: tensor<6xf32>) {
  "tf.AssignAddVariableOp"(%w, %x) : (!weights, tensor<6xf32>) -> ()
  "tf_device.cluster"() ({
    func.call @called(%w, %x) : (!weights, tensor<6xf32>) -> ()
    tf_device.return
  }) : () -> ()
  return
}

// CHECK-LABEL: func @called
// CHECK-NEXT: %[[OLD:.*]] = "tf.ReadVariableOp"(%arg0) {{.*}} -> tensor<6xf32>
// CHECK-NEXT: %[[NEW:.*]] = "tf.Sub"(%[[OLD]], %arg1)
// CHECK-NEXT: "tf.AssignVariableOp"(%arg0, %[[NEW]])
func.func @called(%w: !weights, %x: tensor<6xf32>) {
  "tf.AssignSubVariableOp"(%w, %x) : (!weights, tensor<6xf32>) -> ()
  return
}
