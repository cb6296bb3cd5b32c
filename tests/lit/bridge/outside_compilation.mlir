// RUN: trestle opt %s -tf-tpu-host-computation-expansion -tf-mark-ops-for-outside-compilation | FileCheck %s --check-prefix=MARKED
// RUN: trestle opt %s -tf-tpu-host-computation-expansion -tf-mark-ops-for-outside-compilation -tf-extract-head-tail-outside-compilation --verify-numerics | FileCheck %s --check-prefix=ENDS
// RUN: trestle opt %s -tf-tpu-host-computation-expansion -tf-mark-ops-for-outside-compilation -tf-extract-head-tail-outside-compilation -tf-extract-outside-compilation --verify-numerics | FileCheck %s --check-prefix=MIDDLE

!f = tensor<f32>
!text = tensor<!tf_type.string>

// MARKED: "tf.Identity"(%arg0) {_xla_outside_compilation = ""}
// MARKED: "tf.Exp"(%{{.*}}) :
// MARKED: "tf.AsString"{{.*}}_xla_outside_compilation = "auto0"
// MARKED: "tf.StringToNumber"{{.*}}_xla_outside_compilation = "auto1"

// ENDS: %[[HEAD:.*]] = "tf_device.launch"() <{device = "{{.*}}CPU:0"}>
// ENDS-NEXT: "tf.Identity"(%arg0) :
// ENDS-NEXT: "tf.Abs"
// ENDS: %[[BODY:.*]] = "tf_device.cluster"
// ENDS-NEXT: "tf.Exp"(%[[HEAD]])
// ENDS: "tf_device.launch"
// ENDS-NEXT: "tf.Neg"(%[[BODY]]) :

// MIDDLE: "tf_device.parallel_execute"
// MIDDLE: %[[SENT:.*]] = "tf._XlaRecvAtHost"{{.*}}key = "[[THERE:[a-z_0-9]*]]"
// MIDDLE-NEXT: "tf.AsString"(%[[SENT]])
// MIDDLE-NEXT: %[[NUMBER:.*]] = "tf.StringToNumber"
// MIDDLE-NEXT: "tf._XlaSendFromHost"(%[[NUMBER]], {{.*}}key = "[[BACK:[a-z_0-9]*]]"
// MIDDLE: "tf_device.cluster"
// MIDDLE-NEXT: "tf.Exp"
// MIDDLE-DAG: send_key = "[[THERE]]"
// MIDDLE-DAG: recv_key = "[[BACK]]"
// MIDDLE: "tf.Sin"
module attributes {tf.versions = {producer = 1 : i32}, tf.devices = ["/job:w/replica:0/task:0/device:CPU:0", "/job:w/replica:0/task:0/device:TPU_SYSTEM:0", "/job:w/replica:0/task:0/device:TPU:0"]} {
  func.func @main(%x: !f) -> !f {
    %y = "tf_device.cluster"() ({
      %0 = "tf.Identity"(%x) : (!f) -> !f
      %1 = "tf.Abs"(%0) {_xla_outside_compilation = "head"} : (!f) -> !f
      %2 = "tf.Exp"(%1) : (!f) -> !f
      %3 = "tf.AsString"(%2) : (!f) -> !text
      %4 = "tf.StringToNumber"(%3) : (!text) -> !f
      %5 = "tf.Sin"(%4) : (!f) -> !f
      %6 = "tf.Neg"(%5) {_xla_outside_compilation = "tail"} : (!f) -> !f
      tf_device.return %6 : !f
    }) {allow_soft_placement = true, num_cores_per_replica = 1, topology = "", device_assignment = []} : () -> !f
    return %y : !f
  }
}
