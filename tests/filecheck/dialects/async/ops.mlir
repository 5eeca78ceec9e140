// RUN: XDSL_ROUNDTRIP
// RUN: %if mlir %{ MLIR_ROUNDTRIP %}

func.func @tasks(%i: index, %x: tensor<4xf32>) {
  %t0 = async.execute { async.yield }
  %t1, %v:2 = async.execute [%t0] -> (!async.value<index>, !async.value<tensor<4xf32>>) attributes {a} { async.yield %i, %x : index, tensor<4xf32> {b} }
  %t2, %v2 = async.execute [%t0, %t1] (%v#0 as %a: !async.value<index>) -> !async.value<index> { async.yield %a : index }
  %t3 = async.execute (%v#0 as %a: !async.value<index>) { async.yield }
  async.await %t0 : !async.token {a}
  %r = async.await %v2 : !async.value<index>
  %g = async.create_group %i : !async.group {a}
  %k = async.add_to_group %t0, %g : !async.token {a}
  async.await_all %g {a}
  return
}

// CHECK: async.execute {
// CHECK: async.yield
// CHECK: async.execute [%{{.*}}] -> (!async.value<index>, !async.value<tensor<4xf32>>) attributes {a} {
// CHECK: async.yield %{{.*}}, %{{.*}} : index, tensor<4xf32> {b}
// CHECK: async.execute [%{{.*}}, %{{.*}}] (%{{.*}} as %{{.*}}: !async.value<index>) -> !async.value<index> {
// CHECK: async.yield %{{.*}} : index
// CHECK: async.execute (%{{.*}} as %{{.*}}: !async.value<index>) {
// CHECK: async.yield
// CHECK: async.await %{{.*}} : !async.token {a}
// CHECK: async.await %{{.*}} : !async.value<index>
// CHECK: async.create_group %{{.*}} : !async.group {a}
// CHECK: async.add_to_group %{{.*}}, %{{.*}} : !async.token {a}
// CHECK: async.await_all %{{.*}} {a}
