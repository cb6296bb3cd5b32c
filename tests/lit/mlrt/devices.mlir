// RUN: trestle opt %s -tfrt-fuse-tpu-compile-and-execute-ops -tf-mlrt-rewrite-ifrt-load-variable | FileCheck %s
// RUN: trestle opt %s -tfrt-fuse-tpu-compile-and-execute-ops -tf-mlrt-rewrite-ifrt-load-variable -tf-mlrt-assign-op-key -pre-parallel-tf-to-mlrt=use-tpu-host-allocator-for-inputs -tf-to-mlrt | trestle opt | FileCheck %s --check-prefix=LOWERED

// CHECK-LABEL: @program
// CHECK-NOT: _TPUCompileMlir
// CHECK: %{{.*}}, %[[Y:.*]] = "tf.TPUCompileMlirAndExecute"
// CHECK-NEXT: return %[[Y]]
// LOWERED-LABEL: @program
// LOWERED: tf_mlrt.executeop(%arg1)
// LOWERED-NEXT: %[[HOST:.*]] = tf_mlrt_tpu.get_tpu_host_device
// LOWERED-NEXT: tf_mlrt.executeop.device(%[[HOST]]) (%arg0)
// LOWERED-NEXT: %{{.*}}, %[[Y:.*]] = tf_mlrt_tpu.compile_and_execute({{.*}} {constant_operand_indices = array<i32: 1>
// LOWERED-NEXT: tf_mlrt.await %[[Y]]
func.func @program(%x: tensor<f32>, %v: tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32> {
  %status, %program = "tf._TPUCompileMlir"() {metadata = "", mlir_module = ""} : () -> (tensor<!tf_type.string>, tensor<3x!tf_type.string>)
  "tf.TPUCompileSucceededAssert"(%status) : (tensor<!tf_type.string>) -> ()
  %weight = "tf.ReadVariableOp"(%v) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
  %input = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
  %y = "tf.TPUExecute"(%input, %weight, %program) : (tensor<f32>, tensor<f32>, tensor<3x!tf_type.string>) -> tensor<f32>
  return %y : tensor<f32>
}

// CHECK-LABEL: @loading
// CHECK-NEXT: "tf_mlrt.tf_ifrt_load_variable"
// CHECK-NEXT: "tf.Neg"
// CHECK-NEXT: "tf_mlrt.tf_await"
// CHECK-NEXT: "tf.Mul"
// LOWERED-LABEL: @loading
// LOWERED-NEXT: %[[KEY:.*]], %{{.*}} = "tf_mlrt.ifrt_load_variable"
// LOWERED: mlrt.await_all_control %[[KEY]]
func.func @loading(%x: tensor<f32>, %v: tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32> {
  %key, %weight = "tf.IfrtLoadVariable"(%v) {used_by_host = true} : (tensor<!tf_type.resource<tensor<f32>>>) -> (tensor<!tf_type.string>, tensor<f32>)
  %input = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
  %y = "tf.Mul"(%input, %weight) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}
