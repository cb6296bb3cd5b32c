// Four cores, with tiles in several orders, some in pairs of copies, and a value on one core only.
// RUN: trestle run %s | FileCheck %s
// RUN: trestle opt %s -tf-tpu-rewrite -o %t.mlir && trestle run %t.mlir | FileCheck %s
// RUN: trestle opt %s -tf-tpu-rewrite -symbol-dce -tf-dialect-to-executor-v2 -o %t.mlir && trestle run %t.mlir | FileCheck %s

// CHECK: int32[1] = 23
// CHECK-NEXT: int32[1] = 36
// CHECK-NEXT: int32[4] = 10 40 90 160
!tile = tensor<1xi32>
!whole = tensor<4xi32>
module attributes {tf.versions = {producer = 1 : i32}, tf.devices = ["/job:w/replica:0/task:0/device:CPU:0", "/job:w/replica:0/task:0/device:TPU_SYSTEM:0", "/job:w/replica:0/task:0/device:TPU:0", "/job:w/replica:0/task:0/device:TPU:1", "/job:w/replica:0/task:0/device:TPU:2", "/job:w/replica:0/task:0/device:TPU:3"]} {
  func.func @main() -> (!tile, !tile, !whole) {
    %x1 = "tf.Const"() {value = dense<1> : !tile} : () -> !tile
    %x2 = "tf.Const"() {value = dense<2> : !tile} : () -> !tile
    %x3 = "tf.Const"() {value = dense<3> : !tile} : () -> !tile
    %x4 = "tf.Const"() {value = dense<4> : !tile} : () -> !tile
    %tens = "tf.Const"() {value = dense<[10, 20, 30, 40]> : !whole} : () -> !whole
    %x = "tf.TPUPartitionedInputV2"(%x1, %x2, %x3, %x4) {partition_dims = [4]} : (!tile, !tile, !tile, !tile) -> !whole
    %y:2 = "tf_device.cluster_func"(%x, %tens, %tens) {
      func = @program, _xla_compile_device_type = "TPU", _replication_info = "c", num_cores_per_replica = 4,
      topology = "\0A\04\01\01\01\04\10\01\18\04\22\10\00\00\00\00\00\00\00\01\00\00\00\02\00\00\00\03",
      device_assignment = [0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0, 3],
      input_sharding_configuration = ["{devices=[4]2,3,1,0}", "{devices=[2,2]3,1,0,2 last_tile_dim_replicate}", "{maximal device=2}"],
      output_sharding_configuration = ["{devices=[4]1,0,3,2}", "{devices=[2,2]2,0,1,3 last_tile_dim_replicate}"],
      step_marker_location = "", use_spmd_for_xla_partitioning = true
    } : (!whole, !whole, !whole) -> (!whole, !whole)
    %parts:4 = "tf.TPUPartitionedOutputV2"(%y#0) {partition_dims = [4]} : (!whole) -> (!tile, !tile, !tile, !tile)
    return %parts#1, %parts#2, %y#1 : !tile, !tile, !whole
  }

  func.func private @program(%x: !whole, %tens: !whole, %factors: !whole) -> (!whole, !whole) {
    %axis = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
    %0 = "tf.Cumsum"(%x, %axis) : (!whole, tensor<i32>) -> !whole
    %1 = "tf.AddV2"(%0, %tens) : (!whole, !whole) -> !whole
    %2 = "tf.Mul"(%x, %factors) : (!whole, !whole) -> !whole
    return %1, %2 : !whole, !whole
  }
}
