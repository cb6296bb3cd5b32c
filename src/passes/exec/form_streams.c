// Lets independent branches of small ops run side by side.
//
//   %a = f(%x); %b = g(%x)    =>    %a, %b = "exec.streams"(%x, %x) <{callees = [@f, @g]}>
//   %y = h(%a, %b)                  %y = h(%a, %b)
//
// The ops are divided into streams as for MLRT. Then the block's run is played through: whenever
// several streams have enough work that waits for no other, that work becomes one `exec.streams`.
// So no thread ever blocks on a future, and between two such ops all threads are free for large
// kernels.
#include "analysis/functions.h"
#include "dialects/func/func.h"
#include "passes/exec/timing.h"
#include "passes/exec/variables.h"
#include "passes/mlrt/streams.h"
#include "rewrite/pass.h"

enum {
  MOST_IMBALANCE = 4, // Between the longest stream of an `exec.streams` and all the others.
  LEAST_PERCENT = 10, // Of a block's time that streams must save, to be worth their own cost.
};

typedef struct Lane Lane;
typedef struct Node Node;
typedef Vec(Node *) Nodes;
typedef Vec(Lane *) Lanes;

struct Node {
  Op *op;
  int64_t time, finish; // The second with a thread for each op.
  Lane *lane;           // NULL if it stays in the block.
  Nodes successors;
  int waits_for;
};

// A stream, and those of its ops that need nothing more from any other.
struct Lane {
  Nodes ready;
  int64_t time;
  bool is_heavy;
};

// What the block does next: one op, or else the ops of several streams.
typedef struct {
  Op *op;
  Vec(Ops) streams;
} Turn;

typedef struct {
  Arena *arena;
  Nodes unblocked;
  Lanes changed, heavy;
  Vec(Turn) turns;
  int64_t saving; // In time, with enough threads.
} Schedule;

// The graph.

static void add_edge(Arena *arena, Node *from, Node *to) {
  if (!from) return;
  vec_push(arena, &from->successors, to);
  to->waits_for++;
  to->finish = max_int(to->finish, from->finish + to->time);
}

// A stream only borrows its arguments, so it would have to copy what it updates.
static Effect effect_in_place(const Op *op) { return updates_state(op) ? CHANGES : effect_of(op); }

static Nodes build_graph(Arena *arena, const Block *block) {
  Nodes nodes = {0}, observers = {0};
  Node *last_change = NULL;
  PtrMap node_of = {.arena = arena};
  FOR_EACH(op, body_ops(arena, block)) {
    if (is_copied_where_used(op)) continue;
    Node *node = NEW(arena, Node);
    node->op = op;
    node->time = node->finish = estimated_time(op);
    FOR_EACH(input, op_inputs(arena, op))
      add_edge(arena, input->op ? map_get(&node_of, input->op) : NULL, node);
    // An update in place stays behind the other readers of its operand.
    if (updates_state(op)) {
      FOR_USES(use, op_operand(op, 0)) add_edge(arena, map_get(&node_of, use->op), node);
    }
    Effect effect = effect_in_place(op);
    if (effect != NO_EFFECT) add_edge(arena, last_change, node);
    if (effect == OBSERVES) vec_push(arena, &observers, node);
    if (effect == CHANGES) {
      while (observers.count) add_edge(arena, vec_pop(&observers), node);
      last_change = node;
    }
    vec_push(arena, &nodes, node);
    map_put(&node_of, op, node);
  }
  return nodes;
}

// The lane that has all of the node's successors, or NULL.
static Lane *lane_of_successors(const Node *node) {
  Lane *lane = node->successors.count ? node->successors.items[0]->lane : NULL;
  FOR_EACH(successor, node->successors)
    if (successor->lane != lane) return NULL;
  return lane;
}

static void assign_lanes(Arena *arena, const Block *block, Nodes nodes) {
  PtrMap times = {.arena = arena}, lanes = {.arena = arena};
  FOR_EACH(node, nodes) map_put_index(&times, node->op, node->time);
  StreamPlan plan = plan_streams(arena, block, &times, WORTH_A_THREAD);
  FOR_EACH(stream, plan.streams) map_put(&lanes, stream, NEW(arena, Lane));
  OpSet on_lists = ops_on_outer_lists(arena, block);
  for (int i = nodes.count - 1; i >= 0; i--) {
    Node *node = nodes.items[i];
    if (effect_in_place(node->op) == CHANGES || fills_the_threads(node->op) ||
        op_set_has(&on_lists, node->op))
      continue;
    // A stream must not be held up by a trifle in another.
    node->lane = node->finish < WORTH_A_THREAD ? lane_of_successors(node)
                                               : map_get(&lanes, map_get(&plan.of_op, node->op));
  }
}

// Playing the block through.

// Tells the successors in the node's own lane that it is ready, or the others that it has run.
static void notify(Schedule *schedule, const Node *node, bool within_lane) {
  FOR_EACH(successor, node->successors) {
    if ((node->lane && successor->lane == node->lane) == within_lane && !--successor->waits_for)
      vec_push(schedule->arena, &schedule->unblocked, successor);
  }
}

static void run_in_block(Schedule *schedule, Node *node) {
  vec_push(schedule->arena, &schedule->turns, (Turn){.op = node->op});
  notify(schedule, node, false);
}

static void take_unblocked(Schedule *schedule) {
  for (int i = 0; i < schedule->unblocked.count; i++) {
    Node *node = schedule->unblocked.items[i];
    if (!node->lane) {
      run_in_block(schedule, node);
      continue;
    }
    vec_push(schedule->arena, &node->lane->ready, node);
    vec_push(schedule->arena, &schedule->changed, node->lane);
    node->lane->time += node->time;
    notify(schedule, node, true);
  }
  schedule->unblocked.count = 0;
}

static Node *take_first(Lane *lane) {
  Node *first = lane->ready.items[0];
  lane->ready.items++;
  lane->ready.count--;
  lane->ready.capacity--;
  lane->time -= first->time;
  return first;
}

static void drain(Schedule *schedule, Lane *lane) {
  while (lane->ready.count) run_in_block(schedule, take_first(lane));
}

static void settle(Schedule *schedule, Lane *lane) {
  if (lane->time < WORTH_A_THREAD) {
    drain(schedule, lane);
  } else if (!lane->is_heavy) {
    lane->is_heavy = true;
    vec_push(schedule->arena, &schedule->heavy, lane);
  }
}

static void overlap_heavy_lanes(Schedule *schedule) {
  Arena *arena = schedule->arena;
  Turn turn = {0};
  FOR_EACH(lane, schedule->heavy) {
    Ops ops = {0};
    while (lane->ready.count) {
      Node *node = take_first(lane);
      vec_push(arena, &ops, node->op);
      notify(schedule, node, false);
    }
    vec_push(arena, &turn.streams, ops_in_order(arena, ops));
  }
  vec_push(arena, &schedule->turns, turn);
}

// A lane without a match goes on as little as it can, since what holds up a match may come next.
static void advance_heavy_lanes(Schedule *schedule) {
  Lane *heaviest = schedule->heavy.items[0];
  int64_t total = 0;
  FOR_EACH(lane, schedule->heavy) {
    lane->is_heavy = false;
    total += lane->time;
    if (lane->time > heaviest->time) heaviest = lane;
  }
  int64_t saving = total - heaviest->time;
  if (saving >= heaviest->time / MOST_IMBALANCE) {
    schedule->saving += saving;
    overlap_heavy_lanes(schedule);
  } else if (saving) {
    FOR_EACH(lane, schedule->heavy)
      if (lane != heaviest) drain(schedule, lane);
  } else {
    run_in_block(schedule, take_first(heaviest));
  }
  schedule->heavy.count = 0;
  vec_push(schedule->arena, &schedule->changed, heaviest);
}

static Schedule play(Arena *arena, Nodes nodes) {
  Schedule schedule = {.arena = arena};
  FOR_EACH(node, nodes)
    if (!node->waits_for) vec_push(arena, &schedule.unblocked, node);
  while (true) {
    take_unblocked(&schedule);
    if (schedule.changed.count)
      settle(&schedule, vec_pop(&schedule.changed));
    else if (schedule.heavy.count)
      advance_heavy_lanes(&schedule);
    else
      return schedule;
  }
}

// Rewriting.

static void build_streams(Arena *arena, Op *terminator, Turn turn) {
  Values arguments = {0}, results = {0};
  Attrs callees = {0};
  FOR_EACH(ops, turn.streams) {
    Values inputs = inputs_of(arena, ops), outputs = escaping_values(arena, ops);
    vec_push(arena, &callees,
             copy_into_function(arena, ops.items[0], "stream", inputs, ops, outputs));
    vec_extend(arena, &arguments, inputs);
    vec_extend(arena, &results, outputs);
  }
  Builder builder = builder_before(terminator);
  builder.loc = turn.streams.items[0].items[0]->loc;
  Op *streams = build_op(&builder, OP_EXEC_streams, arguments, types_of(arena, results),
                         ATTRS({"callees", attr_array(builder.context, callees)}));
  FOR_EACH(result, streams->results) value_replace_uses(results.items[result->index], result);
  FOR_EACH(ops, turn.streams)
    while (ops.count) op_erase(vec_pop(&ops));
}

static void form_streams(Arena *outer, Block *block) {
  Arena *arena = arena_create(outer);
  Nodes nodes = build_graph(arena, block);
  assign_lanes(arena, block, nodes);
  Schedule schedule = play(arena, nodes);
  int64_t total = 0;
  FOR_EACH(node, nodes) total += node->time;
  bool is_worth_it = schedule.saving > total / 100 * LEAST_PERCENT;
  for (int i = 0; is_worth_it && i < schedule.turns.count; i++) {
    Turn turn = schedule.turns.items[i];
    if (turn.op)
      op_move_before(turn.op, block->last);
    else
      build_streams(arena, block->last, turn);
  }
  arena_destroy(arena);
  FOR_OPS(op, block) {
    if (op->id != OP_EXEC_if && op->id != OP_EXEC_case && op->id != OP_EXEC_while) continue;
    FOR_EACH(region, op->regions) form_streams(outer, region->first);
  }
}

static bool run_form_streams(PassRun *run) {
  // The stages of a pipeline have the threads between them already.
  PtrMap stages = {.arena = run->scratch};
  FOR_EACH(pipeline, ops_of_kind(run->scratch, run->op, OP_EXEC_pipeline)) {
    FOR_EACH(callee, op_attr(pipeline, "callees")->items) {
      if (symbol_lookup(pipeline, callee)) map_add(&stages, symbol_lookup(pipeline, callee));
    }
  }
  FOR_EACH(func, defined_funcs(run->scratch, run->op))
    if (func_return(func) && !map_has(&stages, func)) form_streams(run->scratch, func_body(func));
  return true;
}

const Pass form_streams_pass = {
    .name = "exec-form-streams",
    .summary = "Let independent branches of small ops run side by side",
    .anchor = ON_MODULES,
    .run = run_form_streams,
};
