// An input that its tiles do not divide is padded first. A size that would overflow is unknown.
// RUN: trestle opt %s -tf-tpu-rewrite | FileCheck %s

// CHECK: "tf.Pad"(%arg0, {{.*}} -> tensor<6xi32>
// CHECK: "tf.Split"{{.*}} -> (tensor<3xi32>, tensor<3xi32>)
// CHECK: "tf.Pad"(%arg1, {{.*}} -> tensor<?xi32>
!odd = tensor<5xi32>
!vast = tensor<9223372036854775807xi32>
module attributes {tf.versions = {producer = 1 : i32}, tf.devices = ["/job:w/replica:0/task:0/device:CPU:0", "/job:w/replica:0/task:0/device:TPU_SYSTEM:0", "/job:w/replica:0/task:0/device:TPU:0", "/job:w/replica:0/task:0/device:TPU:1"]} {
  func.func @main(%odd: !odd, %vast: !vast) {
    "tf_device.cluster_func"(%odd, %vast) {
      func = @program, _xla_compile_device_type = "TPU", _replication_info = "c", num_cores_per_replica = 2,
      topology = "\0A\04\01\01\01\02\10\01\18\02\22\08\00\00\00\00\00\00\00\01",
      device_assignment = [0, 0, 0, 0, 0, 0, 0, 1],
      input_sharding_configuration = ["{devices=[2]0,1}", "{devices=[2]0,1}"],
      output_sharding_configuration = [], step_marker_location = "", use_spmd_for_xla_partitioning = true
    } : (!odd, !vast) -> ()
    return
  }

  func.func private @program(%odd: !odd, %vast: !vast) {
    return
  }
}
