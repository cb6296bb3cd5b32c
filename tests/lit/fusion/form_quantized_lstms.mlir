// RUN: trestle opt %s -exec-form-quantized-lstms | FileCheck %s
!e = !quant.uniform<i8:f32, 0.0078125:2>
!x = tensor<1x5x1x!e>
!h = tensor<1x1x!e>
!c = tensor<1x1x!quant.uniform<i16:f32, 0.000244140625>>
!w = tensor<1x1x!quant.uniform<i8:f32, 0.0625>>
!b = tensor<1x!quant.uniform<i32:f32, 0.00048828125>>

// Its input gate is coupled, and its state lasts.
// CHECK-COUNT-2: "exec.read"
// CHECK: %[[Y:.*]], %[[H:.*]], %[[C:.*]] = "exec.quantized_lstm"(%arg0,
// CHECK-SAME: cell_clip = 8192 : i64, cell_integer_bits = 3 : i64
// CHECK-SAME: gates = [{input = {bias = 4 : i64, multiplier = 2.000000e+00 : f64, weights = 3 : i64}
// CHECK-SAME: zeros = [2, 2, 2]
// CHECK-SAME: tensor<1x1xi16>, tensor<1x1xi8>, tensor<1xi32>,
// CHECK: "exec.assign"(%{{.*}}, %[[H]])
// CHECK: "exec.assign"(%{{.*}}, %[[C]])
// CHECK-NEXT: return %[[Y]]
func.func @lstm(%x: !x) -> !x {
  %n = "tfl.no_value"() {value} : () -> none
  %w = "tfl.pseudo_qconst"() {qtype = !w, value = dense<7> : tensor<1x1xi8>} : () -> !w
  %b = "tfl.pseudo_qconst"() {qtype = !b, value = dense<9> : tensor<1xi32>} : () -> !b
  %h = "tfl.pseudo_qconst"() {qtype = !h, value = dense<2> : tensor<1x1xi8>} : () -> !h
  %c = "tfl.pseudo_qconst"() {qtype = !c, value = dense<0> : tensor<1x1xi16>} : () -> !c
  %0 = "tfl.unidirectional_sequence_lstm"(%x, %n, %w, %w, %w, %n, %w, %w, %w, %n, %n, %n, %n, %b, %b, %b, %n, %n, %h, %c, %n, %n, %n, %n)
    {fused_activation_function = "TANH", time_major = false, cell_clip = 2.0 : f32, effective_hidden_scale_intermediate = tensor<0x!e>, tfl.keeps_state = "state"}
    : (!x, none, !w, !w, !w, none, !w, !w, !w, none, none, none, none, !b, !b, !b, none, none, !h, !c, none, none, none, none) -> !x
  return %0 : !x
}
