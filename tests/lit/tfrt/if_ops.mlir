// RUN: trestle opt %s -tfrt-optimize-tf-control-flow-side-effect -tfrt-merge-tf-if-ops -tfrt-deduplicate-if-result -tfrt-remove-tf-if-const-args --verify-numerics 2>&1 | FileCheck %s

!f = tensor<f32>

// CHECK-NOT: {{error|unverified}}
// CHECK-LABEL: func.func @main
// CHECK: %[[Y:.*]] = "tf.If"(%arg0, %arg1) {{.*}}is_stateless = true, then_branch = @"main_merged_if_0_0_then/tfrt_dedup_results_removed_const_args_0"
// CHECK-NEXT: return %[[Y]], %[[Y]]
func.func @main(%c: tensor<i1>, %x: !f) -> (!f, !f) {
  %k = "tf.Const"() {value = dense<3.0> : !f} : () -> !f
  %0 = "tf.If"(%c, %x, %k) {then_branch = @add, else_branch = @multiply, is_stateless = false} : (tensor<i1>, !f, !f) -> !f
  %1 = "tf.If"(%c, %x, %k) {then_branch = @add, else_branch = @multiply, is_stateless = false} : (tensor<i1>, !f, !f) -> !f
  return %0, %1 : !f, !f
}

func.func private @add(%x: !f, %y: !f) -> !f {
  %0 = "tf.AddV2"(%x, %y) : (!f, !f) -> !f
  return %0 : !f
}

func.func private @multiply(%x: !f, %y: !f) -> !f {
  %0 = "tf.Mul"(%x, %y) : (!f, !f) -> !f
  return %0 : !f
}
