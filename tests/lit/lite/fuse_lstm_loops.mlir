// RUN: trestle opt %s -tfl-fuse-lstm-loops --verify-numerics | FileCheck %s
// The loop stays if it gives out its cell, stops early, or has its gates in another order.
// RUN: sed 's/return %%r#1/return %%r#2/' %s | trestle opt -tfl-fuse-lstm-loops | FileCheck %s --check-prefix=KEPT
// RUN: sed 's/dense<5>/dense<4>/' %s | trestle opt -tfl-fuse-lstm-loops | FileCheck %s --check-prefix=KEPT
// RUN: sed 's/(%%forget, %%c)/(%%input, %%c)/' %s | trestle opt -tfl-fuse-lstm-loops | FileCheck %s --check-prefix=KEPT

// CHECK-NOT: tf.WhileRegion
// CHECK: "tfl.unidirectional_sequence_lstm"(%arg0
// CHECK-SAME: time_major = true
// KEPT: tf.WhileRegion
!state = tensor<2x1xf32>
!gates = tensor<2x4xf32>
func.func @main(%x: tensor<5x2x1xf32>, %start: !state) -> !state {
  %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %steps = "tf.Const"() {value = dense<5> : tensor<i32>} : () -> tensor<i32>
  %w = "tf.Const"() {value = dense<[[0.1, 0.2, 0.3, 0.4]]> : tensor<1x4xf32>} : () -> tensor<1x4xf32>
  %u = "tf.Const"() {value = dense<[[0.5, -0.6, 0.7, 0.8]]> : tensor<1x4xf32>} : () -> tensor<1x4xf32>
  %copy = "tf.Identity"(%u) : (tensor<1x4xf32>) -> tensor<1x4xf32>
  %r:3 = "tf.WhileRegion"(%zero, %start, %start) ({
  ^bb0(%i: tensor<i32>, %h: !state, %c: !state):
    %more = "tf.Less"(%i, %steps) : (tensor<i32>, tensor<i32>) -> tensor<i1>
    "tf.Yield"(%more) : (tensor<i1>) -> ()
  }, {
  ^bb0(%i: tensor<i32>, %h: !state, %c: !state):
    %step = "tf.GatherV2"(%x, %i, %zero) : (tensor<5x2x1xf32>, tensor<i32>, tensor<i32>) -> !state
    %a = "tf.MatMul"(%step, %w) : (!state, tensor<1x4xf32>) -> !gates
    %b = "tf.MatMul"(%h, %copy) : (!state, tensor<1x4xf32>) -> !gates
    %z = "tf.AddV2"(%b, %a) : (!gates, !gates) -> !gates
    %g:4 = "tf.Split"(%one, %z) : (tensor<i32>, !gates) -> (!state, !state, !state, !state)
    %input = "tf.Sigmoid"(%g#0) : (!state) -> !state
    %forget = "tf.Sigmoid"(%g#1) : (!state) -> !state
    %candidate = "tf.Tanh"(%g#2) : (!state) -> !state
    %output = "tf.Sigmoid"(%g#3) : (!state) -> !state
    %old = "tf.Mul"(%forget, %c) : (!state, !state) -> !state
    %new = "tf.Mul"(%candidate, %input) : (!state, !state) -> !state
    %next_c = "tf.AddV2"(%new, %old) : (!state, !state) -> !state
    %squashed = "tf.Tanh"(%next_c) : (!state) -> !state
    %next_h = "tf.Mul"(%output, %squashed) : (!state, !state) -> !state
    %next_i = "tf.AddV2"(%i, %one) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    "tf.Yield"(%next_i, %next_h, %next_c) : (tensor<i32>, !state, !state) -> ()
  }) {is_stateless = true} : (tensor<i32>, !state, !state) -> (tensor<i32>, !state, !state)
  return %r#1 : !state
}
