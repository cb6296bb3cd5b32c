// RUN: trestle opt %s -tf-mlrt-while-to-map-fn | FileCheck %s --check-prefix=MAP
// RUN: trestle opt %s -tf-mlrt-async-while | FileCheck %s --check-prefix=ASYNC
// RUN: trestle opt %s -tf-mlrt-assign-op-key -tf-to-mlrt | trestle opt | FileCheck %s --check-prefix=PLAIN

func.func private @test(%step: tensor<i32>, %i: tensor<i32>, %list: tensor<!tf_type.variant<tensor<2xf32>>>, %n: tensor<i32>, %x: tensor<2xf32>) -> tensor<i1> {
  %go = "tf.Less"(%i, %n) : (tensor<i32>, tensor<i32>) -> tensor<i1>
  return %go : tensor<i1>
}

// MAP-LABEL: @"fill/MapFnBody"
// MAP: "tf.Exp"
// MAP-NEXT: "tf_mlrt.tf_await"(%arg0)
// MAP-NEXT: "tf.TensorListSetItem"
// MAP-NEXT: "tf_mlrt.tf_promise"(%arg1,
// The next iteration starts before this one does its work.
// ASYNC-LABEL: @"fill/TfMlrtAsyncWhileBody"
// ASYNC: %[[GO:.*]] = "tf.PartitionedCall"
// ASYNC-NEXT: "tf_mlrt.tf_promise"(%arg0, %[[GO]])
// ASYNC: "tf.TensorListSetItem"
func.func private @fill(%step: tensor<i32>, %i: tensor<i32>, %list: tensor<!tf_type.variant<tensor<2xf32>>>, %n: tensor<i32>, %x: tensor<2xf32>) -> (tensor<i32>, tensor<i32>, tensor<!tf_type.variant<tensor<2xf32>>>, tensor<i32>, tensor<2xf32>) {
  %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %0 = "tf.AddV2"(%step, %one) : (tensor<i32>, tensor<i32>) -> tensor<i32>
  %1 = "tf.AddV2"(%i, %one) : (tensor<i32>, tensor<i32>) -> tensor<i32>
  %item = "tf.Exp"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %2 = "tf.TensorListSetItem"(%list, %i, %item) : (tensor<!tf_type.variant<tensor<2xf32>>>, tensor<i32>, tensor<2xf32>) -> tensor<!tf_type.variant<tensor<2xf32>>>
  return %0, %1, %2, %n, %x : tensor<i32>, tensor<i32>, tensor<!tf_type.variant<tensor<2xf32>>>, tensor<i32>, tensor<2xf32>
}

// The second loop may stop before the list is full.
// MAP-LABEL: @main
// MAP: tf_mlrt.tf_map_fn(%arg0, %{{.*}}, %arg0, %arg2)
// MAP: "tf.While"
// ASYNC-LABEL: @main
// ASYNC-COUNT-2: tf_mlrt.tf_async_while @"fill/TfMlrtAsyncWhileBody"({{.*}} {invariant_size = 2 : i32}
// PLAIN-LABEL: @main
// PLAIN: %[[GO:.*]] = call @"test/tf_mlrt_predicate"
// PLAIN-NEXT: mlrt.while %[[GO]] @"fill/tf_mlrt_body"(
func.func @main(%n: tensor<i32>, %m: tensor<i32>, %x: tensor<2xf32>) -> (tensor<!tf_type.variant<tensor<2xf32>>>, tensor<!tf_type.variant<tensor<2xf32>>>) {
  %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %shape = "tf.Const"() {value = dense<2> : tensor<1xi32>} : () -> tensor<1xi32>
  %list = "tf.TensorListReserve"(%shape, %n) : (tensor<1xi32>, tensor<i32>) -> tensor<!tf_type.variant<tensor<2xf32>>>
  %a:5 = "tf.While"(%zero, %zero, %list, %n, %x) {cond = @test, body = @fill, is_stateless = true} : (tensor<i32>, tensor<i32>, tensor<!tf_type.variant<tensor<2xf32>>>, tensor<i32>, tensor<2xf32>) -> (tensor<i32>, tensor<i32>, tensor<!tf_type.variant<tensor<2xf32>>>, tensor<i32>, tensor<2xf32>)
  %b:5 = "tf.While"(%zero, %zero, %list, %m, %x) {cond = @test, body = @fill, is_stateless = true} : (tensor<i32>, tensor<i32>, tensor<!tf_type.variant<tensor<2xf32>>>, tensor<i32>, tensor<2xf32>) -> (tensor<i32>, tensor<i32>, tensor<!tf_type.variant<tensor<2xf32>>>, tensor<i32>, tensor<2xf32>)
  return %a#2, %b#2 : tensor<!tf_type.variant<tensor<2xf32>>>, tensor<!tf_type.variant<tensor<2xf32>>>
}
