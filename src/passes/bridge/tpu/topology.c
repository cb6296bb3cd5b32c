#include "passes/bridge/tpu/topology.h"

#include <stdlib.h>

#include "passes/bridge/device/markers.h"
#include "passes/bridge/tpu/replication.h"
#include "wire/proto.h"
#include "wire/tpu.pb-c.h"

enum { MESH_RANK = 4, MAX_MESH_SIZE = 1 << 24 };

// The TPUs, task by task.
typedef struct {
  DeviceNames tpus;
  int tasks, per_task;
} TpuSystem;

static int compare_devices(const void *a, const void *b) {
  const DeviceName *x = a, *y = b;
  if (x->task != y->task) return x->task < y->task ? -1 : 1;
  return (x->id > y->id) - (x->id < y->id);
}

static DeviceNames devices_of_type(Arena *arena, DeviceNames devices, const char *type) {
  DeviceNames found = {0};
  FOR_EACH(device, devices)
    if (str_is(device.type, type)) vec_push(arena, &found, device);
  if (found.count) qsort(found.items, (size_t)found.count, sizeof(DeviceName), compare_devices);
  return found;
}

static DeviceName host_of(DeviceName device) {
  device.type = str("CPU");
  device.id = 0;
  return device;
}

static bool find_system(Arena *arena, DeviceNames devices, TpuSystem *system, Error *error) {
  DeviceNames hosts = devices_of_type(arena, devices, "TPU_SYSTEM");
  if (!hosts.count) return fail(error, "no TPU_SYSTEM devices found");
  FOR_EACH(host, hosts)
    if (!str_equal(host.job, hosts.items[0].job) || host.replica != hosts.items[0].replica)
      return fail(error, "found TPU_SYSTEM devices of different jobs or replicas");
  DeviceNames tpus = devices_of_type(arena, devices, "TPU");
  *system = (TpuSystem){tpus, hosts.count, tpus.count / hosts.count};
  bool is_even = system->per_task && tpus.count % hosts.count == 0;
  for (int i = 0; is_even && i < tpus.count; i++)
    is_even = tpus.items[i].task == hosts.items[i / system->per_task].task;
  return is_even || fail(error, "expected each host to have the same number of TPU devices");
}

static bool assign_in_order(const TpuSystem *system, TpuAssignment *out, Error *error) {
  if (out->replicas != 1 && out->replicas != system->tpus.count)
    return fail(error, "'num_replicas' must be equal to 1 or %d, got %d", system->tpus.count,
                out->replicas);
  if (out->cores != 1)
    return fail(error, "'num_cores_per_replica' must be equal to 1, got %d", out->cores);
  for (int i = 0; i < out->replicas; i++)
    out->places[i] = (TpuCore){system->tpus.items[i], host_of(system->tpus.items[i]), -1};
  return true;
}

// -1 if it is outside the mesh.
static int64_t mesh_id(const int32_t *mesh, const int64_t at[MESH_RANK]) {
  for (int i = 0; i < MESH_RANK; i++)
    if (at[i] < 0 || at[i] >= mesh[i]) return -1;
  return ((at[0] + (mesh[0] * (at[1] + (mesh[1] * at[2])))) * mesh[3]) + at[3];
}

// The TPU at each place of the mesh, or NULL after a failure.
static const DeviceName **read_mesh(Arena *arena, const TpuSystem *system,
                                    const Tf__Topology *topology, Error *error) {
  int64_t size = topology->n_mesh_shape == MESH_RANK;
  for (int i = 0; size > 0 && size <= MAX_MESH_SIZE && i < MESH_RANK; i++)
    size *= topology->mesh_shape[i];
  if (size < 1 || size > MAX_MESH_SIZE)
    return fail(error, "'topology' 'mesh_shape' must be 4 positive numbers"), NULL;
  if (topology->num_tasks != system->tasks ||
      topology->num_tpu_devices_per_task != system->per_task ||
      topology->n_device_coordinates != (size_t)system->tpus.count * MESH_RANK)
    return fail(error, "'topology' has %d tasks of %d TPUs, but the devices are %d tasks of %d",
                topology->num_tasks, topology->num_tpu_devices_per_task, system->tasks,
                system->per_task),
           NULL;
  const DeviceName **mesh = NEW_ARRAY(arena, const DeviceName *, size);
  for (int i = 0; i < system->tpus.count; i++) {
    const int32_t *at = topology->device_coordinates + ((ptrdiff_t)i * MESH_RANK);
    int64_t id = mesh_id(topology->mesh_shape, (int64_t[]){at[0], at[1], at[2], at[3]});
    if (id < 0 || mesh[id])
      return fail(error, "'topology' has a device coordinate that is repeated or out of range"),
             NULL;
    mesh[id] = &system->tpus.items[i];
  }
  return mesh;
}

static bool assign_by_mesh(Arena *arena, const TpuSystem *system, Str bytes, Ints coordinates,
                           TpuAssignment *out, Error *error) {
  const Tf__Topology *topology = proto_unpack(arena, &tf__topology__descriptor, bytes, error);
  if (!topology) return fail(error, "failed to parse 'topology' attribute to TopologyProto");
  const DeviceName **mesh = read_mesh(arena, system, topology, error);
  if (!mesh) return false;
  int count = out->replicas * out->cores;
  if (coordinates.count != count * MESH_RANK)
    return fail(error, "length of 'device_assignment' must be %d * %d * 4, got %d", out->replicas,
                out->cores, coordinates.count);
  for (int i = 0; i < count; i++) {
    int64_t id = mesh_id(topology->mesh_shape, coordinates.items + ((ptrdiff_t)i * MESH_RANK));
    if (id < 0 || !mesh[id])
      return fail(error, "entry %d of 'device_assignment' is no free TPU of the topology", i);
    out->places[i] = (TpuCore){*mesh[id], host_of(*mesh[id]), id};
    mesh[id] = NULL;
  }
  return true;
}

static bool assign(Arena *arena, const Op *cluster, DeviceNames devices, TpuAssignment *out,
                   Error *error) {
  TpuSystem system = {0};
  if (!find_system(arena, devices, &system, error)) return false;
  int64_t replicas = replica_count(cluster), cores = cores_per_replica(cluster);
  if (cores < 1 || cores > system.tpus.count / replicas)
    return fail(error, "%lld replicas of %lld cores do not fit on %d TPUs", (long long)replicas,
                (long long)cores, system.tpus.count);
  *out = (TpuAssignment){host_of(system.tpus.items[0]), (int)replicas, (int)cores,
                         NEW_ARRAY(arena, TpuCore, replicas * cores)};
  Str topology = op_string(cluster, "topology");
  Ints coordinates = op_ints(arena, cluster, "device_assignment");
  if (topology.size) return assign_by_mesh(arena, &system, topology, coordinates, out, error);
  if (coordinates.count)
    return fail(error, "'device_assignment' must not be set when 'topology' is not set");
  return assign_in_order(&system, out, error);
}

int replica_count(const Op *op) {
  Op *replicate = op_enclosing(op, OP_TF_DEVICE_replicate);
  return replicate ? (int)op_int(replicate, "n") : 1;
}

bool tpu_assign(Arena *arena, const Op *cluster, TpuAssignment *assignment) {
  if (!require_attr(cluster, "num_cores_per_replica", ATTR_INT) ||
      !require_attr(cluster, "topology", ATTR_STRING) ||
      !require_attr(cluster, "device_assignment", ATTR_ARRAY))
    return false;
  Attrs coordinates = op_attr(cluster, "device_assignment")->items;
  for (int i = 0; i < coordinates.count; i++)
    if (!attr_is(coordinates.items[i], ATTR_INT))
      return op_error(cluster, "bad 'device_assignment' attribute at index %d, not an int", i);
  DeviceNames devices;
  Error error;
  return module_devices(arena, cluster, &devices) &&
         (assign(arena, cluster, devices, assignment, &error) ||
          op_report(cluster, SEVERITY_ERROR,
                    "error in fetching TPU compilation/execution devices: %s", error.message));
}

bool cluster_host(Arena *arena, const Op *cluster, int core, Str *host) {
  DeviceNames devices;
  if (!module_devices(arena, cluster, &devices)) return false;
  DeviceNames cpus = devices_of_type(arena, devices, "CPU");
  bool has_tpus = devices_of_type(arena, devices, "TPU").count > 0;
  TpuAssignment assignment;
  if (replica_count(cluster) > 1)
    *host = host_alias(cluster->context, core);
  else if (!has_tpus && cpus.count)
    *host = device_name_text(arena, cpus.items[0]);
  else if (!tpu_assign(arena, cluster, &assignment))
    return false;
  else
    *host = device_name_text(arena, assigned_core(&assignment, 0, core).host);
  return true;
}
