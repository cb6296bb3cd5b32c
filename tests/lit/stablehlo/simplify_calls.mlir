// RUN: trestle opt %s -stablehlo-simplify-calls -stablehlo-raise-composites | FileCheck %s

module attributes {jax.uses_shape_polymorphism = true} {
  // CHECK-LABEL: @functions
  // CHECK: %[[ERF:.*]] = chlo.erf %arg0
  // CHECK: chlo.top_k(%[[ERF]], k = 2)
  // CHECK: chlo.sinh %arg0
  // CHECK: stablehlo.composite "my.sinh"
  // CHECK: stablehlo.custom_call @mhlo.erf(%arg0, %arg0)
  func.func @functions(%x: tensor<4xf32>) -> tensor<4xf32> {
    %0 = stablehlo.custom_call @Sharding(%x) : (tensor<4xf32>) -> tensor<4xf32>
    %1 = stablehlo.custom_call @mhlo.erf(%0) : (tensor<4xf32>) -> tensor<4xf32>
    %2:2 = stablehlo.custom_call @mhlo.topk(%1) {mhlo.attributes = {k = 2}}
        : (tensor<4xf32>) -> (tensor<2xf32>, tensor<2xi32>)
    %3 = stablehlo.composite "chlo.sinh" %x {decomposition = @functions} : (tensor<4xf32>) -> tensor<4xf32>
    %4 = stablehlo.composite "my.sinh" %x {decomposition = @functions} : (tensor<4xf32>) -> tensor<4xf32>
    %5 = stablehlo.custom_call @mhlo.erf(%x, %x) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    return %3 : tensor<4xf32>
  }

  // CHECK-LABEL: @tokens(%arg0: tensor<i1>, %arg1: tensor<4xf32>) -> (tensor<i1>, tensor<4xf32>)
  // CHECK: %[[TOKEN:.*]] = stablehlo.constant dense<false>
  // CHECK: %[[Y:.*]] = "tf.StatefulPartitionedCall"(%arg1) {{.*}}f = @functions
  // CHECK: return %[[TOKEN]], %[[Y]]
  func.func @tokens(%token: !stablehlo.token, %x: tensor<4xf32>) -> (!stablehlo.token, tensor<4xf32>) {
    %0 = stablehlo.after_all %token : !stablehlo.token
    %1:2 = stablehlo.custom_call @tf.call_tf_function(%0, %x)
        {tf.backend_config = {called_func = @functions, has_token_input_output = true}}
        : (!stablehlo.token, tensor<4xf32>) -> (!stablehlo.token, tensor<4xf32>)
    return %1#0, %1#1 : !stablehlo.token, tensor<4xf32>
  }

  // CHECK-LABEL: @symbolic
  // CHECK: known_nonexpanding_dimensions = array<i64: 1>
  func.func @symbolic(%x: tensor<1x?xf32>, %shape: tensor<2xi32>) -> tensor<?x?xf32> {
    %0 = stablehlo.dynamic_broadcast_in_dim %x, %shape, dims = [0, 1] : (tensor<1x?xf32>, tensor<2xi32>) -> tensor<?x?xf32>
    return %0 : tensor<?x?xf32>
  }
}
