// RUN: trestle opt %s -tf-to-tfrt --verify-numerics 2>&1 | trestle opt | FileCheck %s
// RUN: trestle opt %s -tf-executor-to-tfrt-pipeline=enable-optimizer --verify-numerics 2>&1 | FileCheck %s --check-prefix=WHOLE
// RUN: trestle opt %s -tf-to-tfrt -o %t.mlir && trestle run %t.mlir | FileCheck %s --check-prefix=RESULT

// WHOLE-NOT: {{error|unverified|tfrt.call}}
// RESULT: = 16

!i = tensor<i32>
!v = tensor<!tf_type.resource<tensor<i32>>>

// CHECK: tfrt_fallback_async.createop(%arg0) key(0) device("{{.*}}CPU:0") "tf.VarHandleOp"() {{.*}}shape = #corert.shape<>{{.*}} num_args(0)
// CHECK-LABEL: @main
// CHECK: %[[SET:.*]] = tfrt_fallback_async.executeop.seq(%arg0) {{.*}} "tf.AssignVariableOp"
// CHECK: %[[FIRST:.*]]:2 = tfrt.call @"small/tfrt_predicate"(%[[SET]],
// CHECK: %[[LOOP:.*]]:2 = tfrt.while %[[FIRST]]#1 @"double/tfrt_body_1"(%[[FIRST]]#0, %{{.*}}) parallel_iterations(1)
// CHECK: executeop.seq(%[[LOOP]]#0) {{.*}} "tf.ReadVariableOp"
// CHECK: corert.executeop(%{{.*}}) "tf.Neg"
// CHECK: tfrt.case %{{.*}} [@negate, @negate](%arg0,
func.func @main() -> !i {
  %v = "tf.VarHandleOp"() {shared_name = "v"} : () -> !v
  %one = "tf.Const"() {value = dense<1> : !i} : () -> !i
  "tf.AssignVariableOp"(%v, %one) : (!v, !i) -> ()
  %0 = "tf.While"(%v) {cond = @small, body = @double, is_stateless = false} : (!v) -> !v
  %1 = "tf.ReadVariableOp"(%v) : (!v) -> !i
  %2 = "tf.Neg"(%1) {device = "/device:GPU:0"} : (!i) -> !i
  %3 = "tf.Case"(%1, %2) {branches = [@negate, @negate], is_stateless = true} : (!i, !i) -> !i
  return %3 : !i
}

func.func private @small(%v: !v) -> tensor<i1> {
  %0 = "tf.ReadVariableOp"(%v) : (!v) -> !i
  %ten = "tf.Const"() {value = dense<10> : !i} : () -> !i
  %1 = "tf.Less"(%0, %ten) : (!i, !i) -> tensor<i1>
  return %1 : tensor<i1>
}

func.func private @double(%v: !v) -> !v {
  %0 = "tf.ReadVariableOp"(%v) : (!v) -> !i
  "tf.AssignAddVariableOp"(%v, %0) : (!v, !i) -> ()
  return %v : !v
}

func.func private @negate(%x: !i) -> !i {
  %0 = "tf.Neg"(%x) : (!i) -> !i
  return %0 : !i
}
