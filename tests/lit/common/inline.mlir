// RUN: trestle opt %s -inline=default-pipeline= | FileCheck %s --check-prefixes=CHECK,POLITE
// RUN: trestle opt %s -inline="always default-pipeline=" | FileCheck %s --check-prefixes=CHECK,ALWAYS

// CHECK-NOT: func private @leaf
func.func private @leaf(%x: tensor<*xf32>) -> tensor<*xf32> {
  %0 = "tf.Tanh"(%x) : (tensor<*xf32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}
func.func private @middle(%x: tensor<*xf32>) -> tensor<*xf32> {
  %0 = call @leaf(%x) : (tensor<*xf32>) -> tensor<*xf32>
  %1 = call @leaf(%0) : (tensor<*xf32>) -> tensor<*xf32>
  return %1 : tensor<*xf32>
}

// CHECK-LABEL: func @through_two_levels
// CHECK-NEXT: "tf.Cast"(%arg0) {{.*}} -> tensor<*xf32>
// CHECK-COUNT-2: "tf.Tanh"{{.*}}device = "/CPU:1"
// CHECK-NEXT: "tf.Cast"{{.*}} -> tensor<3xf32>
func.func @through_two_levels(%x: tensor<3xf32>) -> tensor<3xf32> {
  %0 = "tf.PartitionedCall"(%x) {f = @middle, device = "/CPU:1"} : (tensor<3xf32>) -> tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: func @recursive
// CHECK-NEXT: call @recursive
// CHECK-NEXT: return
func.func @recursive() {
  call @recursive() : () -> ()
  return
}

// CHECK-LABEL: func @asks_to_stay
// POLITE-NEXT: "tf.PartitionedCall"
// ALWAYS-NEXT: "tf.NoOp"
func.func @asks_to_stay() {
  "tf.PartitionedCall"() {f = @kept} : () -> ()
  return
}
func.func private @kept() attributes {tf._noinline = true} {
  "tf.NoOp"() : () -> ()
  return
}
