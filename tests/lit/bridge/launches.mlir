// RUN: trestle opt %s -tf-device-attribute-to-launch | FileCheck %s --check-prefix=EACH
// RUN: trestle opt %s -tf-device-cluster-formation --verify-numerics | FileCheck %s --check-prefix=GROUPED
// RUN: trestle opt %s -tf-device-cluster-formation -tf-launch-to-device-attribute | FileCheck %s --check-prefix=PLACED
// RUN: trestle opt %s -tf-device-cluster-formation -tf-device-launch-outlining | FileCheck %s --check-prefix=OUTLINED
// RUN: trestle opt %s -tf-device-cluster-formation -tf-device-launch-outlining -tf-device-convert-launch-func-to-tf-call --verify-numerics | FileCheck %s --check-prefix=CALLED

!f = tensor<f32>

// EACH-COUNT-3: "tf_device.launch"() <{device = "/GPU:0"}>
// EACH-NOT: device =

// The last op needs the host's, which needs the first: it cannot join them.
// GROUPED: %[[FIRST:.*]]:2 = "tf_device.launch"() <{device = "/GPU:0"}>
// GROUPED-NEXT: "tf.Abs"(%arg0) :
// GROUPED-NEXT: "tf.Exp"
// GROUPED: %[[HOST:.*]] = "tf.Neg"(%[[FIRST]]#0)
// GROUPED-NEXT: "tf_device.launch"
// GROUPED-NEXT: "tf.AddV2"(%[[HOST]], %[[FIRST]]#1)

// PLACED-NOT: tf_device
// PLACED: "tf.Exp"(%0) {device = "/GPU:0"}
// PLACED-NEXT: "tf.Neg"(%0) :

// OUTLINED: "tf_device.launch_func"(%arg0) <{device = "/GPU:0", func = @[[F:.*]]}>
// OUTLINED: func.func private @[[F]](%arg0: tensor<f32>) -> (tensor<f32>, tensor<f32>)
// OUTLINED-NEXT: "tf.Abs"(%arg0)

// CALLED-COUNT-2: "tf.PartitionedCall"({{.*}} {device = "/GPU:0"}
func.func @main(%x: !f) -> !f {
  %0 = "tf.Abs"(%x) {device = "/GPU:0"} : (!f) -> !f
  %1 = "tf.Neg"(%0) : (!f) -> !f
  %2 = "tf.Exp"(%0) {device = "/GPU:0"} : (!f) -> !f
  %3 = "tf.AddV2"(%1, %2) {device = "/GPU:0"} : (!f, !f) -> !f
  return %3 : !f
}
