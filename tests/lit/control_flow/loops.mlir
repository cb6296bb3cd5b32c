// RUN: trestle opt %s -tf-hoist-loop-invariant | FileCheck %s --check-prefixes=CHECK,READ
// RUN: trestle opt %s -loop-invariant-code-motion | FileCheck %s
// RUN: trestle opt %s -tf-remove-unused-while-results | FileCheck %s --check-prefix=UNUSED
// RUN: trestle opt %s -tf-drop-while-shape-invariant | FileCheck %s --check-prefix=DROP
// RUN: trestle opt %s -tf-drop-while-shape-invariant-in-device-cluster | FileCheck %s --check-prefix=CLUSTER

// CHECK-LABEL: @invariant
// CHECK: "tf.Exp"
// READ: "tf.ReadVariableOp"
// CHECK: "tf.WhileRegion"
// CHECK: "tf.Mul"
// UNUSED-LABEL: @invariant
// UNUSED: "tf.WhileRegion"(%arg0)
// UNUSED-NOT: "tf.Mul"
// DROP-NOT: shape_invariant
// CLUSTER-LABEL: @invariant
// CLUSTER: shape_invariant
func.func @invariant(%x: tensor<f32>, %limit: tensor<f32>) -> tensor<f32> {
  %v = "tf.VarHandleOp"() {shared_name = "v"} : () -> tensor<!tf_type.resource<tensor<f32>>>
  %y:2 = "tf.WhileRegion"(%x, %x) ({
  ^bb0(%sum: tensor<f32>, %product: tensor<f32>):
    %go = "tf.Less"(%sum, %limit) : (tensor<f32>, tensor<f32>) -> tensor<i1>
    "tf.Yield"(%go) : (tensor<i1>) -> ()
  }, {
  ^bb0(%sum: tensor<f32>, %product: tensor<f32>):
    %step = "tf.Exp"(%x) : (tensor<f32>) -> tensor<f32>
    %factor = "tf.ReadVariableOp"(%v) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
    %0 = "tf.AddV2"(%sum, %step) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    %1 = "tf.Mul"(%product, %factor) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "tf.Yield"(%0, %1) : (tensor<f32>, tensor<f32>) -> ()
  }) {is_stateless = false, shape_invariant} : (tensor<f32>, tensor<f32>) -> (tensor<f32>, tensor<f32>)
  return %y#0 : tensor<f32>
}

// CHECK-LABEL: @written_in_the_loop
// CHECK: "tf.WhileRegion"
// CHECK: "tf.ReadVariableOp"
// CLUSTER-LABEL: @written_in_the_loop
// CLUSTER-NOT: shape_invariant
func.func @written_in_the_loop(%go: tensor<i1>) {
  %v = "tf.VarHandleOp"() {shared_name = "v"} : () -> tensor<!tf_type.resource<tensor<f32>>>
  "tf_device.cluster"() ({
    "tf.WhileRegion"() ({
      "tf.Yield"(%go) : (tensor<i1>) -> ()
    }, {
      %old = "tf.ReadVariableOp"(%v) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
      %new = "tf.Neg"(%old) : (tensor<f32>) -> tensor<f32>
      "tf.AssignVariableOp"(%v, %new) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
      "tf.Yield"() : () -> ()
    }) {is_stateless = false, shape_invariant} : () -> ()
    tf_device.return
  }) : () -> ()
  return
}
