// The values are TensorFlow's.
// RUN: trestle run %s -s below_a_half | FileCheck %s --check-prefix=NEAREST
// RUN: trestle run %s -s unequal_shapes --shape arg0=2 --shape arg1=3 | FileCheck %s --check-prefix=UNEQUAL

// The float just below a half is nearer to the first pixel, though adding a half to it gives 1.
// NEAREST: = 10
func.func @below_a_half() -> tensor<1x1x1x1xf32> {
  %image = "tf.Const"() {value = dense<[[[[10.0]], [[20.0]]]]> : tensor<1x2x1x1xf32>} : () -> tensor<1x2x1x1xf32>
  %box = "tf.Const"() {value = dense<[[0.49999997, 0.0, 0.49999997, 0.0]]> : tensor<1x4xf32>} : () -> tensor<1x4xf32>
  %owner = "tf.Const"() {value = dense<0> : tensor<1xi32>} : () -> tensor<1xi32>
  %size = "tf.Const"() {value = dense<1> : tensor<2xi32>} : () -> tensor<2xi32>
  %y = "tf.CropAndResize"(%image, %box, %owner, %size) {method = "nearest"}
      : (tensor<1x2x1x1xf32>, tensor<1x4xf32>, tensor<1xi32>, tensor<2xi32>) -> tensor<1x1x1x1xf32>
  return %y : tensor<1x1x1x1xf32>
}

// Python's `x != y` takes any two shapes, also where arithmetic on its result is fused.
// UNEQUAL: float32[] = 1
func.func @unequal_shapes(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<*xf32> {
  %differs = "tf.NotEqual"(%x, %y) {incompatible_shape_error = false}
      : (tensor<?xf32>, tensor<?xf32>) -> tensor<*xi1>
  %number = "tf.Cast"(%differs) : (tensor<*xi1>) -> tensor<*xf32>
  return %number : tensor<*xf32>
}
