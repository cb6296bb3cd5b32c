// RUN: trestle opt %s -tfrt-merge-tf-if-ops -tfrt-reorder-tf-assert -tfrt-convert-ref-variables -optimize-tf-for-tfrt=exact -tfrt-deduplicate-functions-invoked-by-batch-function | FileCheck %s

!f = tensor<f32>
!v = tensor<!tf_type.resource<tensor<f32>>>

// The second read must see the write, and the write must not pass the assertion.
// CHECK-LABEL: @ordered
// CHECK-NEXT: "tf.If"
// CHECK-NEXT: "tf.ReadVariableOp"
// CHECK-NEXT: "tf.Assert"
// CHECK-NEXT: "tf.AssignAddVariableOp"
// CHECK-NEXT: "tf.If"
func.func @ordered(%c: tensor<i1>, %v: !v) -> (!f, !f) {
  %0 = "tf.If"(%c, %v) {then_branch = @read, else_branch = @read, is_stateless = false} : (tensor<i1>, !v) -> !f
  "tf.Assert"(%c, %0) : (tensor<i1>, !f) -> ()
  %1 = "tf.ReadVariableOp"(%v) : (!v) -> !f
  "tf.AssignAddVariableOp"(%v, %1) : (!v, !f) -> ()
  %2 = "tf.If"(%c, %v) {then_branch = @read, else_branch = @read, is_stateless = false} : (tensor<i1>, !v) -> !f
  return %0, %2 : !f, !f
}

func.func private @read(%v: !v) -> !f {
  %0 = "tf.ReadVariableOp"(%v) : (!v) -> !f
  return %0 : !f
}

// CHECK-LABEL: @reference
// CHECK-NEXT: "tf.VarHandleOp"
// CHECK-NEXT: "tf.AssignVariableOp"
// CHECK-NEXT: %[[X:.*]] = "tf.ReadVariableOp"
// CHECK-NEXT: "tf.Neg"(%[[X]])
func.func @reference(%x: !f) -> !f {
  %v = "tf.VariableV2"() {shape = #tf_type.shape<>, shared_name = "v"} : () -> tensor<!tf_type.f32ref>
  %0 = "tf.Assign"(%v, %x) : (tensor<!tf_type.f32ref>, !f) -> tensor<!tf_type.f32ref>
  %1 = "tf.Neg"(%0) : (tensor<!tf_type.f32ref>) -> !f
  return %1 : !f
}

// CHECK-LABEL: @unseeded
// CHECK-COUNT-2: "tf.Multinomial"
// CHECK-NEXT: dense<1>
func.func @unseeded(%x: tensor<1x2xf32>, %n: tensor<i32>) -> (tensor<*xi64>, tensor<*xi64>, tensor<i32>) {
  %0 = "tf.Multinomial"(%x, %n) : (tensor<1x2xf32>, tensor<i32>) -> tensor<*xi64>
  %1 = "tf.Multinomial"(%x, %n) : (tensor<1x2xf32>, tensor<i32>) -> tensor<*xi64>
  %2 = "tf.DeviceIndex"() {device = "/device:CPU:0", device_names = ["GPU"]} : () -> tensor<i32>
  return %0, %1, %2 : tensor<*xi64>, tensor<*xi64>, tensor<i32>
}

// CHECK-LABEL: @batches
// CHECK-COUNT-2: f = @read,
// CHECK-NOT: @read_again
func.func @batches(%v: !v) -> (!f, !f) {
  %0 = "tf.BatchFunction"(%v) {f = @read, shared_name = "q", num_batch_threads = 1, max_batch_size = 1, batch_timeout_micros = 0, operandSegmentSizes = array<i32: 0, 1>} : (!v) -> !f
  %1 = "tf.BatchFunction"(%v) {f = @read_again, shared_name = "q", num_batch_threads = 1, max_batch_size = 1, batch_timeout_micros = 0, operandSegmentSizes = array<i32: 0, 1>} : (!v) -> !f
  return %0, %1 : !f, !f
}

func.func private @read_again(%v: !v) -> !f {
  %0 = "tf.ReadVariableOp"(%v) : (!v) -> !f
  return %0 : !f
}
