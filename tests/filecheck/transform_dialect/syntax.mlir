// RUN: XDSL_ROUNDTRIP

module attributes {transform.with_named_sequence} {
  transform.named_sequence @steps(%root: !transform.any_op {transform.consumed}) {
    // CHECK: transform.bufferization.buffer_loop_hoisting %{{.*}} : !transform.any_op
    transform.bufferization.buffer_loop_hoisting %root : !transform.any_op
    // CHECK: transform.bufferization.one_shot_bufferize %{{[a-z0-9]+}} : (!transform.any_op) -> !transform.any_op
    %a = transform.bufferization.one_shot_bufferize %root : (!transform.any_op) -> !transform.any_op
    // CHECK: one_shot_bufferize layout{FullyDynamicLayoutMap} %{{.*}} {allow_unknown_ops = true, note} :
    %b = transform.bufferization.one_shot_bufferize layout{FullyDynamicLayoutMap} %a {allow_unknown_ops = true, note} : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
