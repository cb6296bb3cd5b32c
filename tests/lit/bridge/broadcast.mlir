// RUN: trestle opt %s -tf-xla-broadcast --verify-numerics | FileCheck %s

!f = tensor<f32>

// CHECK: %[[ZERO:.*]] = "tf.TPUDummyInput"
// CHECK: tf_device.replicate([%arg0, %[[ZERO]], %[[ZERO]], %[[ZERO]]] as
// CHECK: "tf_device.cluster"
// CHECK: %[[WEIGHTS:.*]] = "tf.XlaAllReduce"
// Integers are sent to each replica.
// CHECK: "tf.Cast"(%arg1)
// CHECK: "tf.Mul"(%[[WEIGHTS]],
module attributes {tf.devices = ["/job:w/replica:0/task:0/device:CPU:0", "/job:w/replica:0/task:0/device:TPU_SYSTEM:0", "/job:w/replica:0/task:0/device:TPU:0", "/job:w/replica:0/task:0/device:TPU:1", "/job:w/replica:0/task:0/device:TPU:2", "/job:w/replica:0/task:0/device:TPU:3"]} {
  func.func @main(%weights: !f, %factor: tensor<i32>) -> !f {
    %y:4 = tf_device.replicate {n = 4 : i32} {
      %0 = "tf_device.cluster"() ({
        %1 = "tf.Cast"(%factor) : (tensor<i32>) -> !f
        %2 = "tf.Mul"(%weights, %1) : (!f, !f) -> !f
        tf_device.return %2 : !f
      }) {num_cores_per_replica = 1, topology = "", device_assignment = []} : () -> !f
      tf_device.return %0 : !f
    }
    return %y#3 : !f
  }
}
