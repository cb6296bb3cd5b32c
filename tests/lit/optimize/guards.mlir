// Rewrites that would give wrong results, rather than round differently, are left out.
// RUN: trestle opt %s -canonicalize -tf-optimize -tfl-prepare-tf -test-tf-lower-tf -tfl-optimize | FileCheck %s
!t = tensor<2x2xf32>
!b = tensor<2x2xi1>

// CHECK-LABEL: @a_computed_value_may_be_nan
// CHECK: "tf.Less"
// CHECK: "tf.LogicalNot"
// CHECK: tfl.mul
// CHECK: tfl.sub
// CHECK: "tfl.minimum"
func.func @a_computed_value_may_be_nan(%x: !t) -> (!b, !t, !t, !t) {
  %zero = arith.constant dense<0.0> : !t
  %largest = arith.constant dense<3.40282347E+38> : !t
  %0 = "tfl.log"(%x) : (!t) -> !t
  %1 = "tf.Less"(%0, %x) : (!t, !t) -> !b
  %2 = "tf.LogicalNot"(%1) : (!b) -> !b
  %3 = tfl.mul %0, %zero {fused_activation_function = "NONE"} : !t
  %4 = tfl.sub %0, %0 {fused_activation_function = "NONE"} : !t
  %5 = tfl.add %x, %4 {fused_activation_function = "NONE"} : !t
  %6 = "tfl.minimum"(%0, %largest) : (!t, !t) -> !t
  return %2, %3, %5, %6 : !b, !t, !t, !t
}

// CHECK-LABEL: @a_reciprocal_would_overflow_or_miss_a_whole_number
// CHECK-COUNT-2: "tf.RealDiv"
// CHECK-COUNT-2: tfl.div
func.func @a_reciprocal_would_overflow_or_miss_a_whole_number(%x: !t) -> (!t, !t, !t, !t) {
  %tiny = arith.constant dense<1.0e-40> : !t
  %odd = arith.constant dense<41.0> : !t
  %0 = "tf.RealDiv"(%x, %tiny) : (!t, !t) -> !t
  %1 = "tf.RealDiv"(%x, %odd) : (!t, !t) -> !t
  %2 = "tf.Floor"(%1) : (!t) -> !t
  %3 = tfl.div %x, %tiny {fused_activation_function = "NONE"} : !t
  %4 = tfl.div %x, %odd {fused_activation_function = "NONE"} : !t
  %5 = "tfl.floor"(%4) : (!t) -> !t
  return %0, %2, %3, %5 : !t, !t, !t, !t
}

// CHECK-LABEL: @a_large_term_rounds
// CHECK-COUNT-2: tfl.add
func.func @a_large_term_rounds(%x: !t) -> !t {
  %up = arith.constant dense<12582912.0> : !t
  %down = arith.constant dense<-12582912.0> : !t
  %0 = tfl.add %x, %up {fused_activation_function = "NONE"} : !t
  %1 = tfl.add %0, %down {fused_activation_function = "NONE"} : !t
  return %1 : !t
}

// CHECK-LABEL: @a_large_mean_stays_before_its_layer
// CHECK: tfl.sub
// CHECK: "tfl.fully_connected"
func.func @a_large_mean_stays_before_its_layer(%x: !t) -> !t {
  %mean = arith.constant dense<1.7e9> : tensor<2xf32>
  %w = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : !t
  %b = arith.constant dense<1.0> : tensor<2xf32>
  %0 = "tfl.sub"(%x, %mean) {fused_activation_function = "NONE"} : (!t, tensor<2xf32>) -> !t
  %1 = "tfl.fully_connected"(%0, %w, %b) {fused_activation_function = "NONE", keep_num_dims = false, weights_format = "DEFAULT"} : (!t, !t, tensor<2xf32>) -> !t
  return %1 : !t
}

// CHECK-LABEL: @an_index_may_come_twice
// CHECK-NOT: tf.GatherNd
// CHECK: "tf.TensorScatterAdd"(%arg0, %arg1, %arg0)
// CHECK: "tf.TensorScatterUpdate"
func.func @an_index_may_come_twice(%x: !t, %rows: tensor<2x1xi32>) -> (!t, !t) {
  %twice = arith.constant dense<1> : tensor<2x1xi32>
  %0 = "tf.TensorScatterAdd"(%x, %rows, %x) : (!t, tensor<2x1xi32>, !t) -> !t
  %1 = "tf.TensorScatterUpdate"(%x, %twice, %x) : (!t, tensor<2x1xi32>, !t) -> !t
  return %0, %1 : !t, !t
}

// CHECK-LABEL: @the_whole_spectrum_is_used
// CHECK: "tf.FFT"
func.func @the_whole_spectrum_is_used(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = "tf.Cast"(%x) : (tensor<8xf32>) -> tensor<8xcomplex<f32>>
  %1 = "tf.FFT"(%0) : (tensor<8xcomplex<f32>>) -> tensor<8xcomplex<f32>>
  %2 = "tf.ComplexAbs"(%1) : (tensor<8xcomplex<f32>>) -> tensor<8xf32>
  return %2 : tensor<8xf32>
}
