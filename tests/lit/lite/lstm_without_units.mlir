// RUN: trestle opt %s -tfl-fuse-lstm-loops | FileCheck %s

// CHECK: tf.WhileRegion
!state = tensor<2x0xf32>
!gates = tensor<2x0xf32>
func.func @main(%x: tensor<5x2x1xf32>, %start: !state) -> !state {
  %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %steps = "tf.Const"() {value = dense<5> : tensor<i32>} : () -> tensor<i32>
  %w = "tf.Const"() {value = dense<> : tensor<1x0xf32>} : () -> tensor<1x0xf32>
  %u = "tf.Const"() {value = dense<> : tensor<0x0xf32>} : () -> tensor<0x0xf32>
  %r:3 = "tf.WhileRegion"(%zero, %start, %start) ({
  ^bb0(%i: tensor<i32>, %h: !state, %c: !state):
    %more = "tf.Less"(%i, %steps) : (tensor<i32>, tensor<i32>) -> tensor<i1>
    "tf.Yield"(%more) : (tensor<i1>) -> ()
  }, {
  ^bb0(%i: tensor<i32>, %h: !state, %c: !state):
    %step = "tf.GatherV2"(%x, %i, %zero) : (tensor<5x2x1xf32>, tensor<i32>, tensor<i32>) -> tensor<2x1xf32>
    %a = "tf.MatMul"(%step, %w) : (tensor<2x1xf32>, tensor<1x0xf32>) -> !gates
    %b = "tf.MatMul"(%h, %u) : (!state, tensor<0x0xf32>) -> !gates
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
