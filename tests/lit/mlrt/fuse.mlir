// RUN: trestle opt %s -tf-mlrt-record-signatures -tf-mlrt-fuse | FileCheck %s

// CHECK-LABEL: @stream
// CHECK-SAME: tf_mlrt.signature = (!mlrt.future, !mlrt.future, !mlrt.promise) -> ()
// CHECK-NEXT: %[[BOTH:.*]]:2 = tf_mlrt.await_all %arg0, %arg1
// CHECK-NEXT: tf_mlrt.promise_return %arg2, %[[BOTH]]#1
// CHECK-NEXT: }
func.func @stream(%first: !mlrt.future, %second: !mlrt.future, %promise: !mlrt.promise) {
  %0 = tf_mlrt.await %first
  %1 = tf_mlrt.await %second
  tf_mlrt.promise %promise, %1
  return
}
