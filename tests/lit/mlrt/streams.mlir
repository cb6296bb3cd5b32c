// RUN: trestle opt %s -tf-mlrt-parallelization | FileCheck %s
// RUN: trestle opt %s -tf-mlrt-parallelization=tfrt-cost-threshold=100 | FileCheck %s --check-prefix=CHEAP
// RUN: trestle opt %s -tf-mlrt-pipeline=tfrt-cost-threshold=1 | trestle opt | FileCheck %s --check-prefix=LOWERED

// CHEAP-NOT: mlrt

// CHECK-LABEL: @branches_stream_1(%arg0: tensor<f32>, %arg1: !mlrt.promise)
// CHECK-NEXT: %[[LOG:.*]] = "tf.Log"(%arg0)
// CHECK-NEXT: "tf_mlrt.tf_promise"(%arg1, %[[LOG]])
// CHECK-LABEL: @branches(
// CHECK-NEXT: %[[PROMISE:.*]], %[[FUTURE:.*]] = "tf_mlrt.allocate_futures"
// CHECK-NEXT: %[[HANDLE:.*]] = mlrt.async(%arg1, %[[PROMISE]])
// CHECK-NEXT: "tf.Exp"
// CHECK-NEXT: "tf_mlrt.tf_await"(%[[FUTURE]])
// CHECK-NEXT: "tf.Sub"
// CHECK-NEXT: mlrt.await_handle %[[HANDLE]]
// LOWERED-LABEL: @branches_stream_1(
// LOWERED-NEXT: tf_mlrt.executeop(%arg0) {node_def = "name: \22Log_1\22\0Aop: \22Log\22{{.*}}DT_FLOAT{{.*}}op_key = 1 : i32}
// LOWERED-NEXT: tf_mlrt.promise_return
// LOWERED: @branches({{.*}} attributes {tf_mlrt.signature = (tensor<f32>, tensor<f32>) -> tensor<f32>}
func.func @branches(%x: tensor<f32>, %y: tensor<f32>) -> tensor<f32> {
  %a = "tf.Exp"(%x) : (tensor<f32>) -> tensor<f32>
  %b = "tf.Log"(%y) : (tensor<f32>) -> tensor<f32>
  %c = "tf.Sub"(%a, %b) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  return %c : tensor<f32>
}

// The read still waits for the write, though nothing waits for the assertion between them.
// CHECK-LABEL: func private @effects_stream_
// CHECK: "tf.AssignVariableOp"
// CHECK-NEXT: mlrt.promise_control
// CHECK-LABEL: @effects(
// CHECK: mlrt.await_control
// CHECK-NEXT: "tf.ReadVariableOp"
// LOWERED-LABEL: @effects(
// LOWERED: mlrt.await_all_handle
func.func @effects(%v: tensor<!tf_type.resource<tensor<f32>>>, %x: tensor<f32>, %holds: tensor<i1>) -> tensor<f32> {
  "tf.AssignVariableOp"(%v, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
  "tf.Assert"(%holds, %x) : (tensor<i1>, tensor<f32>) -> ()
  %y = "tf.ReadVariableOp"(%v) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
  return %y : tensor<f32>
}
