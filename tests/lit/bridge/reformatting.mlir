// RUN: trestle opt %s -tf-tpu-variable-runtime-reformatting | FileCheck %s

!v = tensor<!tf_type.resource<tensor<f32>>>
!text = tensor<!tf_type.string>
!key = tensor<3x!tf_type.string>

// CHECK: "tf.VarHandleOp"{{.*}} {device = "/TPU:0"}
// CHECK-NEXT: "tf.VarHandleOp"{{.*}} {device = "/TPU:1"}
// CHECK-NEXT: "tf.WhileRegion"
// CHECK: tf_device.replicate([%arg0, %arg1] as %[[V:[a-z0-9]*]]:
// CHECK: "tf.TPUReshardVariables"(%[[V]],
// CHECK: "tf.TPUExecuteAndUpdateVariables"(%[[V]],
// CHECK: %[[USUAL:.*]] = "tf.Const"
// CHECK-NEXT: tf_device.replicate([%arg0, %arg1] as %[[V:[a-z0-9]*]]:
// CHECK: "tf.TPUReshardVariables"(%[[V]], %[[USUAL]],
func.func @f(%v0: !v, %v1: !v, %goes_on: tensor<i1>) {
  "tf.WhileRegion"() ({
    "tf.Yield"(%goes_on) : (tensor<i1>) -> ()
  }, {
    %status, %key = "tf_device.launch"() ({
      // One argument of f32.
      %0:2 = "tf._TPUCompileMlir"() {metadata = "\0A\02\08\01", mlir_module = ""} : () -> (!text, !key)
      tf_device.return %0#0, %0#1 : !text, !key
    }) {device = "/CPU:0"} : () -> (!text, !key)
    tf_device.replicate([%v0, %v1] as %v: !v) {n = 2 : i32, _mirrored_variable_indices = [0], devices = {TPU_REPLICATED_CORE_0 = ["/TPU:0", "/TPU:1"]}} {
      "tf_device.launch"() ({
        "tf.TPUExecuteAndUpdateVariables"(%v, %key) {device_var_reads_indices = [0], device_var_updates_indices = [0]} : (!v, !key) -> ()
        tf_device.return
      }) {device = "TPU_REPLICATED_CORE_0"} : () -> ()
      tf_device.return
    }
    "tf.Yield"() : () -> ()
  }) {is_stateless = false} : () -> ()
  return
}
