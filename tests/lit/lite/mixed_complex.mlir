// RUN: not trestle convert %s -o %t.tflite --no-verify 2>&1 | FileCheck %s

// The update becomes complex arithmetic on operands that have no parts.
// CHECK: 'tf.Rsqrt' op operand #0 must be tensor of floating-point or complex values
!z = tensor<complex<f32>>
!bytes = tensor<3xi8>
!variable = tensor<!tf_type.resource<!bytes>>
func.func @main(%rate: !z, %gradient: !bytes) {
  %v = "tf.VarHandleOp"() {shared_name = "v"} : () -> !variable
  "tf.ResourceApplyProximalAdagrad"(%v, %v, %rate, %rate, %rate, %gradient) : (!variable, !variable, !z, !z, !z, !bytes) -> ()
  return
}
