// RUN: trestle opt %s -tfl-prepare-composite-funcs-tf -verify-diagnostics | FileCheck %s

!x = tensor<2x5x3xf32>
!y = tensor<2x5x4xf32>
!h = tensor<2x4xf32>
!k = tensor<3x16xf32>
!r = tensor<4x16xf32>
!b = tensor<16xf32>

func.func @main(%x: !x, %h: !h, %k: !k, %r: !r, %b: !b) -> (!h, !h) {
  %0:5 = "tf.PartitionedCall"(%x, %h, %h, %k, %r, %b) {f = @lstm} : (!x, !h, !h, !k, !r, !b) -> (!h, !y, !h, !h, tensor<f32>)
  %1:5 = "tf.PartitionedCall"(%x, %h, %h, %k, %r, %b) {f = @lstm_for_its_cell} : (!x, !h, !h, !k, !r, !b) -> (!h, !y, !h, !h, tensor<f32>)
  return %0#0, %1#3 : !h, !h
}

// CHECK-LABEL: func.func private @lstm(
// CHECK: "tf.ReverseV2"(%arg0
// CHECK: %[[ALL:.*]] = "tfl.unidirectional_sequence_lstm"{{.*}}time_major = false
// CHECK: dense<[0, -1, 0]>
// CHECK: %[[LAST:.*]] = "tf.StridedSlice"(%[[ALL]]
// CHECK: return %[[LAST]], %[[ALL]], %[[LAST]]
func.func private @lstm(%x: !x, %h: !h, %c: !h, %k: !k, %r: !r, %b: !b) -> (!h, !y, !h, !h, tensor<f32>)
    attributes {tf.api_implements = "lstm_1", tf.time_major = false, tf.go_backwards = true} {
  %0:5 = "tf.Loop"() : () -> (!h, !y, !h, !h, tensor<f32>)
  return %0#0, %0#1, %0#2, %0#3, %0#4 : !h, !y, !h, !h, tensor<f32>
}

// CHECK-LABEL: func.func private @lstm_for_its_cell(
// CHECK-NEXT: "tf.Loop"
func.func private @lstm_for_its_cell(%x: !x, %h: !h, %c: !h, %k: !k, %r: !r, %b: !b) -> (!h, !y, !h, !h, tensor<f32>)
    attributes {tf.api_implements = "lstm_2", tf.time_major = false, tf.go_backwards = false} {
  %0:5 = "tf.Loop"() : () -> (!h, !y, !h, !h, tensor<f32>)
  return %0#0, %0#1, %0#2, %0#3, %0#4 : !h, !y, !h, !h, tensor<f32>
}

// CHECK-LABEL: @lookup
// CHECK-NEXT: "tfl.embedding_lookup"(%arg1, %arg0)
func.func private @lookup(!k, tensor<2xi32>) -> tensor<2x16xf32> attributes {tf._implements = "embedding_matmul"}

// CHECK-LABEL: @own
// CHECK-NEXT: "tfl.custom"(%arg0) <{custom_code = "median"
func.func private @own(!h) -> !h attributes {tf._implements = #tf_type.func<@median, {size = 3, tfl_fusable_op = true}>}

// expected-warning @+1 {{Flow should be a 4D float tensor}}
func.func private @warp(tensor<1x2x2x1xf32>, !h) -> tensor<1x2x2x1xf32> attributes {tf._implements = "addons:DenseImageWarp"}
