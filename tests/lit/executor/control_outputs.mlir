// RUN: trestle opt %s -tf-executor-convert-control-to-data-outputs | FileCheck %s
// RUN: trestle opt %s -tf-executor-check-control-dependencies -verify-diagnostics -o %t

!v = tensor<!tf_type.resource<tensor<f32>>>
!f = tensor<f32>

// Each variable gets a chain, though the iteration waited for the first only by way of the second.
// CHECK-LABEL: @body
// CHECK-NEXT: tf_executor.graph
// CHECK-NEXT: %[[A:[a-z_0-9]*]] = tf_executor.island wraps "tf.Identity"(%arg3)
// CHECK-NEXT: %[[B:[a-z_0-9]*]] = tf_executor.island wraps "tf.Identity"(%arg4)
// CHECK-NEXT: %[[FIRST:.*]] = tf_executor.island(%[[A]]) wraps "tf.AssignVariableOp"(%arg0
// CHECK-NEXT: %[[SECOND:.*]] = tf_executor.island(%[[FIRST]], %[[B]]) wraps "tf.AssignVariableOp"(%arg1
// CHECK-NEXT: tf_executor.island(%[[FIRST]]) wraps "tf.Identity"(%arg3)
// CHECK-NEXT: tf_executor.island(%[[SECOND]]) wraps "tf.Identity"(%arg4)
// CHECK-NOT: !tf_executor.control
func.func private @body(%a: !v, %b: !v, %x: !f) -> (!v, !v, !f) {
  %0:3 = tf_executor.graph {
    // expected-warning @+1 {{path 0, node 0 (source)}}
    %first = tf_executor.island wraps "tf.AssignVariableOp"(%a, %x) : (!v, !f) -> ()
    // expected-warning @+1 {{path 0, node 1 (target)}}
    %second = tf_executor.island(%first) wraps "tf.AssignVariableOp"(%b, %x) : (!v, !f) -> ()
    tf_executor.fetch %a, %b, %x, %second : !v, !v, !f, !tf_executor.control
  }
  return %0#0, %0#1, %0#2 : !v, !v, !f
}

func.func private @cond(%a: !v, %b: !v, %x: !f) -> !f {
  %0 = tf_executor.graph {
    tf_executor.fetch %x : !f
  }
  return %0 : !f
}

// CHECK-LABEL: @main
// CHECK: %[[ONE:[a-z_0-9]*]], %{{.*}} "tf.Const"
// CHECK-NEXT: "tf.While"(%arg0, %arg1, %arg2, %[[ONE]], %[[ONE]])
func.func @main(%a: !v, %b: !v, %x: !f) {
  tf_executor.graph {
    %0:3, %done = tf_executor.island wraps "tf.While"(%a, %b, %x) {cond = @cond, body = @body, is_stateless = false} : (!v, !v, !f) -> (!v, !v, !f)
    tf_executor.fetch %done : !tf_executor.control
  }
  return
}
