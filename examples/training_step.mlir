// A step of gradient descent on two replicas, in the form that `tpu.replicate` traces. It moves a
// weight towards the mean of two numbers. docs/bridge.md follows it through the bridge.
!f = tensor<f32>
!variable = tensor<!tf_type.resource<!f>>

module attributes {tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() {sym_name = "w", is_mutable, type = !f, value = dense<0.0> : !f} : () -> ()

  func.func @step(%a: !f {tf_saved_model.index_path = ["a"]}, %b: !f {tf_saved_model.index_path = ["b"]},
                  %w: !variable {tf_saved_model.bound_input = @w}) -> (!f {tf_saved_model.index_path = ["w"]})
      attributes {tf_saved_model.exported_names = ["step"]} {
    %rate = "tf.Const"() {value = dense<0.25> : !f} : () -> !f
    %both = "tf.Const"() {value = dense<[[0, 1]]> : tensor<1x2xi32>} : () -> tensor<1x2xi32>
    "tf.TPUReplicateMetadata"() {_tpu_replicate = "step", num_replicas = 2} : () -> ()
    %x = "tf.TPUReplicatedInput"(%a, %b) : (!f, !f) -> !f
    %old = "tf.ReadVariableOp"(%w) {_tpu_replicate = "step"} : (!variable) -> !f
    %gradient = "tf.Sub"(%old, %x) {_tpu_replicate = "step"} : (!f, !f) -> !f
    %total = "tf.CrossReplicaSum"(%gradient, %both) {_tpu_replicate = "step"} : (!f, tensor<1x2xi32>) -> !f
    "tf.ResourceApplyGradientDescent"(%w, %rate, %total) {_tpu_replicate = "step"} : (!variable, !f, !f) -> ()
    %new = "tf.ReadVariableOp"(%w) : (!variable) -> !f
    return %new : !f
  }
}
