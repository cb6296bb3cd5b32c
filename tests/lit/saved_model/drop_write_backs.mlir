// RUN: trestle opt %s -tf-saved-model-drop-write-backs | FileCheck %s

!variable = tensor<!tf_type.resource<tensor<f32>>>

module attributes {tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() {is_mutable, sym_name = "kept", type = tensor<f32>, value = dense<1.0> : tensor<f32>} : () -> ()
  "tf_saved_model.global_tensor"() {is_mutable, sym_name = "restored", type = tensor<f32>, value = dense<2.0> : tensor<f32>} : () -> ()

  // The second variable changes in between, so writing it back matters.
  // CHECK-LABEL: @serve
  // CHECK-NOT: "tf.AssignVariableOp"(%arg0
  // CHECK-COUNT-2: "tf.AssignVariableOp"(%arg1
  // CHECK-NOT: "tf.AssignVariableOp"
  func.func @serve(%kept: !variable {tf_saved_model.bound_input = @kept},
                   %restored: !variable {tf_saved_model.bound_input = @restored})
      attributes {tf_saved_model.exported_names = ["serve"]} {
    %0 = "tf.ReadVariableOp"(%kept) : (!variable) -> tensor<f32>
    %1 = "tf.ReadVariableOp"(%restored) : (!variable) -> tensor<f32>
    %2:2 = "tf.IdentityN"(%1, %0) : (tensor<f32>, tensor<f32>) -> (tensor<f32>, tensor<f32>)
    "tf.AssignVariableOp"(%kept, %2#1) : (!variable, tensor<f32>) -> ()
    "tf.AssignVariableOp"(%restored, %2#1) : (!variable, tensor<f32>) -> ()
    "tf.AssignVariableOp"(%restored, %2#0) : (!variable, tensor<f32>) -> ()
    return
  }
}
