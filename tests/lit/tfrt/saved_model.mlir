// RUN: trestle opt %s -tf-saved-model-lower-global-tensors -tfrt-sink-in-invariant-ops -tf-fused-kernel-matcher -tfrt-lower-tf-savedmodel=hoist-invariant-ops --verify-numerics 2>&1 | FileCheck %s
// RUN: trestle opt %s -tf-executor-to-tfrt-pipeline=hoist-invariant-ops -o %t.mlir && trestle run %t.mlir -s count --then -s count | FileCheck %s --check-prefix=CALLS

// CALLS: total: float32[1, 1] = 7
// CALLS: total: float32[1, 1] = 15

!m = tensor<1x1xf32>
!v = tensor<!tf_type.resource<tensor<1x1xf32>>>

// Only the variable that no call writes is read in advance.
// CHECK-NOT: {{error|unverified}}
// CHECK-LABEL: @_tfrt_resource_init
// CHECK: shared_name = "total"
// CHECK-NOT: "tf.ReadVariableOp"
// CHECK: shared_name = "weight"
// CHECK: "tf.ReadVariableOp"
// CHECK-LABEL: func.func @count
// CHECK: "tf._TfrtGetResource"
// CHECK: "tf.ReadVariableOp"
// CHECK-LABEL: func.func private @layer
// CHECK: "tf._FusedMatMul"{{.*}}fused_ops = ["BiasAdd", "Relu"]
module attributes {tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() {is_mutable, sym_name = "total", type = !m, value = dense<3.0> : !m} : () -> ()
  "tf_saved_model.global_tensor"() {is_mutable, sym_name = "weight", type = !m, value = dense<2.0> : !m} : () -> ()

  func.func @f(%total: !v {tf_saved_model.bound_input = @total}, %weight: !v {tf_saved_model.bound_input = @weight})
      -> (!m {tf_saved_model.index_path = ["total"]}) attributes {tf_saved_model.exported_names = ["count"]} {
    %0 = "tf.ReadVariableOp"(%total) : (!v) -> !m
    %1 = "tf.PartitionedCall"(%0, %weight) {f = @layer} : (!m, !v) -> !m
    "tf.AssignVariableOp"(%total, %1) : (!v, !m) -> ()
    return %1 : !m
  }

  func.func private @layer(%x: !m, %weight: !v) -> !m {
    %w = "tf.ReadVariableOp"(%weight) : (!v) -> !m
    %bias = "tf.Const"() {value = dense<1.0> : tensor<1xf32>} : () -> tensor<1xf32>
    %0 = "tf.MatMul"(%x, %w) : (!m, !m) -> !m
    %1 = "tf.BiasAdd"(%0, %bias) : (!m, tensor<1xf32>) -> !m
    %2 = "tf.Relu"(%1) : (!m) -> !m
    return %2 : !m
  }
}
