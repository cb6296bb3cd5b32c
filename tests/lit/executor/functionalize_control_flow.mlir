// RUN: trestle opt %s -split-input-file -verify-diagnostics -tf-functionalize-control-flow -tf-executor-to-functional-conversion | FileCheck %s

// Two conditionals on one predicate stay apart, as the second needs the first.
// CHECK-LABEL: func @one_after_another
// CHECK: %[[FIRST:.*]] = "tf.IfRegion"(%arg1)
// CHECK-NEXT: "tf.Neg"(%arg0)
// CHECK: "tf.Yield"(%arg0)
// CHECK: "tf.IfRegion"(%arg1)
// CHECK-NEXT: "tf.Yield"(%[[FIRST]])
// CHECK: "tf.Exp"(%[[FIRST]])
func.func @one_after_another(%x: tensor<*xf32>, %p: tensor<i1>) -> tensor<*xf32> {
  %r = tf_executor.graph {
    %s:3 = tf_executor.Switch %x, %p : tensor<*xf32>
    %n:2 = tf_executor.island wraps "tf.Neg"(%s#1) : (tensor<*xf32>) -> tensor<*xf32>
    %m:3 = tf_executor.Merge %s#0, %n#0 : tensor<*xf32>
    %t:3 = tf_executor.Switch %m#0, %p : tensor<*xf32>
    %e:2 = tf_executor.island wraps "tf.Exp"(%t#0) : (tensor<*xf32>) -> tensor<*xf32>
    %k:3 = tf_executor.Merge %t#1, %e#0 : tensor<*xf32>
    tf_executor.fetch %k#0 : tensor<*xf32>
  }
  return %r : tensor<*xf32>
}

// -----

// CHECK-LABEL: func @doubles_up_to_a_limit
// CHECK: "tf.WhileRegion"(%arg0)
// CHECK: "tf.Less"(%{{.*}}, %arg1)
// CHECK: ^bb0(%[[X:.*]]: tensor<*xf32>)
// CHECK-NEXT: %[[NEXT:.*]] = "tf.AddV2"(%[[X]], %[[X]])
// CHECK-NEXT: "tf.Yield"(%[[NEXT]])
func.func @doubles_up_to_a_limit(%x: tensor<*xf32>, %limit: tensor<*xf32>) -> tensor<*xf32> {
  %r = tf_executor.graph {
    %back:3 = tf_executor.NextIteration.Source : tensor<*xf32>
    %in:2 = tf_executor.Enter %x frame "loop" : tensor<*xf32>
    %bound:2 = tf_executor.Enter %limit frame "loop" constant : tensor<*xf32>
    %m:3 = tf_executor.Merge %in#0, %back#0 : tensor<*xf32>
    %less:2 = tf_executor.island wraps "tf.Less"(%m#0, %bound#0) : (tensor<*xf32>, tensor<*xf32>) -> tensor<i1>
    %go:2 = tf_executor.LoopCond %less#0 : tensor<i1>
    %s:3 = tf_executor.Switch %m#0, %go#0 : tensor<*xf32>
    %out:2 = tf_executor.Exit %s#0 : tensor<*xf32>
    %twice:2 = tf_executor.island wraps "tf.AddV2"(%s#1, %s#1) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    tf_executor.NextIteration.Sink [%back#1] %twice#0 : tensor<*xf32>
    tf_executor.fetch %out#0 : tensor<*xf32>
  }
  return %r : tensor<*xf32>
}

// -----

func.func @fetches_what_may_be_dead(%x: tensor<*xf32>, %p: tensor<i1>) -> tensor<*xf32> {
  %r = tf_executor.graph {
    %s:3 = tf_executor.Switch %x, %p : tensor<*xf32>
    // expected-error @+1 {{is not nested as tf.cond and tf.while_loop nest their nodes}}
    tf_executor.fetch %s#1 : tensor<*xf32>
  }
  return %r : tensor<*xf32>
}
