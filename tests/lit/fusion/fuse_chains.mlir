// RUN: trestle opt %s -exec-fuse-chains | FileCheck %s
!t = tensor<4x8xf32>
!r = tensor<4x1xf32>

// CHECK-LABEL: @comparison_inside
// CHECK-NEXT: "exec.chain"(%arg0, %arg1) {{.*}}["exp", 0]{{.*}}["select",
// CHECK-NEXT: return
func.func @comparison_inside(%x: !t, %y: !t) -> !t {
  %0 = "exec.exp"(%x) : (!t) -> !t
  %1 = "exec.less"(%0, %y) : (!t, !t) -> tensor<4x8xi1>
  %2 = "exec.select"(%1, %0, %y) : (tensor<4x8xi1>, !t, !t) -> !t
  return %2 : !t
}

// CHECK-LABEL: @broadcast_stays_apart
// CHECK-NEXT: %[[ROOT:.*]] = "exec.chain"(%arg1) {{.*}}"sqrt"
// CHECK-NEXT: "exec.chain"(%arg0, %[[ROOT]]) {{.*}}"divide"
func.func @broadcast_stays_apart(%x: !t, %y: !r) -> !t {
  %0 = "exec.sqrt"(%y) : (!r) -> !r
  %1 = "exec.div"(%x, %0) : (!t, !r) -> !t
  return %1 : !t
}

// CHECK-LABEL: @bytes_end_a_chain
// CHECK-NEXT: %[[BYTES:.*]] = "exec.chain"(%arg0) {{.*}} -> tensor<4x8xi8>
// CHECK-NEXT: "exec.chain"(%[[BYTES]])
func.func @bytes_end_a_chain(%x: !t) -> !t {
  %0 = "exec.neg"(%x) : (!t) -> !t
  %1 = "exec.cast"(%0) : (!t) -> tensor<4x8xi8>
  %2 = "exec.cast"(%1) : (tensor<4x8xi8>) -> !t
  return %2 : !t
}
