// RUN: trestle opt %s -prepare-tpu-computation-for-tf-export | FileCheck %s

!f = tensor<f32>

// CHECK: @main(%arg0: tensor<f32>) ->
// CHECK-NEXT: %[[X:.*]] = "tf.XlaSharding"(%arg0)
// CHECK-NEXT: "tf.XlaHostCompute"(%[[X]]){{.*}}_xla_original_oc_node_name = "[[FIRST:[a-z_0-9]*]]", _xla_token_input_nodes = ["_xla_token_arg_node"]
// CHECK-NEXT: "tf.XlaSendToHost"{{.*}}key = "result_dtoh_0"{{.*}}_xla_token_input_nodes = ["[[FIRST]]"]
func.func @main(%x: !f {mhlo.sharding = "\08\01\1A\01\01\22\01\00"}) -> !f {
  %0 = "tf._XlaHostComputeMlir"(%x) {send_key = "there", recv_key = "back", host_mlir_module = ""} : (!f) -> !f
  "tf.XlaSendToHost"(%0) {key = "result"} : (!f) -> ()
  return %0 : !f
}
