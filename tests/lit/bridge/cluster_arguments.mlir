// RUN: trestle opt %s -tf-tpu-resource-read-for-write -tf-device-mark-input-output-aliases | FileCheck %s --check-prefix=ALIAS
// RUN: trestle opt %s -tf-annotate-parameter-replication | FileCheck %s --check-prefix=SAME
// RUN: trestle opt %s -tf-tpu-annotate-dynamic-shape-inputs | FileCheck %s --check-prefix=BOUND

!f = tensor<f32>
!v = tensor<!tf_type.resource<tensor<f32>>>

// ALIAS-LABEL: @updates
// ALIAS-NEXT: %[[READ:.*]] = "tf.ReadVariableOp"(%arg0)
// ALIAS-NEXT: %[[ADDED:.*]] = "tf.ReadVariableOp"(%arg1)
// ALIAS-NEXT: "tf_device.cluster_func"(%[[READ]], %[[ADDED]])
// ALIAS: private @update(%arg0: tensor<f32> {tf.aliasing_output = 1 : i64}, %arg1: tensor<f32> {tf.aliasing_output = 0 : i64})
func.func @updates(%read_and_written: !v, %written: !v) {
  %0 = "tf.ReadVariableOp"(%read_and_written) : (!v) -> !f
  %1:2 = "tf_device.cluster_func"(%0) {func = @update} : (!f) -> (!f, !f)
  "tf.AssignVariableOp"(%written, %1#0) : (!v, !f) -> ()
  "tf.AssignVariableOp"(%read_and_written, %1#1) : (!v, !f) -> ()
  return
}
func.func private @update(%x: !f) -> (!f, !f) {
  return %x, %x : !f, !f
}

// SAME: private @step(%arg0: tensor<f32>, %arg1: tensor<f32> {mhlo.is_same_data_across_replicas = true}, %arg2: tensor<f32> {mhlo.is_same_data_across_replicas = true})
func.func @replicas(%a: !f, %b: !f, %v0: !v, %v1: !v) {
  tf_device.replicate([%a, %b] as %x: !f, [%v0, %v1] as %v: !v) {n = 2 : i32, _mirrored_variable_indices = [1]} {
    %0 = "tf.ReadVariableOp"(%v) : (!v) -> !f
    "tf_device.cluster_func"(%x, %0, %a) {func = @step} : (!f, !f, !f) -> ()
    tf_device.return
  }
  return
}
func.func private @step(%own: !f, %mirrored: !f, %shared: !f) {
  return
}

// BOUND-LABEL: @partly_filled
// BOUND-NEXT: "tf_device.cluster_func"(%arg0, %arg0) {{.*}}_dynamic_arg_index = [1 : i32]
// BOUND: private @takes_rows(%arg0: tensor<8xi32>, %arg1: tensor<?xi32, #mhlo.type_extensions<bounds = [8]>>)
func.func @partly_filled(%x: tensor<8xi32>) {
  %0 = "tf.TPUAnnotateTensorsWithDynamicShape"(%x) : (tensor<8xi32>) -> tensor<8xi32>
  "tf_device.cluster_func"(%x, %0) {func = @takes_rows} : (tensor<8xi32>, tensor<8xi32>) -> ()
  return
}
func.func private @takes_rows(%all: tensor<8xi32>, %some: tensor<8xi32>) {
  return
}
