// What would hang on a TPU is an error here.
// RUN: not trestle run %s -s never_sent 2>&1 | FileCheck %s --check-prefix=NEVER-SENT
// RUN: not trestle run %s -s never_received 2>&1 | FileCheck %s --check-prefix=NEVER-RECEIVED
// RUN: not trestle run %s -s absent_replica 2>&1 | FileCheck %s --check-prefix=ABSENT
// RUN: not trestle run %s -s failed_replica 2>&1 | FileCheck %s --check-prefix=FAILED
// RUN: not trestle run %s -s endless_replicas --timeout 0.2 2>&1 | FileCheck %s --check-prefix=ENDLESS
// RUN: not trestle run %s -s recursive 2>&1 | FileCheck %s --check-prefix=RECURSIVE

!f = tensor<f32>
!b = tensor<i1>

// NEVER-SENT: it waits for the transfer 'there', which can never come
func.func @never_sent() -> !f {
  %y = "tf_device.parallel_execute"() ({
    %0 = "tf.XlaRecvFromHost"() {key = "there", shape = #tf_type.shape<>} : () -> !f
    tf_device.return %0 : !f
  }, {
    tf_device.return
  }) : () -> !f
  return %y : !f
}

// NEVER-RECEIVED: nothing receives the transfer 'back'
func.func @never_received(%x: !f) {
  "tf_device.parallel_execute"() ({
    "tf.XlaSendToHost"(%x) {key = "back"} : (!f) -> ()
    tf_device.return
  }, {
    tf_device.return
  }) : () -> ()
  return
}

// ABSENT: replica 0: {{.*}}it waits for the other replicas, which can never come
func.func @absent_replica(%x: !f) -> !f {
  %all = "tf.Const"() {value = dense<[[0, 1]]> : tensor<1x2xi32>} : () -> tensor<1x2xi32>
  %yes = "tf.Const"() {value = dense<true> : !b} : () -> !b
  %no = "tf.Const"() {value = dense<false> : !b} : () -> !b
  %y:2 = tf_device.replicate([%yes, %no] as %joins: !b) {n = 2 : i32} {
    %0 = "tf.IfRegion"(%joins) ({
      %1 = "tf.CrossReplicaSum"(%x, %all) : (!f, tensor<1x2xi32>) -> !f
      "tf.Yield"(%1) : (!f) -> ()
    }, {
      "tf.Yield"(%x) : (!f) -> ()
    }) {is_stateless = false} : (!b) -> !f
    tf_device.return %0 : !f
  }
  return %y#0 : !f
}

// The other replica would compute for ever.
// FAILED: replica 1: {{.*}}assertion failed
func.func @failed_replica(%x: !f) -> !f {
  %yes = "tf.Const"() {value = dense<true> : !b} : () -> !b
  %no = "tf.Const"() {value = dense<false> : !b} : () -> !b
  %y:2 = tf_device.replicate([%yes, %no] as %is_well: !b) {n = 2 : i32} {
    "tf.Assert"(%is_well, %x) : (!b, !f) -> ()
    %0 = func.call @spin(%x) : (!f) -> !f
    tf_device.return %0 : !f
  }
  return %y#0 : !f
}

// The first replica ends at once, so only the second's thread can see the time.
// ENDLESS: --timeout
func.func @endless_replicas(%x: !f) -> !f {
  %nan = "tf.Const"() {value = dense<0x7FC00000> : !f} : () -> !f
  %y:2 = tf_device.replicate([%nan, %x] as %start: !f) {n = 2 : i32} {
    %0 = func.call @spin(%start) : (!f) -> !f
    tf_device.return %0 : !f
  }
  return %y#1 : !f
}

func.func private @spin(%x: !f) -> !f {
  %y = "tf.WhileRegion"(%x) ({
  ^bb0(%h: !f):
    %is_number = "tf.Equal"(%h, %h) : (!f, !f) -> !b
    "tf.Yield"(%is_number) : (!b) -> ()
  }, {
  ^bb0(%h: !f):
    %0 = "tf.Cos"(%h) : (!f) -> !f
    "tf.Yield"(%0) : (!f) -> ()
  }) {is_stateless = false} : (!f) -> !f
  return %y : !f
}

// RECURSIVE: nest more than
func.func @recursive(%x: !f) -> !f {
  %y = "tf_device.parallel_execute"() ({
    %0 = func.call @recursive(%x) : (!f) -> !f
    tf_device.return %0 : !f
  }, {
    tf_device.return
  }) : () -> !f
  return %y : !f
}
