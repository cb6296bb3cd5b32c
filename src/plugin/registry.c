// Loading plugins, and the ops and kernels that they have registered.
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/fork.h"
#include "base/library.h"
#include "dialects/tf/ids.h"
#include "plugin/internal.h"

// Entries are only ever added, so readers need no lock.
static const PluginOp *_Atomic ops;
static const TF_KernelBuilder *_Atomic kernels;
// Held while a plugin loads, and so also when it registers.
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int lock_depth;

static void lock(void) {
  if (!lock_depth++) pthread_mutex_lock(&mutex);
}

static void unlock(void) {
  if (!--lock_depth) pthread_mutex_unlock(&mutex);
}

typedef struct Plugin {
  void *library;
  TF_Status status;
  int registrations;
  struct Plugin *next;
} Plugin;

static Plugin *plugins, *loading;

const OpInfo *plugin_op_named(Str name) {
  for (const PluginOp *op = ops; op; op = op->next)
    if (str_is(name, op->base.info.name)) return &op->base.info;
  return NULL;
}

const TF_KernelBuilder *registered_kernels(void) { return kernels; }

static bool is_built_in(const char *bare_name) {
  for (int i = 0; i < tf_dialect.op_count; i++)
    if (!strcmp(tf_dialect.ops[i].name + strlen("tf."), bare_name)) return true;
  return false;
}

bool register_op(PluginOp *op, TF_Status *status) {
  const char *name = op->base.info.name;
  lock();
  bool is_new = !plugin_op_named(str(name)) && !is_built_in(name + strlen("tf."));
  if (is_new) {
    op->next = ops;
    ops = op;
    if (loading) loading->registrations++;
  }
  unlock();
  return is_new ? status_ok(status) : status_fail(status, TF_ALREADY_EXISTS, "it exists already");
}

bool register_kernel(TF_KernelBuilder *kernel, TF_Status *status) {
  if (kernel->is_for_cpu && is_built_in(kernel->op_name))
    return status_fail(status, TF_UNIMPLEMENTED, "%s is built in, and takes no other kernel",
                       kernel->op_name);
  lock();
  kernel->next = kernels;
  kernels = kernel;
  if (loading) loading->registrations++;
  unlock();
  return status_ok(status);
}

void note_failed_registration(const TF_Status *status) {
  lock();
  if (loading && loading->status.code == TF_OK) loading->status = *status;
  unlock();
}

// A program such as Python opens this library privately, where a plugin would not find it.
static void publish_own_symbols(void) {
  Dl_info self;
  if (dladdr((void *)&mutex, &self)) dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
}

// A plugin may register from its static constructors too, while it is being opened.
static const Plugin *open_plugin(const char *path, Plugin *fresh, Error *error) {
  publish_own_symbols();
  fresh->library = library_open(path, "plugin", error);
  if (!fresh->library) return NULL;
  for (const Plugin *known = plugins; known; known = known->next)
    if (known->library == fresh->library) return known;
  void (*initialize)(void) = (void (*)(void))dlsym(fresh->library, "TF_InitKernel");
  if (initialize) initialize();
  fresh->next = plugins;
  return plugins = fresh;
}

bool plugin_load(const char *path, Error *error) {
  Plugin *fresh = calloc(1, sizeof *fresh);
  if (!fresh) out_of_memory();
  fork_hold(HOLD_TO_THE_END);
  lock();
  Plugin *outer = loading;
  loading = fresh;
  const Plugin *plugin = open_plugin(path, fresh, error);
  loading = outer;
  unlock();
  fork_release(HOLD_TO_THE_END);
  if (plugin != fresh) free(fresh);
  if (!plugin) return false;
  if (plugin->status.code != TF_OK) return fail(error, "%s: %s", path, TF_Message(&plugin->status));
  return plugin->registrations ||
         fail(error,
              "%s registers no op and no kernel: it needs a function TF_InitKernel, and must be "
              "built against Trestle's headers",
              path);
}
