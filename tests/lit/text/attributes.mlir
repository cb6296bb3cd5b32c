// RUN: trestle opt %s | trestle opt | FileCheck %s

#seven = 7 : i32

func.func @attributes() {
  // CHECK: {T = [unit], "a b" = "\22\\\0A\FF", c = @x::@"y z", d = 7 : i32, e}
  "tf.Op"() {e, d = #seven, c = @x::@"y z", "a b" = "\"\\\n\ff", T = [unit]} : () -> ()
  // CHECK: {a = [1, 2 : i32, 1.500000e+00, true, 0x7FF0000000000000 : f64], b = -1 : i8, c = 255 : ui8, d = 16 : i64}
  "tf.Op"() {a = [1, 2 : i32, 1.5, true, 0x7FF0000000000000 : f64], b = 255 : i8, c = 255 : ui8, d = 0x10} : () -> ()
  // CHECK: {a = dense<[1.000000e-01, 0.699999988, 0x4996B438, 1.2345679E+20, -0.000000e+00, 9.99999974E-6]> : tensor<6xf32>}
  "tf.Op"() {a = dense<[0.1, 0.7, 1234567.0, 1.23456789e20, -0.0, 1.0e-5]> : tensor<6xf32>} : () -> ()
  // CHECK: {a = dense<3> : tensor<2x2xi8>, b = dense<> : tensor<2x0xf32>, c = dense<["x", ""]> : tensor<2x!tf_type.string>, d = dense<(1.000000e+00,-2.000000e+00)> : tensor<complex<f32>>}
  "tf.Op"() {a = dense<[[3, 3], [3, 3]]> : tensor<2x2xi8>, b = dense<[[], []]> : tensor<2x0xf32>,
             c = dense<["x", ""]> : tensor<2x!tf_type.string>, d = dense<(1.0, -2.0)> : tensor<complex<f32>>} : () -> ()
  // CHECK: {a = dense<[1, -2]> : tensor<2xi16>, b = dense<[true, false, true]> : tensor<3xi1>, c = dense<[-1, 7]> : tensor<2xi4>, d = dense<[5, 6]> : tensor<2xi8>}
  "tf.Op"() {a = dense<"0x0100feff"> : tensor<2xi16>, b = dense<"0x05"> : tensor<3xi1>,
             c = dense<"0x0F07"> : tensor<2xi4>, d = dense_resource<blob> : tensor<2xi8>} : () -> ()
  // CHECK: {a = array<i32: 1, -2>, b = array<f32>, c = sparse<{{\[}}[0, 1], [1, 0]], [4, 5]> : tensor<2x2xi32>}
  "tf.Op"() {a = array<i32: 1, -2>, b = array<f32>, c = sparse<[[0, 1], [1, 0]], [4, 5]> : tensor<2x2xi32>} : () -> ()
  // CHECK: {a = #tf_type.shape<2x?>, b = #tf_type.shape<*>, c = #tf_type.func<@f, {k = 1 : i64}>, d = #tf_type<tensor_proto : "0x4142"> : tensor<!tf_type.variant>}
  "tf.Op"() {a = #tf_type.shape<2x?>, b = #tf_type.shape<*>, c = #tf_type.func<@f, {k = 1}>,
             d = #tf_type<tensor_proto : "0x4142"> : tensor<!tf_type.variant>} : () -> ()
  return
}

{-#
  dialect_resources: { builtin: { blob: "0x010000000506" } }
#-}
