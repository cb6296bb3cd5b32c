// RUN: trestle opt %s -tf-resource-device-inference | FileCheck %s --check-prefix=RESOURCE
// RUN: trestle opt %s -tf-tpu-device-propagation | FileCheck %s --check-prefix=VALUE
// RUN: trestle opt %s -tf-tpu-colocate-splits | FileCheck %s --check-prefix=SPLIT
// RUN: trestle opt %s -tf-tpu-colocate-composite-resource-ops | FileCheck %s --check-prefix=PACKED

!f = tensor<f32>
!v = tensor<!tf_type.resource<tensor<f32>>>

// RESOURCE: "tf.Identity"(%arg0) {device = "/TPU:3"}
// RESOURCE: private @callee(%arg0: {{.*}} {tf.device = "/TPU:3"})
func.func @resources(%v: !v {tf.device = "/TPU:3"}) {
  %0 = "tf.Identity"(%v) : (!v) -> !v
  "tf.StatefulPartitionedCall"(%0) {f = @callee} : (!v) -> ()
  return
}
func.func private @callee(%v: !v) {
  return
}

// VALUE-LABEL: @values
// VALUE-SAME: -> (tensor<f32> {tf.device = "/device:TPU:1"}, tensor<f32>, tensor<f32>)
// VALUE: "tf.Identity"(%arg0) {device = "/device:TPU:1"}
// VALUE: "tf.Identity"(%arg1) :
// VALUE: "tf.Abs"(%arg0) :
func.func @values(%tpu: !f {tf.device = "/device:TPU:1"}, %cpu: !f {tf.device = "/device:CPU:0"}) -> (!f, !f, !f) {
  %g:3 = tf_executor.graph {
    %0, %c0 = tf_executor.island wraps "tf.Identity"(%tpu) : (!f) -> !f
    %1, %c1 = tf_executor.island wraps "tf.Identity"(%cpu) : (!f) -> !f
    %2, %c2 = tf_executor.island wraps "tf.Abs"(%tpu) : (!f) -> !f
    tf_executor.fetch %0, %1, %2 : !f, !f, !f
  }
  return %g#0, %g#1, %g#2 : !f, !f, !f
}

// SPLIT-LABEL: @splits
// SPLIT: "tf.Split"({{.*}}) {_class = ["loc:@reader"]}
// SPLIT: "tf.Split"({{.*}}) {device = "/CPU:0"}
func.func @splits(%axis: tensor<i32>, %x: tensor<2xf32>) {
  tf_executor.graph {
    %0, %c0 = tf_executor.island wraps "tf.Abs"(%x) {_class = ["loc:@reader"]} : (tensor<2xf32>) -> tensor<2xf32>
    %1:2, %c1 = tf_executor.island wraps "tf.Split"(%axis, %0) : (tensor<i32>, tensor<2xf32>) -> (tensor<1xf32>, tensor<1xf32>)
    %2:2, %c2 = tf_executor.island wraps "tf.Split"(%axis, %0) {device = "/CPU:0"} : (tensor<i32>, tensor<2xf32>) -> (tensor<1xf32>, tensor<1xf32>)
    tf_executor.fetch
  }
  return
}

// PACKED-LABEL: @packed
// PACKED: tf_device.replicate
// PACKED-NEXT: "tf.ReadVariableOp"
// PACKED-NEXT: "tf_device.launch"() <{device = "TPU_REPLICATED_CORE_0"}>
// PACKED-NEXT: "tf.AssignVariableOp"
func.func @packed(%a: !v, %b: !v, %both: !v) {
  tf_device.replicate([%a, %b] as %own: !v, %both as %packed: !v) {n = 2 : i32, devices = {TPU_REPLICATED_CORE_0 = ["/TPU:0", "/TPU:1"]}} {
    %0 = "tf.ReadVariableOp"(%own) : (!v) -> !f
    "tf.AssignVariableOp"(%packed, %0) : (!v, !f) -> ()
    tf_device.return
  }
  return
}
