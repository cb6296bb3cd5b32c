// RUN: trestle opt %s -exec-hoist-reads | FileCheck %s

!handle = tensor<!tf_type.resource>

// CHECK-LABEL: @reads_meet_above_the_write_of_another_variable
// CHECK: %[[V:.*]] = "exec.resource"() <{name = "v"}>
// CHECK: %[[OLD:.*]] = "exec.read"(%[[V]]) : {{.*}} -> tensor<*xf32>
// CHECK-NEXT: "exec.add"(%arg0, %arg0)
// CHECK-NOT: exec.read
// CHECK: %[[SAME:.*]] = "exec.identity"(%[[OLD]])
// CHECK-NEXT: return %[[OLD]], %[[SAME]]
func.func @reads_meet_above_the_write_of_another_variable(%x: tensor<2xf32>) -> (tensor<*xf32>, tensor<2xf32>) {
  %0 = "exec.add"(%x, %x) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %v = "exec.resource"() <{name = "v"}> : () -> !handle
  %w = "exec.resource"() <{name = "w"}> : () -> !handle
  %1 = "exec.read"(%v) : (!handle) -> tensor<*xf32>
  "exec.assign"(%w, %0) : (!handle, tensor<2xf32>) -> ()
  %2 = "exec.read"(%v) : (!handle) -> tensor<2xf32>
  return %1, %2 : tensor<*xf32>, tensor<2xf32>
}

// CHECK-LABEL: @a_read_after_the_last_assignment_takes_its_value
// CHECK-NOT: exec.read
// CHECK: return %arg0
func.func @a_read_after_the_last_assignment_takes_its_value(%x: tensor<2xf32>) -> tensor<2xf32> {
  %v = "exec.resource"() <{name = "v"}> : () -> !handle
  "exec.assign"(%v, %x) : (!handle, tensor<2xf32>) -> ()
  %0 = "exec.read"(%v) : (!handle) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @a_read_stays_behind_what_may_write
// CHECK: "exec.read"
// CHECK-NEXT: "exec.assign"
// CHECK-NEXT: "exec.read"
// CHECK-NEXT: "exec.add"
// CHECK-NEXT: "exec.assign"(%arg1
// CHECK-NEXT: "exec.read"
func.func @a_read_stays_behind_what_may_write(%x: tensor<2xf32>, %any: !handle) -> (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) {
  %v = "exec.resource"() <{name = "v"}> : () -> !handle
  %0 = "exec.read"(%v) : (!handle) -> tensor<2xf32>
  "exec.assign"(%v, %x) : (!handle, tensor<2xf32>) -> ()
  %1 = "exec.add"(%x, %x) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %2 = "exec.read"(%v) : (!handle) -> tensor<2xf32>
  "exec.assign"(%any, %1) : (!handle, tensor<2xf32>) -> ()
  %3 = "exec.read"(%v) : (!handle) -> tensor<2xf32>
  return %0, %2, %3 : tensor<2xf32>, tensor<2xf32>, tensor<2xf32>
}
